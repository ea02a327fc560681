//! Filters and subsets keep the count and the recall.

use mv_index::{Document, Filter, SearchOptions};
use serde_json::json;

use crate::oracle::Oracle;
use crate::support::*;

#[test]
fn every_selectivity_keeps_the_recall() {
    let fresh = |count, rows| (Scratch::of(DIM, &texts(0..count, rows)), texts(0..count, rows));
    for ((index, documents), rows) in [(fresh(200, 6), 6), (standard(), 6), (fresh(3000, 1), 1)] {
        for thousandths in [0, 1, 10, 100, 500, 1000] {
            let kept = &documents[..documents.len() * thousandths / 1000];
            let filter = Filter::parse("n < ?", &[kept.len().into()]).unwrap();
            let subset: Vec<&str> = kept.iter().map(|document| document.id.as_str()).chain(["unknown"]).collect();
            let (top, queries) = (SearchOptions::top(10), text_queries(30, rows));
            let filtered = SearchOptions { filter: Some(&filter), ..top };
            assert_at_least(Oracle::dot(DIM).recall(&index, kept, &queries, &filtered), 0.9, (rows, thousandths));
            let listed = index.search(&queries[0], &SearchOptions { subset: Some(&subset), ..top }).unwrap();
            assert_eq!(listed, index.search(&queries[0], &filtered).unwrap());
        }
    }
}

#[test]
fn a_filter_a_subset_and_deletions_all_apply() {
    let ((index, documents), query) = (standard(), &text_queries(1, 3)[0]);
    index.delete(["2"]).unwrap();
    let filter = Filter::parse("n >= 2", &[]).unwrap();
    let options =
        SearchOptions { filter: Some(&filter), subset: Some(&["1", "2", "3", "3", "4"]), ..SearchOptions::top(9) };
    assert_eq!(Oracle::dot(DIM).judge(&index.search(query, &options).unwrap(), &documents[3..5], query, &options), 1.0);
    assert_eq!(index.search(query, &SearchOptions { subset: Some(&[]), ..options }).unwrap(), []);
}

#[test]
fn a_filter_finds_documents_far_from_the_query() {
    for rows in [1, 2] {
        let near = |sign: f32, number: usize| {
            let mut vectors = scaled(&gaussian(8 * rows, number), 0.05);
            vectors.iter_mut().step_by(8).for_each(|x| *x = sign + 0.03 * (number % 20) as f32);
            Document::new(number.to_string(), vectors).with_metadata(json!({"rare": sign < 0.0}))
        };
        let documents: Vec<_> = (0..5020).map(|number| near(if number < 5000 { 1.0 } else { -1.0 }, number)).collect();
        let (index, filter) = (Scratch::of(8, &documents), Filter::parse("rare = TRUE", &[]).unwrap());
        let options = SearchOptions { filter: Some(&filter), ..SearchOptions::top(10) };
        assert_eq!(Oracle::dot(8).recall(&index, &documents[5000..], &[axis(8, 0)], &options), 1.0);
    }
}
