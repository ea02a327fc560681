//! BM25 by its definition, for texts whose words are their own terms and stand between spaces.
//!
//! The model test of upkeep uses this file too.

use std::collections::BTreeMap;

/// Up to 11 words such as `w3`, the lower numbers far more often, and one that no other text has.
pub fn words(serial: usize) -> String {
    let common = (0..serial % 12).map(|at| format!("w{} ", 400 / (1 + (serial * 31 + at * at * 17) % 199) - 2));
    common.chain([format!("E{serial}")]).collect()
}

/// The score of each of these ids and texts that holds one of the keywords.
pub fn bm25<'a>(texts: impl Iterator<Item = (&'a str, &'a str)>, keywords: &str) -> BTreeMap<&'a str, f64> {
    let texts: Vec<(&str, Vec<&str>)> = texts.map(|(id, text)| (id, text.split(' ').collect())).collect();
    let all = texts.len() as f64;
    let mean_length = texts.iter().map(|(_, words)| words.len() as f64).sum::<f64>() / all;
    let mut scores = BTreeMap::new();
    for keyword in keywords.split(' ') {
        let holders: Vec<_> = texts.iter().filter(|(_, words)| words.contains(&keyword)).collect();
        let rarity = (1.0 + (all - holders.len() as f64 + 0.5) / (holders.len() as f64 + 0.5)).ln();
        for (id, words) in holders {
            let count = words.iter().filter(|word| **word == keyword).count() as f64;
            let cost = 1.2 * (0.25 + 0.75 * words.len() as f64 / mean_length);
            *scores.entry(*id).or_insert(0.0) += rarity * count / (count + cost);
        }
    }
    scores
}

/// Asserts that these ids and scores are the expected ones, best first.
#[track_caller]
pub fn assert_scores<'a>(found: impl Iterator<Item = (&'a str, f32)>, expected: &BTreeMap<&str, f64>) {
    let mut found: Vec<(&str, f32)> = found.collect();
    assert!(found.is_sorted_by(|a, b| a.1 >= b.1));
    found.sort_by_key(|(id, _)| *id);
    assert_eq!(Vec::from_iter(found.iter().map(|(id, _)| id)), Vec::from_iter(expected.keys()));
    for ((id, score), expected) in found.iter().zip(expected.values()) {
        assert!((f64::from(*score) - expected).abs() <= 1e-5 * expected, "{id}: {score} for {expected}");
    }
}
