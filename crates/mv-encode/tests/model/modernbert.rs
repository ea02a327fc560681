//! A tiny ModernBERT in sentence-transformers' layout, against a naive pass.

use std::sync::LazyLock;

use mv_encode::{Encoding, Model, Precision};
use proptest::prelude::*;
use safetensors::Dtype;
use serde_json::{Value, json};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use crate::loading::check_refusal;
use crate::naive::{Rows, attend, check_rows, gelu, layer_norm, linear, sum};
use crate::tiny::{DIM, Folder, HEADS, Random, Tensors, WIDTH, cases, least_cosine, safetensors};

const LAYERS: usize = 3;
const INNER: usize = 24;
const REACH: usize = 3;
const MERGES: [&str; 5] = ["Ġ c", "a t", "Ġc at", "Ġ s", "e a"];
const ADDED: [(&str, bool); 5] = [("[CLS]", true), ("[SEP]", true), ("[MASK]", true), ("[Q]", true), ("   ", false)];

static MODEL: LazyLock<Model> = LazyLock::new(|| folder().load());

fn vocabulary() -> Vec<String> {
    let mut tokens: Vec<String> = ByteLevel::alphabet().into_iter().map(String::from).collect();
    tokens.sort();
    tokens.extend(MERGES.map(|merge| merge.replace(' ', "")));
    tokens.extend(ADDED.map(|(content, _)| content.to_owned()));
    tokens
}

/// The encoder's, and each dense layer's.
fn tensors() -> [Tensors; 3] {
    let mut random = Random::new();
    random.add("embeddings.tok_embeddings.weight".into(), &[vocabulary().len(), WIDTH], 0.0, 1.0);
    let mut norms = vec!["embeddings.norm".to_owned(), "final_norm".to_owned()];
    for layer in 0..LAYERS {
        for (name, outputs, inputs) in [
            ("attn.Wqkv", 3 * WIDTH, WIDTH),
            ("attn.Wo", WIDTH, WIDTH),
            ("mlp.Wi", 2 * INNER, WIDTH),
            ("mlp.Wo", WIDTH, INNER),
        ] {
            random.add(format!("layers.{layer}.{name}.weight"), &[outputs, inputs], 0.0, 0.25);
        }
        norms.push(format!("layers.{layer}.mlp_norm"));
        norms.extend((layer > 0).then(|| format!("layers.{layer}.attn_norm")));
    }
    norms.into_iter().for_each(|norm| random.add(format!("{norm}.weight"), &[WIDTH], 1.0, 0.25));
    let encoder = random.take();
    random.add("linear.weight".into(), &[WIDTH, WIDTH], 0.0, 0.25);
    random.add("linear.bias".into(), &[WIDTH], 0.0, 0.25);
    let first = random.take();
    for name in ["linear.weight", "residual.weight"] {
        random.add(name.into(), &[DIM, WIDTH], 0.0, 0.25);
    }
    [encoder, first, random.take()]
}

fn folder() -> Folder {
    let folder = Folder::new();
    for (place, tensors) in ["", "1_Dense/", "2_Dense/"].into_iter().zip(tensors()) {
        folder.write(&format!("{place}model.safetensors"), safetensors(&tensors, Dtype::F32));
    }
    let mut tokens: Vec<_> = vocabulary().into_iter().zip(0..).collect();
    let added = tokens.split_off(tokens.len() - ADDED.len()).into_iter().zip(ADDED);
    let added: Value =
        added.map(|((content, id), (_, special))| json!({"content": content, "id": id, "special": special})).collect();
    let modules =
        [("", "Transformer"), ("1_Dense", "Dense"), ("2_Dense", "Dense"), ("3", "MultiVectorMask"), ("4", "Normalize")];
    for (file, content) in [
        (
            "config.json",
            json!({
                "model_type": "modernbert", "hidden_size": WIDTH, "intermediate_size": INNER, "num_attention_heads": HEADS,
                "num_hidden_layers": LAYERS, "max_position_embeddings": 8192, "vocab_size": vocabulary().len(),
                "local_attention": 2 * REACH, "global_attn_every_n_layers": 2, "global_rope_theta": 900, "local_rope_theta": 50,
            }),
        ),
        (
            "tokenizer.json",
            json!({
                "normalizer": {"type": "NFC"},
                "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
                "model": {"type": "BPE", "vocab": Value::from_iter(tokens), "merges": MERGES},
                "added_tokens": added,
            }),
        ),
        ("modules.json", modules.map(|(path, class)| json!({"path": path, "type": class})).into()),
        (
            "1_Dense/config.json",
            json!({"activation_function": "torch.nn.modules.activation.Tanh", "use_residual": true}),
        ),
        (
            "2_Dense/config.json",
            json!({"activation_function": "torch.nn.modules.linear.Identity", "use_residual": true}),
        ),
        ("3/config.json", json!({"skiplist_words": [":", ".", "unknown"]})),
        (
            "sentence_bert_config.json",
            json!({"document_length": 40, "query_expansion": {"strategy": "fixed", "length": 8}}),
        ),
        (
            "config_sentence_transformers.json",
            json!({"model_type": "MultiVectorEncoder", "prompts": {"query": "[Q]", "document": "d: "}}),
        ),
    ] {
        folder.write(file, content.to_string());
    }
    folder
}

/// As `naive::check`; `_` stands for the token of three spaces.
#[track_caller]
fn check(actual: &Encoding, tokens: &str) {
    let ([encoder, first, second], vocabulary) = (&tensors(), vocabulary());
    let tokens: Vec<_> = tokens.split_whitespace().collect();
    let embed = |token: &&str| {
        let token = token.trim_start_matches(['~', '-']).replace('_', "   ");
        let id = vocabulary.iter().position(|known| *known == token).expect(&token);
        encoder["embeddings.tok_embeddings.weight"].1[id * WIDTH..][..WIDTH].iter().map(|&x| x.into()).collect()
    };
    let norm = |name: &str, x: &Rows| layer_norm(encoder, name, 1e-5, x.clone());
    let mut x = norm("embeddings.norm", &tokens.iter().map(embed).collect());
    for layer in 0..LAYERS {
        let dense = |name: &str, x: &Rows| linear(encoder, &format!("layers.{layer}.{name}"), x);
        let all =
            dense("attn.Wqkv", &if layer == 0 { x.clone() } else { norm(&format!("layers.{layer}.attn_norm"), &x) });
        let [q, k, v] = [0, 1, 2].map(|part| all.iter().map(|row| row[part * WIDTH..][..WIDTH].to_vec()).collect());
        let (base, reach) = if layer % 2 == 0 { (900.0, usize::MAX) } else { (50.0, REACH) };
        let (q, k) = (turned(q, base), turned(k, base));
        let sees = |from: usize, to: usize| !tokens[to].starts_with('~') && from.abs_diff(to) <= reach;
        let context = (0..tokens.len()).map(|from| attend(&q[from], &k, &v, |to| sees(from, to))).collect();
        x = sum(x, dense("attn.Wo", &context));
        let inner = dense("mlp.Wi", &norm(&format!("layers.{layer}.mlp_norm"), &x));
        let gated = inner.iter().map(|row| (0..INNER).map(|i| gelu(row[i]) * row[INNER + i]).collect()).collect();
        x = sum(x, dense("mlp.Wo", &gated));
    }
    x = norm("final_norm", &x);
    let squashed = linear(first, "linear", &x).iter().map(|row| row.iter().map(|x| x.tanh()).collect()).collect();
    x = sum(x, squashed);
    check_rows(actual, &tokens, sum(linear(second, "linear", &x), linear(second, "residual", &x)));
}

fn turned(mut rows: Rows, base: f64) -> Rows {
    let half = WIDTH / HEADS / 2;
    for (position, row) in rows.iter_mut().enumerate() {
        for at in (0..WIDTH).filter(|at| at % (2 * half) < half) {
            let (sine, cosine) = (position as f64 / base.powf((at % half) as f64 / half as f64)).sin_cos();
            (row[at], row[at + half]) =
                (row[at] * cosine - row[at + half] * sine, row[at + half] * cosine + row[at] * sine);
        }
    }
    rows
}

#[test]
fn texts_match_the_naive_pass() {
    let text = "cat sea.   e\u{301}[Q]";
    let document = MODEL.encode_documents(&[text]).unwrap().remove(0);
    check(&document, "[CLS] d -: Ġcat Ġs ea -. _ Ã © [ Q ] [SEP]");
    let matched: Vec<_> = document.spans.into_iter().map(|span| span.map_or("", |span| &text[span])).collect();
    assert_eq!(matched, ["", "", "cat", "s", "ea", "", "e\u{301}", "e\u{301}", "[", "Q", "]", ""]);
    assert_eq!(MODEL.document_words(text)[3], Some(4..7));

    let long = MODEL.encode_documents(&["cat sea ".repeat(25)]).unwrap();
    check(&long[0], &format!("[CLS] d -: {} Ġ [SEP]", "Ġcat Ġs ea ".repeat(25)));
    let queries = MODEL.encode_queries(&["a.", " \n"]).unwrap();
    check(&queries[0], "[CLS] [Q] a . [SEP] ~[MASK] ~[MASK] ~[MASK]");
    assert_eq!(queries[1], Encoding::default());
    assert_eq!((MODEL.max_tokens(), MODEL.passage_tokens()), (8192, 40));
}

#[test]
fn the_default_precision_keeps_the_vectors() {
    let folder = folder();
    assert!(least_cosine(&Model::load(folder.path()).unwrap(), &MODEL) > 0.99999);
    assert!(least_cosine(&folder.load_at(Precision::Int8), &MODEL) > 0.99);
}

#[test]
fn newer_and_older_settings_are_followed() {
    let folder = folder();
    let ropes = json!({"full_attention": {"rope_theta": 900}, "sliding_attention": {"rope_theta": 50}});
    folder.set("config.json", "rope_parameters", ropes);
    folder.set("config.json", "layer_types", json!(["full_attention", "sliding_attention", "full_attention"]));
    for outdated in ["global_attn_every_n_layers", "global_rope_theta", "local_rope_theta"] {
        folder.set("config.json", outdated, json!(7));
    }
    assert_eq!(folder.load().identity(), MODEL.identity());

    folder.write("sentence_bert_config.json", json!({"do_lower_case": true}).to_string());
    check(&folder.load().encode_queries(&[" CAT "]).unwrap()[0], "[CLS] [Q] Ġcat Ġ [SEP]");
    let modules = json!([{"path": "1_Dense", "type": "Dense"}, {"path": "2_Dense", "type": "Dense"}]);
    folder.write("modules.json", modules.to_string());
    let pylate =
        json!({"query_prefix": "[Q]", "document_prefix": "", "query_length": 6, "attend_to_expansion_tokens": true});
    folder.write("config_sentence_transformers.json", pylate.to_string());
    let query = folder.load().encode_queries(&[" CAT "]).unwrap().remove(0);
    check(&query, "[CLS] [Q] c at [SEP] [MASK]");
    assert_eq!(query.spans[3], Some(2..4));
    folder.set("config_sentence_transformers.json", "truncate_dim", json!(4));
    assert_eq!(folder.load().encode_queries(&["a"]).unwrap()[0].vectors.len(), 6 * 4);
}

#[test]
fn settings_that_would_change_the_vectors_are_refused() {
    for (file, key, value, expected) in [
        ("config.json", "hidden_activation", json!("silu"), "hidden_activation"),
        ("config.json", "rope_parameters", json!({"full_attention": {"rope_type": "yarn"}}), "yarn"),
        ("config.json", "layer_types", json!(["full_attention"]), "too few"),
        ("3/config.json", "keep_only_token_ids", json!([1]), "keep_only_token_ids"),
        ("1_Dense/config.json", "module_input_name", json!("sentence_embedding"), "sentence_embedding"),
        (
            "sentence_bert_config.json",
            "processing_kwargs",
            json!({"text": {"add_special_tokens": false}}),
            "processing_kwargs",
        ),
        ("config_sentence_transformers.json", "prompts", json!({"query": "a [Q]"}), "within it"),
        (
            "tokenizer.json",
            "post_processor",
            json!({"type": "BertProcessing", "cls": ["a", 1], "sep": ["b", 2]}),
            "between",
        ),
    ] {
        let folder = folder();
        folder.set(file, key, value);
        check_refusal(&folder, expected);
    }
}

#[test]
fn long_runs_are_split() {
    for text in ["a".repeat(70_000), format!("a{}b", "\n".repeat(70_000))] {
        crate::passages::check_split(&MODEL, &text, 100);
    }
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn passages_fit_and_lose_nothing(text in "([a-zé]{1,30}| cat|\\. |\n| {1,9}|\u{301}|한|\\PC){0,60}", max_tokens in 10..40usize) {
        crate::passages::check_split(&MODEL, &text, max_tokens);
    }
}
