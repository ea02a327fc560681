//! Documents of one vector, which are found through lists of one-bit codes and then the graph.

use mv_index::{Document, Generator, SearchLog, SearchOptions, Strategy};
use serde_json::json;

use crate::oracle::Oracle;
use crate::support::*;

const WIDE: usize = 40;

fn points(numbers: std::ops::Range<usize>) -> Vec<Document> {
    let words = Generator::new(WIDE, 24, 3);
    numbers.map(|number| words.document(number, 1).with_metadata(json!({"part": number % 4}))).collect()
}

#[test]
fn segments_filters_and_deletions_keep_the_recall_without_estimating_most() {
    let queries: Vec<Vec<f32>> = points(20_000..20_060).into_iter().map(|point| point.vectors).collect();
    for metric in METRICS {
        let index = Scratch::new(options(WIDE, |options| options.metric = metric), &points(0..6000));
        index.add(points(6000..7200)).unwrap();
        index.add(points(7200..7300)).unwrap();
        let all = points(0..7300);
        let (deleted, kept) = all.split_at(700);
        index.delete(deleted.iter().map(|point| &point.id)).unwrap();
        index.wind_down();
        assert_eq!(index.info().unwrap().segments, 3);

        let oracle = Oracle { dim: WIDE, metric };
        let passing: Vec<Document> = kept.iter().step_by(4).cloned().collect();
        for (documents, filter, k) in [(kept, None, 10), (kept, None, 100), (&passing, Some(&filter("part = 0")), 10)] {
            let options = SearchOptions { filter, ..SearchOptions::top(k) };
            assert_at_least(oracle.recall(&index, documents, &queries, &options), 0.95, (metric, k, filter.is_some()));
        }
        let log = SearchLog::default();
        let options = SearchOptions { log: Some(&log), ..SearchOptions::top(10) };
        index.search_batch(&slices(&queries), &options).unwrap();
        let report = log.report();
        assert!(report.entered > 0 && report.estimated < queries.len() * kept.len() / 4, "{metric:?}: {report:?}");
    }
}

#[test]
fn the_walk_finds_what_the_lists_miss_and_serves_without_them() {
    let documents = points(0..6000);
    let queries: Vec<Vec<f32>> = points(20_000..20_100).into_iter().map(|point| point.vectors).collect();
    let index = Scratch::of(WIDE, &documents);
    let oracle = Oracle { dim: WIDE, metric: index.options().unwrap().metric };
    let recall = |strategy, ef| {
        oracle.recall(&index, &documents, &queries, &SearchOptions { strategy, ef, ..SearchOptions::top(10) })
    };
    assert_at_least(recall(Strategy::Both, Some(12)), recall(Strategy::Navigation, Some(12)) + 0.03, "both");
    assert_at_least(recall(Strategy::Graph, None), 0.95, "the graph alone");
}

/// From this size up, a search allows itself all of its share of the misses.
#[test]
fn long_vectors_in_far_lists_are_found_in_a_large_corpus() {
    let dim = 96;
    let point = |number: usize| {
        let length = (0.4 * gaussian(1, 2_000_000 + number)[0]).exp();
        let centre = gaussian(dim, 1_000_000 + number % 250);
        centre.iter().zip(gaussian(dim, number)).map(|(centre, noise)| (centre + 0.8 * noise) * length).collect()
    };
    let documents = numbered(0..33_000, point);
    let queries: Vec<Vec<f32>> = (0..100).map(|number| gaussian(dim, 3_000_000 + number)).collect();
    assert_at_least(Scratch::of(dim, &documents).recall(&documents, &queries), 0.95, "random queries");
}

#[test]
fn of_many_copies_the_first_by_id_are_found() {
    let originals = points(0..INDEXED);
    let copy = |number: usize| Document::new(format!("copy {number:03}"), scaled(&originals[0].vectors, 3.0));
    let copies: Vec<Document> = (0..150).map(copy).collect();
    let index = Scratch::of(WIDE, &[originals.clone(), copies.clone()].concat());
    let expected: Vec<&str> = copies[..10].iter().map(|copy| copy.id.as_str()).collect();
    assert_eq!(ids(&index.top(&originals[0].vectors, 10)), expected);
}
