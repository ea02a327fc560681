//! Any sequence of changes, against a dictionary.

use std::collections::BTreeMap;

use mv_index::{Document, Progress};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::*;

#[derive(Clone, Debug)]
enum Change {
    Add { first: usize, count: usize, rows: usize },
    Delete { first: usize, count: usize },
    Compact,
}

#[derive(Clone, Debug)]
struct Transaction {
    changes: Vec<Change>,
    commits: bool,
    reopens: bool,
}

fn transactions() -> impl Strategy<Value = Vec<Transaction>> {
    let change = prop_oneof![
        5 => (0..60usize, 1..30usize, 1..5usize).prop_map(|(first, count, rows)| Change::Add { first, count, rows }),
        3 => (0..60usize, 1..40usize).prop_map(|(first, count)| Change::Delete { first, count }),
        1 => Just(Change::Compact),
    ];
    let parts = (vec(change, 0..4), prop::bool::weighted(0.85), any::<bool>());
    vec(parts.prop_map(|(changes, commits, reopens)| Transaction { changes, commits, reopens }), 1..10)
}

fn follow(mut index: Scratch, documents: Vec<Document>, transactions: Vec<Transaction>) {
    let mut model: BTreeMap<String, Document> = documents.into_iter().map(|old| (old.id.clone(), old)).collect();
    let (mut serial, slack) = (10_000, if index.is_indexed() { 0.1 } else { 0.0 });
    for Transaction { changes, commits, reopens } in transactions {
        let (mut writer, mut draft) = (index.writer(Progress::default()).unwrap(), model.clone());
        for change in changes {
            match change {
                Change::Add { first, count, rows } => {
                    for id in (first..first + count).map(|number| number.to_string()) {
                        serial += 1;
                        let vectors = texts(serial..serial + 1, rows).remove(0).vectors;
                        let metadata = (serial % 3 > 0).then(|| json!({"serial": serial}));
                        writer.add(&id, &vectors, metadata.as_ref()).unwrap();
                        draft.insert(id.clone(), Document { id, vectors, metadata });
                    }
                }
                Change::Delete { first, count } => {
                    for id in (first..first + count).map(|number| number.to_string()) {
                        assert_eq!(writer.delete(&id).unwrap(), draft.remove(&id).is_some());
                    }
                }
                Change::Compact => writer.compact(),
            }
        }
        if commits {
            writer.commit().unwrap();
            model = draft;
        }
        if reopens {
            index.reopen();
        }
        let (info, live) = (index.info().unwrap(), model.values().cloned().collect::<Vec<_>>());
        assert_eq!(
            (info.documents, info.vectors * DIM),
            (live.len(), live.iter().map(|kept| kept.vectors.len()).sum())
        );
        for id in (0..100).map(|number| number.to_string()) {
            let outline = |document: &Document| (document.vectors.len(), document.metadata.clone());
            let (found, expected) = (index.get(&id).unwrap(), model.get(&id));
            assert_eq!(found.as_ref().map(outline), expected.map(outline));
            for (found, expected) in found.iter().zip(expected).flat_map(|(a, b)| a.vectors.iter().zip(&b.vectors)) {
                assert_near(*found, f64::from(*expected), slack);
            }
        }
        assert_at_least(index.recall(&live, &text_queries(2, 6)), 1.0 - 3.0 * slack, "after a transaction");
    }
    index.check().unwrap();
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..ProptestConfig::default()
    }
}

#[test]
fn a_raw_index_is_a_dictionary() {
    proptest!(seeded(100), |(transactions in transactions())| follow(Scratch::of(DIM, &[]), Vec::new(), transactions));
}

#[test]
fn a_routed_index_is_a_dictionary() {
    proptest!(seeded(6), |(transactions in transactions())| {
        let (index, documents) = standard();
        follow(index, documents, transactions);
    });
}
