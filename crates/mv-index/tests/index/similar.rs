//! The nearest documents by the edge weight, against its definition.

use mv_index::passages::{self, Per};
use mv_index::{After, Document, Hit, Metric, Outcome, SearchLog, SearchOptions};
use serde_json::json;

use crate::oracle::Oracle;
use crate::support::*;

fn edge_weight(oracle: Oracle, u: &[f32], v: &[f32]) -> f64 {
    let one_way = |from: &[f32], to| oracle.usim(from, to, &SearchOptions::top(1)) / (from.len() / oracle.dim) as f64;
    (one_way(u, v) + one_way(v, u)) / 2.0
}

/// The others by falling edge weight with `source`.
fn nearest<'a>(oracle: Oracle, source: &Document, documents: &'a [Document]) -> Vec<(f64, &'a str)> {
    let others = documents.iter().filter(|other| other.id != source.id);
    let mut weighed: Vec<_> =
        others.map(|other| (edge_weight(oracle, &source.vectors, &other.vectors), &*other.id)).collect();
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    weighed
}

/// Text-like documents of 1 to `longest` vectors.
fn of_many_lengths(count: usize, longest: usize) -> Vec<Document> {
    (0..count).flat_map(|number| texts(number..number + 1, 1 + number * 7 % longest)).collect()
}

#[test]
fn scores_are_the_edge_weight_under_every_metric() {
    let documents = numbered(0..20, |number| gaussian(DIM * [1, 2, 16, 17, 70][number % 5], number));
    for metric in METRICS {
        let index = Scratch::new(options(DIM, |options| options.metric = metric), &documents);
        for source in &documents[..5] {
            let expected = nearest(Oracle { dim: DIM, metric }, source, &documents);
            let hits = index.similar(&source.id, &SearchOptions::top(99)).unwrap();
            assert_eq!(ids(&hits), expected.iter().map(|(_, id)| *id).collect::<Vec<_>>());
            for (hit, (weight, _)) in hits.iter().zip(expected) {
                assert_near(hit.score, weight, 1e-4);
                assert_near(hit.normalized_score, weight, 1e-4);
            }
            let mut to_vectors = index.similar_to(&source.vectors, &SearchOptions::top(99)).unwrap();
            to_vectors.retain(|hit| hit.id != source.id);
            assert_eq!(ids(&to_vectors), ids(&hits));
        }
    }
}

#[test]
fn the_graph_keeps_the_recall_across_segments_and_under_a_filter() {
    for (metric, longest) in [(Metric::Dot, 24), (Metric::L2, 12), (Metric::Cosine, 1)] {
        let (documents, oracle) = (of_many_lengths(3400, longest), Oracle { dim: DIM, metric });
        let index = Scratch::new(options(DIM, |options| options.metric = metric), &documents[..3000]);
        index.add(documents[3000..].to_vec()).unwrap();
        let (later_half, log) = (filter("n >= 1700"), SearchLog::default());
        for (filter, allowed) in [(None, &documents[..]), (Some(&later_half), &documents[1700..])] {
            let options = SearchOptions { filter, log: Some(&log), ..SearchOptions::top(10) };
            let found = documents.iter().step_by(113).map(|source| {
                let (hits, expected) = (index.similar(&source.id, &options).unwrap(), nearest(oracle, source, allowed));
                expected[..10].iter().filter(|(_, id)| ids(&hits).contains(id)).count() as f64 / 10.0
            });
            assert_at_least(found.clone().sum::<f64>() / found.len() as f64, DEFAULT_RECALL, (metric, filter));
        }
        assert!(log.report().estimated > 0 && log.report().outcome != Outcome::OutOfTime, "{:?}", log.report());
    }
}

#[test]
fn a_text_is_as_near_as_its_nearest_passage() {
    let passage = |id: &str, source: &str, vector: Vec<f32>| {
        Document::new(id, vector).with_metadata(json!({"_text_id": source, "_text": id}))
    };
    let passages = [
        passage("a", "a", axis(DIM, 0)),
        passage("a\u{1f}1", "a", axis(DIM, 1)),
        passage("b", "b", scaled(&axis(DIM, 0), 0.5)),
        passage("b\u{1f}1", "b", scaled(&axis(DIM, 1), 0.75)),
        passage("c", "c", scaled(&axis(DIM, 0), 0.25)),
    ];
    let (index, top) = (Scratch::of(DIM, &passages), SearchOptions::top(9));
    let scores = |hits: Vec<Hit>| hits.iter().map(|hit| hit.score).collect::<Vec<_>>();
    assert_eq!(scores(index.similar("a", &top).unwrap()), [0.75, 0.5, 0.25]);
    let texts = passages::similar(&index, "a", &top, Per::Text).unwrap();
    assert_eq!(texts.iter().map(|hit| (&*hit.id, hit.passage)).collect::<Vec<_>>(), [("b", 1), ("c", 0)]);
    let after = After::from(&texts[0]);
    assert_eq!(
        passages::similar(&index, "a", &SearchOptions { after: Some(&after), ..top }, Per::Text).unwrap(),
        texts[1..]
    );

    assert_refused(index.similar("missing", &top), &["\"missing\""]);
    assert_refused(index.similar("a", &SearchOptions { gamma: 2, ..top }), &["gamma"]);
}
