use mv_encode::Model;
use proptest::prelude::*;

use crate::tiny::{MODEL, cases};

fn split(text: &str, tokens_of_text: usize) -> Vec<&str> {
    MODEL.split(text, tokens_of_text + 3).unwrap().into_iter().map(|range| &text[range]).collect()
}

#[test]
fn passages_end_at_the_best_boundary() {
    for (text, expected) in [
        (" \n", &[""][..]),
        (" the cat. ", &["the cat."]),
        ("the cat sleeps. The dog runs.", &["the cat sleeps.", "The dog runs."]),
        ("\"the cat.\" The dog and the bird", &["\"the cat.\"", "The dog and the bird"]),
        ("the red cat\r\n\r\nA dog. The bird and fish", &["the red cat", "A dog. The bird and fish"]),
        ("the red cat\nthe dog and the bird", &["the red cat", "the dog and the bird"]),
        ("a cat e.g. the dog runs", &["a cat e.g. the", "dog runs"]),
        ("a b c d e f sea-bird", &["a b c d e f", "sea-bird"]),
        ("中文中。中文中文中文", &["中文中。", "中文中文中文"]),
        ("0123456789", &["0123456", "789"]),
    ] {
        assert_eq!(split(text, 7), expected);
    }
}

#[test]
fn a_huge_text_is_kept_to_its_last_word() {
    let text = "The sea and the moon. ".repeat(10_000) + "Yeast";
    let passages = split(&text, 177);
    assert_eq!(passages.len(), 10_000usize.div_ceil(177 / 6));
    assert_eq!(passages.join(" "), text);
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn passages_fit_and_lose_nothing(text in "([a-zé]{1,30}|the|\\. |\n| |\u{301}|한|\u{b}|\\PC){0,60}", max_tokens in 8..40usize) {
        check_split(&MODEL, &text, max_tokens);
    }
}

pub fn check_split(model: &Model, text: &str, max_tokens: usize) {
    let ranges = model.split(text, max_tokens).unwrap();
    let mut end = 0;
    for range in &ranges {
        assert!(text[end..range.start].trim().is_empty());
        end = range.end;
    }
    assert!(text[end..].trim().is_empty());
    let passages: Vec<_> = ranges.into_iter().map(|range| &text[range]).collect();
    for (passage, encoding) in passages.iter().zip(model.encode_documents_truncated(&passages, max_tokens).unwrap()) {
        assert!(!encoding.truncated);
        assert!(encoding.spans.into_iter().flatten().all(|span| passage.get(span).is_some()));
    }
}
