//! Unusual and unusable input.

use mv_index::{Document, Error, Index, IndexOptions, Metric, Progress, SearchOptions, limits};
use serde_json::json;

use crate::oracle::Oracle;
use crate::support::*;

#[test]
fn tiny_corpora_are_exact() {
    let one = Scratch::of(2, &[Document::new("a", axis(2, 0))]).top(&axis(2, 0), 10);
    assert_eq!((ids(&one), one[0].score), (vec!["a"], 1.0));
    for count in [0, 1, 2, 51, 255] {
        let documents = texts(0..count, 5);
        assert_eq!(Scratch::of(DIM, &documents).recall(&documents, &text_queries(3, 4)), 1.0);
    }
}

#[test]
fn identical_vectors_build_and_leave_room_for_others() {
    for (count, rows, metric) in [(300, 1, Metric::Dot), (300, 60, Metric::Dot), (INDEXED, 1, Metric::L2)] {
        let copies = numbered(0..count, |_| axis(4, 0).repeat(rows));
        let index = Scratch::new(options(4, |options| options.metric = metric), &copies);
        let hits = index.top(&axis(4, 0), 10);
        assert_eq!(hits.len(), 10);
        hits.iter().for_each(|hit| assert_near(hit.score, (metric == Metric::Dot).into(), 1e-3));
        index.add([Document::new("other", axis(4, 1))]).unwrap();
        assert_eq!(ids(&index.top(&axis(4, 1), 1)), ["other"]);
    }
    let origins = numbered(0..64, |_| vec![0.0; 4 * 256]);
    let index = Scratch::new(options(4, |options| options.metric = Metric::L2), &origins);
    assert_near(index.top(&axis(4, 0), 1)[0].score, -1.0, 1e-3);
}

#[test]
fn odd_shapes_are_exact_when_raw() {
    for dim in [1, 6, 48, 96, 100, 320, 4096] {
        let documents = numbered(0..20, |number| gaussian(dim * (1 + number % 4), number));
        let queries = [1, 33, 300].map(|rows| gaussian(dim * rows, 100 + rows));
        assert_eq!(Scratch::of(dim, &documents).recall(&documents, &queries), 1.0, "{dim}");
    }
}

fn assert_recall_when_indexed(dim: usize) {
    let documents = numbered(0..INDEXED, |number| gaussian(dim * 2, number));
    let queries = [[1; 8], [33; 8], [300, 2, 3, 5, 15, 16, 17, 65]].concat();
    let queries: Vec<_> = queries.iter().zip(9000..).map(|(rows, seed)| gaussian(dim * rows, seed)).collect();
    assert_at_least(Scratch::of(dim, &documents).recall(&documents, &queries), 0.9, dim);
}

#[test]
fn odd_shapes_keep_their_recall_when_indexed() {
    [6, 100].into_iter().for_each(assert_recall_when_indexed);
}

#[test]
fn one_dimension_keeps_its_recall_when_indexed() {
    assert_recall_when_indexed(1);
}

#[test]
fn a_long_document_is_never_cut() {
    let query = text_queries(1, 1).remove(0);
    let long = [scaled(&gaussian(8999 * DIM, 1), 0.02), scaled(&query, 1.2)].concat();
    for index in [Scratch::of(DIM, &texts(0..10, 5)), standard().0] {
        index.add([Document::new("long", long.clone())]).unwrap();
        assert_eq!(ids(&index.top(&query, 1)), ["long"]);
        assert_eq!(index.explain(&query, "long").unwrap()[0].position, 8999);
    }
}

#[test]
fn zero_rows_are_padding_except_under_l2() {
    let zero = [0.0; 2];
    let documents = [
        Document::new("A", [zero, [-1.0, 0.0], zero].concat()),
        Document::new("B", [zero, zero, [-0.6, 0.8]].concat()),
    ];
    for metric in METRICS {
        let index = Scratch::new(options(2, |options| options.metric = metric), &documents);
        let hits = index.top(&[1.0, 0.0], 2);
        if metric == Metric::L2 {
            assert!(hits.iter().all(|hit| hit.score == -1.0));
            continue;
        }
        assert_eq!(ids(&hits), ["B", "A"]);
        hits.iter().zip([-0.6, -1.0]).for_each(|(hit, score)| assert_near(hit.score, score, 1e-6));
        let matches = index.explain(&[zero, [1.0, 0.0]].concat(), "B").unwrap();
        assert_eq!((matches[0].score, matches[1].position), (0.0, 2));
    }
}

#[test]
fn scale_does_not_change_the_ranking() {
    type Scale = fn(usize) -> f32;
    let scales: [(&str, Scale); 4] = [
        ("tiny", |_| 1e-20),
        ("huge", |_| 1e14),
        ("mixed", |number| 10f32.powi(number as i32 % 7 - 3)),
        ("one giant", |number| if number == 7 { 1e9 } else { 1.0 }),
    ];
    for ((name, scale), count) in scales.into_iter().flat_map(|scale| [(scale, 50), (scale, INDEXED)]) {
        let mut documents = texts(0..count, 2);
        documents.iter_mut().zip(0..).for_each(|(new, number)| new.vectors = scaled(&new.vectors, scale(number)));
        let recall = Scratch::of(DIM, &documents).recall(&documents, &text_queries(30, 2));
        assert_at_least(recall, if count == 50 { 1.0 } else { 0.9 }, (name, count));
    }
}

#[test]
fn close_scores_stay_apart() {
    let index = Scratch::of(1, &[Document::new("low", vec![19.50]), Document::new("high", vec![19.53])]);
    assert_eq!(index.top(&[1.0], 2).iter().map(|hit| hit.score).collect::<Vec<_>>(), [19.53, 19.50]);
}

#[test]
fn an_unusable_document_is_named_and_changes_nothing() {
    let index = Scratch::of(DIM, &texts(0..3, 2));
    let before = files(index.path());
    let deep = (0..=limits::MAX_METADATA_DEPTH).fold(json!(1), |inner, _| json!({"a": inner}));
    let with = |vectors| Document::new("seventh", vectors);
    let cases = [
        (with(vec![f32::NAN; DIM]), &["seventh", "NaN"][..]),
        (with(vec![f32::NEG_INFINITY; DIM]), &["seventh", "infinity"]),
        (with(vec![1e16; DIM]), &["seventh", "1e15"]),
        (with(vec![1.0; 17]), &["seventh", "17", "16"]),
        (with(Vec::new()), &["seventh", "0 vectors"]),
        (with(vec![0.0; DIM]), &["seventh", "padding"]),
        (with(vec![1.0; DIM]).with_metadata(json!([1])), &["seventh", "object"]),
        (with(vec![1.0; DIM]).with_metadata(deep), &["seventh", "64"]),
        (Document::new("é".repeat(2049), vec![1.0; DIM]), &["4098", "4096"]),
    ];
    for (bad, causes) in cases {
        let mut documents = texts(0..10, 3);
        documents[6] = bad;
        assert_refused(index.add(documents), causes);
        assert_eq!((index.len().unwrap(), files(index.path())), (3, before.clone()));
    }
}

#[test]
fn unusable_queries_and_settings_are_refused() {
    let (index, top) = (Scratch::of(2, &[Document::new("a", axis(2, 0))]), SearchOptions::top(1));
    assert_refused(index.search(&[f32::NAN, 0.0], &top), &["query", "NaN"]);
    assert_refused(index.search(&[1.0; 3], &top), &["3", "2"]);
    assert_refused(index.search_batch(&[&[1.0; 2], &[1.0; 3]], &top), &["query 1"]);
    assert_refused(index.search(&[1.0; 2], &SearchOptions { gamma: 0, ..top }), &["gamma"]);
    assert_refused(index.search(&[1.0; 2], &SearchOptions { weights: Some(&[1.0; 3]), ..top }), &["3 weights"]);
    assert_refused(index.search(&[1.0; 2], &SearchOptions { weights: Some(&[-1.0]), ..top }), &["-1"]);
    assert_refused(index.rerank(&[1.0; 2], &["b"], &top), &["\"b\""]);
    assert_refused(index.tune(&[&[]], None), &["at least one query"]);
    assert_refused(index.tune(&[&[1.0; 2]], Some(1.5)), &["1.5"]);
    assert_refused(Index::create(index.path().join("new"), IndexOptions::new(0)), &["dimension"]);
    assert!(matches!(Index::create(index.path(), IndexOptions::new(2)), Err(Error::AlreadyExists(_))));
    assert!(matches!(Index::open(index.path().join("new")), Err(Error::NotFound(_))));
}

fn raw_and_indexed() -> [(Scratch, Vec<Document>); 2] {
    [(Scratch::of(DIM, &texts(0..40, 6)), texts(0..40, 6)), standard()]
}

#[test]
fn a_ragged_batch_is_as_its_queries_alone() {
    let queries = [text_queries(1, 3).remove(0), text_queries(1, 40).remove(0), Vec::new(), vec![0.0; DIM]];
    for (index, _) in raw_and_indexed() {
        let lists = index.search_batch(&slices(&queries), &SearchOptions::top(10)).unwrap();
        assert_eq!(lists, [index.top(&queries[0], 10), index.top(&queries[1], 10), Vec::new(), Vec::new()]);
    }
}

#[test]
fn an_empty_query_scores_zero() {
    for ((index, _), gamma) in raw_and_indexed().into_iter().zip([2, 1]) {
        let hits = index.rerank(&[], &["1"], &SearchOptions { gamma, ..SearchOptions::top(1) }).unwrap();
        assert_eq!((hits[0].score, hits[0].normalized_score), (0.0, 0.0));
        assert_eq!(index.explain(&[], "1").unwrap(), []);
        assert_eq!(index.explain(&[0.0; DIM], "1").unwrap()[0].score, 0.0);
    }
}

#[test]
fn any_k_and_any_effort_give_as_many_hits_as_there_are() {
    let query = &text_queries(1, 4)[0];
    for (index, documents) in raw_and_indexed() {
        let count = documents.len();
        for k in [0, 1, count / 2, count - 1, count, count + 35, usize::MAX] {
            for ef in [None, Some(0), Some(usize::MAX)] {
                let options = SearchOptions { ef, ..SearchOptions::top(k) };
                Oracle::dot(DIM).judge(&index.search(query, &options).unwrap(), &documents, query, &options);
            }
        }
        let extreme = SearchOptions { gamma: usize::MAX, weights: Some(&[0.0; 4]), ..SearchOptions::top(3) };
        assert_eq!(index.search(query, &extreme).unwrap().iter().map(|hit| hit.score).collect::<Vec<_>>(), [0.0; 3]);
        assert_eq!(index.measure_recall(&[query], usize::MAX, Some(0), &Progress::default()).unwrap().recall, 1.0);
    }
}
