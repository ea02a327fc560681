use mv_encode::{Encoding, Error, Model, Precision};
use proptest::prelude::*;

use crate::naive::check;
use crate::tiny::{Folder, MODEL, cases, least_cosine};

fn document(text: &str) -> Encoding {
    MODEL.encode_documents(&[text]).unwrap().remove(0)
}

#[test]
fn documents_match_the_naive_pass() {
    let too_long = "a".repeat(101);
    for (text, tokens) in [
        ("", ""),
        ("The cats, playing.", "the cat ##s -, play ##ing -."),
        ("CAFÉ cafe\u{301}\u{a0}\u{feff}c\0at\r\n", "cafe cafe cat"),
        ("中文。tea🙂 sea", "中 文 。 [UNK] sea"),
        ("[MASK] [SEP]##s", "-[ mask -] -[ sep -] -# -# s"),
        (&too_long, "[UNK]"),
    ] {
        check(&document(text), &format!("[CLS] [unused1] {tokens} [SEP]"));
    }
}

#[test]
fn a_short_query_is_filled_a_long_one_grows_and_a_blank_one_is_empty() {
    let long = "moon ".repeat(40);
    let queries = MODEL.encode_queries(&["why rain?", &long, " \n"]).unwrap();
    check(&queries[0], &format!("[CLS] [unused0] why rain ? [SEP] {}", "~[MASK] ".repeat(26)));
    check(&queries[1], &format!("[CLS] [unused0] {long} [SEP]"));
    assert_eq!(queries[2], Encoding::default());
}

#[test]
fn spans_point_into_the_original_text() {
    let text = "\u{feff}Cafés, cafe\u{301}  中文 İs🙂 PLAYED";
    let matched: Vec<_> = document(text).spans.into_iter().map(|span| span.map_or("", |span| &text[span])).collect();
    assert_eq!(matched, ["", "", "Café", "s", "cafe\u{301}", "中", "文", "İs🙂", "PLAY", "ED", ""]);
}

#[test]
fn a_text_past_the_limit_is_refused_unless_truncation_is_asked_for() {
    let texts = ["sea ".repeat(509), "sea ".repeat(510)];
    assert_eq!(document(&texts[0]).spans.len(), 512);
    for refused in [MODEL.encode_documents(&texts), MODEL.encode_queries(&texts)] {
        assert!(matches!(refused, Err(Error::TooLong { index: 1, tokens: 513, limit: 512 })));
    }
    let cut = MODEL.encode_documents_truncated(&["a b c d cats dog", "a b c d e"], 8).unwrap();
    check(&cut[0], "[CLS] [unused1] a b c d cat [SEP]");
    assert_eq!([cut[0].truncated, cut[1].truncated], [true, false]);
    for length in [0, 7, 513] {
        assert!(matches!(MODEL.encode_documents_truncated(&texts, length), Err(Error::Length { .. })));
        assert!(matches!(MODEL.split("sea", length), Err(Error::Length { .. })));
    }
}

#[test]
fn integers_keep_the_vectors_and_int8_is_the_default() {
    let folder = Folder::new();
    let default = Model::load(folder.path()).unwrap();
    assert_eq!(default.precision(), Precision::Int8);
    assert!(least_cosine(&default, &MODEL) > 0.999);
    assert!(least_cosine(&folder.load_at(Precision::Int16), &MODEL) > 0.99999);
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn vectors_depend_on_neither_batch_nor_threads(texts in prop::collection::vec("[a-z .]{0,300}", 0..20), threads in 1..4usize) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let folder = Folder::new();
        for model in [Precision::Int8, Precision::Int16, Precision::F32].map(|precision| folder.load_at(precision)) {
            let together = pool.install(|| model.encode_documents(&texts)).unwrap();
            let alone: Vec<_> = texts.iter().flat_map(|text| model.encode_documents(&[text]).unwrap()).collect();
            prop_assert!(together == alone);
        }
    }
}
