use std::fs;

use mv_encode::{Error, Model};
use safetensors::Dtype;
use serde_json::{Value, json};

use crate::naive::check;
use crate::tiny::{DIM, Folder, MODEL, Tensors, safetensors, tensors, vocabulary};

#[track_caller]
pub fn check_refusal(folder: &Folder, expected: &str) {
    let message = Model::load(folder.path()).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

/// PyLate's layout, in which the two markers are added tokens.
fn pylate() -> Folder {
    let folder = Folder::new();
    let mut bert: Tensors = tensors().into_iter().map(|(name, tensor)| (name.replace("bert.", ""), tensor)).collect();
    let dense = Tensors::from([bert.remove_entry("linear.weight").unwrap()]);
    folder.write("model.safetensors", safetensors(&bert, Dtype::F32));
    folder.write("1_Dense/model.safetensors", safetensors(&dense, Dtype::F32));
    folder.set("1_Dense/config.json", "activation_function", json!("torch.nn.modules.linear.Identity"));
    let modules = json!([
        {"path": "", "type": "sentence_transformers.models.Transformer"},
        {"path": "1_Dense", "type": "pylate.models.Dense.Dense"},
    ]);
    folder.write("modules.json", modules.to_string());
    let vocab: Value = vocabulary().into_iter().zip(0..).collect();
    let tokenizer = json!({
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": false},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocab,
        },
        "added_tokens": [{"content": "[Q] ", "id": 2}, {"content": "[D] ", "id": 1}],
    });
    folder.write("tokenizer.json", tokenizer.to_string());
    let settings =
        json!({"query_prefix": "[Q] ", "document_prefix": "[D] ", "query_length": 6, "skiplist_words": ["the"]});
    folder.write("config_sentence_transformers.json", settings.to_string());
    folder
}

#[test]
fn pylate_settings_are_followed() {
    let folder = pylate();
    let model = folder.load();
    check(&model.encode_documents(&["the cat, Cat"]).unwrap()[0], "[CLS] [unused0] -the cat , [UNK] [SEP]");
    check(&model.encode_queries(&["the cat"]).unwrap()[0], "[CLS] [unused1] the cat [SEP] ~[MASK]");
    folder.set("config_sentence_transformers.json", "do_query_expansion", json!(false));
    folder.set("config_sentence_transformers.json", "query_prefix", json!(""));
    check(&folder.load().encode_queries(&["cat"]).unwrap()[0], "[CLS] cat [SEP]");
}

#[test]
fn prompts_lower_case_and_added_tokens_are_followed() {
    let folder = pylate();
    folder.set(
        "config_sentence_transformers.json",
        "prompts",
        json!({"query": "[Q] search: ", "passage": "the text "}),
    );
    folder.set("sentence_bert_config.json", "do_lower_case", json!(true));
    let added = [("[Q] ", 2), ("[D] ", 1), ("seabird", 0)]
        .map(|(content, id)| json!({"content": content, "id": id, "normalized": true}));
    folder.set("tokenizer.json", "added_tokens", added.into());
    let model = folder.load();
    let document = model.encode_documents(&["Cat SeaBirds"]).unwrap().remove(0);
    check(&document, "[CLS] [unused0] -the text cat [PAD] s [SEP]");
    assert_eq!(document.spans[2..5], [None, Some(0..3), Some(4..11)]);
    check(&model.encode_queries(&["cat"]).unwrap()[0], "[CLS] [unused1] search : cat [SEP]");
}

#[test]
fn stanfords_marker_is_the_unknown_token_if_the_vocabulary_lacks_it() {
    let folder = Folder::new();
    folder.write("vocab.txt", vocabulary().join("\n").replace("[unused1]", "[other]"));
    check(&folder.load().encode_documents(&["cat"]).unwrap()[0], "[CLS] [UNK] cat [SEP]");
}

#[test]
fn artifact_metadata_is_optional_and_followed() {
    assert_eq!((MODEL.dim(), MODEL.max_tokens(), MODEL.passage_tokens()), (DIM, 512, 180));
    let folder = Folder::new();
    let metadata = json!({
        "query_maxlen": 6, "doc_maxlen": 300, "attend_to_mask_tokens": true, "mask_punctuation": false,
        "query_token": "[Q]", "query_token_id": "[PAD]", "doc_token_id": null,
    });
    folder.write("artifact.metadata", metadata.to_string());
    let model = folder.load();
    assert_eq!(model.passage_tokens(), 300);
    check(&model.encode_queries(&["cat"]).unwrap()[0], "[CLS] [PAD] cat [SEP] [MASK] [MASK]");
    check(&model.encode_documents(&["cat."]).unwrap()[0], "[CLS] [unused1] cat . [SEP]");
}

#[test]
fn the_way_files_were_saved_changes_nothing() {
    let folder = Folder::new();
    folder.write("vocab.txt", format!("\u{feff}{}", vocabulary().join("\r\n")));
    folder.write("tokenizer_config.json", "\u{feff}{\"do_lower_case\": true, \"strip_accents\": null}\r\n");
    let old_name = |name: String| name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
    let tensors = tensors().into_iter().map(|(name, tensor)| (old_name(name), tensor)).collect();
    for dtype in [Dtype::F32, Dtype::BF16] {
        folder.write("model.safetensors", safetensors(&tensors, dtype));
        let model = folder.load();
        assert_eq!(model.encode_documents(&["The sea"]).unwrap(), MODEL.encode_documents(&["The sea"]).unwrap());
    }
}

#[test]
fn other_models_are_refused_by_cause() {
    for (file, key, value, expected) in [
        ("config.json", "model_type", json!("roberta"), "model_type is \"roberta\""),
        ("config.json", "hidden_act", json!("relu"), "hidden_act"),
        ("config.json", "position_embedding_type", json!("alibi"), "alibi"),
        ("config.json", "num_attention_heads", json!(5), "5 heads"),
        ("config.json", "num_attention_heads", json!(0), "config.json"),
        ("config.json", "num_hidden_layers", json!(1u64 << 40), "layer.2.attention.self.query.weight is missing"),
        ("config.json", "intermediate_size", json!(1u64 << 40), "has the shape [40, 32]"),
        ("config.json", "vocab_size", json!(10), "vocab_size is 10"),
        ("tokenizer.json", "pre_tokenizer", json!({"type": "Whitespace"}), "Whitespace"),
        ("tokenizer.json", "normalizer", json!({"type": "NFC"}), "not BERT's WordPiece"),
        ("tokenizer_config.json", "tokenizer_class", json!("BertJapaneseTokenizer"), "BertJapaneseTokenizer"),
        ("config.json", "tokenizer_class", json!("BertJapaneseTokenizer"), "BertJapaneseTokenizer"),
        ("1_Dense/config.json", "use_residual", json!(true), "residual.weight is missing"),
        ("1_Dense/config.json", "activation_function", json!("Mish"), "activation"),
        ("config_sentence_transformers.json", "query_prefix", json!("[X]"), "has no \"[X]\""),
        ("config_sentence_transformers.json", "default_prompt_name", json!("query"), "prompt"),
    ] {
        let folder = pylate();
        folder.set(file, key, value);
        check_refusal(&folder, expected);
    }
    let folder = pylate();
    for (path, class, expected) in
        [("1", "Pooling", "single vector"), ("../1", "Dense", "../1"), ("", "Transformer", "no ColBERT projection")]
    {
        folder.write("modules.json", json!([{"path": path, "type": class}]).to_string());
        check_refusal(&folder, expected);
    }
}

#[test]
fn missing_and_damaged_files_are_named() {
    assert!(matches!(Model::load("./no/such/folder"), Err(Error::NotFound(_))));
    let whole = safetensors(&tensors(), Dtype::F32);
    for (file, damaged) in [
        ("config.json", &b"{"[..]),
        ("vocab.txt", b"\xff"),
        ("model.safetensors", b""),
        ("model.safetensors", b"version 1, a pointer to a large file"),
        ("model.safetensors", &whole[..100]),
        ("model.safetensors", &whole[..whole.len() - 1]),
    ] {
        let folder = Folder::new();
        folder.write(file, damaged);
        check_refusal(&folder, file);
        fs::remove_file(folder.path().join(file)).unwrap();
        check_refusal(&folder, &format!("has no {file}"));
    }
}

#[test]
fn damaged_weights_give_an_error_and_not_nan() {
    for name in ["linear.weight", "bert.encoder.layer.0.intermediate.dense.weight"] {
        let (folder, mut tensors) = (Folder::new(), tensors());
        tensors.get_mut(name).unwrap().1[0] = f32::NAN;
        folder.write("model.safetensors", safetensors(&tensors, Dtype::F32));
        let model = Model::load(folder.path()).unwrap();
        assert!(matches!(model.encode_documents(&["sea"]), Err(Error::BadVector)), "{name}");
    }
}
