//! Any sequence of changes, against a dictionary.

use std::collections::BTreeMap;

use mv_index::{Document, Filter, Progress, Which};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::*;

#[derive(Clone, Debug)]
enum Change {
    Add { first: usize, count: usize, rows: usize },
    Delete { first: usize, count: usize },
    Update { choice: Choice, tag: Option<usize> },
    DeleteWhere(Choice),
    Compact,
}

/// The documents that have one of these ids and this tag, where each is given.
#[derive(Clone, Debug)]
struct Choice {
    ids: Option<Vec<String>>,
    tag: Option<usize>,
}

impl Choice {
    fn filter(&self) -> Option<Filter> {
        self.tag.map(|tag| filter(&format!("tag = {tag}")))
    }

    fn has(&self, document: &Document) -> bool {
        let has_tag = |tag| document.metadata.as_ref().is_some_and(|fields| fields["tag"] == tag);
        self.ids.as_ref().is_none_or(|ids| ids.contains(&document.id)) && self.tag.is_none_or(has_tag)
    }

    fn apply(&self, change: impl FnOnce(Which) -> mv_index::Result<usize>) -> usize {
        let ids: Option<Vec<&str>> = self.ids.as_ref().map(|ids| ids.iter().map(String::as_str).collect());
        change(Which::new(ids.as_deref(), self.filter().as_ref()).unwrap()).unwrap()
    }
}

const TAGS: usize = 4;

fn choice() -> impl Strategy<Value = Choice> {
    let ids = vec((0..90usize).prop_map(|number| number.to_string()), 0..30);
    let choice = (option::of(ids), option::of(0..TAGS)).prop_map(|(ids, tag)| Choice { ids, tag });
    choice.prop_filter("it must choose", |choice| choice.ids.is_some() || choice.tag.is_some())
}

fn set_tag(document: &mut Document, tag: Option<usize>) {
    match (tag, &mut document.metadata) {
        (Some(tag), metadata) => metadata.get_or_insert(json!({}))["tag"] = json!(tag),
        (None, Some(fields)) => drop(fields.as_object_mut().unwrap().remove("tag")),
        (None, None) => {}
    }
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
        4 => (choice(), option::of(0..TAGS)).prop_map(|(choice, tag)| Change::Update { choice, tag }),
        2 => choice().prop_map(Change::DeleteWhere),
        1 => Just(Change::Compact),
    ];
    let parts = (vec(change, 0..5), prop::bool::weighted(0.85), any::<bool>());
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
                        let metadata = (serial % 3 > 0).then(|| json!({"serial": serial, "tag": serial % TAGS}));
                        writer.add(&id, &vectors, metadata.as_ref()).unwrap();
                        draft.insert(id.clone(), Document { id, vectors, metadata });
                    }
                }
                Change::Delete { first, count } => {
                    for id in (first..first + count).map(|number| number.to_string()) {
                        assert_eq!(writer.delete(&id).unwrap(), draft.remove(&id).is_some());
                    }
                }
                Change::Update { choice, tag } => {
                    let updated = choice.apply(|which| writer.update(which, &fields(json!({"tag": tag}))));
                    let chosen: Vec<_> = draft.values_mut().filter(|document| choice.has(document)).collect();
                    assert_eq!(updated, chosen.len());
                    chosen.into_iter().for_each(|document| set_tag(document, tag));
                }
                Change::DeleteWhere(choice) => {
                    let deleted = choice.apply(|which| writer.delete_where(which));
                    assert_eq!(deleted, draft.extract_if(.., |_, document| choice.has(document)).count());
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
        for choice in (0..TAGS).map(Some).chain([None]).map(|tag| Choice { ids: None, tag }) {
            let chosen = live.iter().filter(|document| choice.has(document));
            let expected: Vec<&str> = chosen.map(|document| document.id.as_str()).collect();
            assert_eq!(index.ids_where(choice.filter().as_ref()).unwrap(), expected);
            assert_eq!(index.count(choice.filter().as_ref()).unwrap(), expected.len());
        }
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
