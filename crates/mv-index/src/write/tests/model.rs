//! Any sequence of commits against a dictionary, with steps of upkeep prepared before some and installed after.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value};

use self::bm25::{assert_scores, bm25, words};
use super::*;
use crate::calibrate::Originals;
use crate::snapshot::Snapshot;
use crate::write::policy::next_step;
use crate::write::steps::{Outcome, Site};
use crate::{Filter, Keywords, SearchOptions, Which};

#[path = "../../../tests/index/bm25.rs"]
mod bm25;

#[derive(Clone, Debug)]
enum Change {
    Add {
        rows: usize,
    },
    Delete,
    SetMetadata {
        padding: usize,
    },
    Rename {
        by: usize,
    },
    /// Those whose `n` is this number get one more field, or are deleted.
    UpdateWhere,
    DeleteWhere,
}

#[derive(Clone, Debug)]
enum Event {
    Commit(Vec<(Change, Range<usize>)>),
    Drift,
    /// Installs the step that is prepared, and prepares the next.
    Upkeep {
        compacts: bool,
    },
    BackUp,
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let change = prop_oneof![
        (1..6usize).prop_map(|rows| Change::Add { rows }),
        Just(Change::Delete),
        (0..40usize).prop_map(|padding| Change::SetMetadata { padding }),
        (0..50usize).prop_map(|by| Change::Rename { by }),
        Just(Change::UpdateWhere),
        Just(Change::DeleteWhere),
    ];
    let ids = (STANDARD - 100..STANDARD + 100, 1..60usize).prop_map(|(first, count)| first..first + count);
    let event = prop_oneof![
        24 => vec((change, ids), 1..4).prop_map(Event::Commit),
        1 => Just(Event::Drift),
        14 => any::<bool>().prop_map(|compacts| Event::Upkeep { compacts }),
        1 => Just(Event::BackUp),
    ];
    vec(event, 20..40)
}

struct Run {
    held: Held,
    model: BTreeMap<String, Document>,
    serial: usize,
    prepared: Option<(Arc<Snapshot>, Outcome)>,
}

impl Run {
    fn commit(&mut self, changes: Vec<(Change, Range<usize>)>) {
        let mut writer = self.held.index.writer(Progress::default()).unwrap();
        for (change, number) in changes.iter().flat_map(|(change, ids)| ids.clone().map(move |id| (change, id))) {
            let id = number.to_string();
            let filter = Filter::parse("n = ?", &[number.into()]).unwrap();
            let passes = |document: &Document| document.metadata.as_ref().is_some_and(|fields| fields["n"] == number);
            self.serial += 1;
            match *change {
                Change::Add { rows } => {
                    let new = Document { id, ..documents(self.serial..self.serial + 1, rows).remove(0) };
                    let new = if rows > 1 { new.with_text(words(self.serial)).unwrap() } else { new };
                    writer.add(&new.id, &new.vectors, new.metadata.as_ref()).unwrap();
                    self.model.insert(new.id.clone(), new);
                }
                Change::Delete => assert_eq!(writer.delete(&id).unwrap(), self.model.remove(&id).is_some()),
                Change::SetMetadata { padding } => {
                    let metadata = (padding > 4).then(|| json!({"n": self.serial, "pad": "x".repeat(padding)}));
                    // The text stays, goes, or is another.
                    let kept = self.model.get(&id).and_then(Document::text).map(str::to_owned);
                    let text = if padding % 4 == 0 { Some(words(self.serial)) } else { kept };
                    let metadata = metadata.map(|fields| match text {
                        Some(text) => crate::with_text(Some(fields), text).unwrap(),
                        None => fields,
                    });
                    let existed = writer.set_metadata(&id, metadata.as_ref()).unwrap();
                    assert_eq!(existed, self.model.get_mut(&id).map(|old| old.metadata = metadata).is_some());
                }
                Change::UpdateWhere => {
                    let changes = Map::from_iter([("seen".to_owned(), json!(self.serial))]);
                    let chosen: Vec<_> = self.model.values_mut().filter(|document| passes(document)).collect();
                    assert_eq!(writer.update(Which::Filter(&filter), &changes).unwrap(), chosen.len());
                    chosen.into_iter().for_each(|old| old.metadata.as_mut().unwrap()["seen"] = json!(self.serial));
                }
                Change::DeleteWhere => {
                    let expected = self.model.extract_if(.., |_, document| passes(document)).count();
                    assert_eq!(writer.delete_where(Which::Filter(&filter)).unwrap(), expected);
                }
                Change::Rename { by } => {
                    let new_id = (number - by).to_string();
                    assert_eq!(writer.rename(&id, &new_id).unwrap(), self.model.contains_key(&id));
                    if let Some(old) = self.model.remove(&id) {
                        self.model.insert(new_id.clone(), Document { id: new_id, ..old });
                    }
                }
            }
        }
        writer.commit().unwrap();
    }

    fn install(&mut self) {
        if let Some((before, outcome)) = self.prepared.take() {
            let mut draft = Draft::begin(&self.held.index.latest, Progress::default()).unwrap();
            outcome.install(&before, &mut draft).unwrap();
            draft.commit().unwrap();
        }
    }

    fn prepare(&mut self, goal: Goal) {
        let (index, progress) = (&self.held.index, &Progress::default());
        let before = index.snapshot().unwrap();
        let site = Site { folder: index.folder(), role: Role::Upkeep, snapshot: &before, progress };
        let outcome = next_step(&before, goal, &Scope::All)
            .map(|step| Outcome::prepare(&step, &site, &Originals::new()).unwrap());
        self.prepared = outcome.map(|outcome| (before.clone(), outcome));
    }

    fn compare(&self, index: &Index) {
        let listed: BTreeMap<String, Option<Value>> = index.ids_with_metadata().unwrap().into_iter().collect();
        assert!(listed.iter().eq(self.model.iter().map(|(id, document)| (id, &document.metadata))));
        let info = index.info().unwrap();
        let numbers: usize = self.model.values().map(|document| document.vectors.len()).sum();
        assert_eq!((info.documents, info.vectors * DIM), (self.model.len(), numbers));
        for expected in self.model.values().skip(self.serial % 7).step_by(7) {
            let found = index.get(&expected.id).unwrap().unwrap().vectors;
            assert_eq!(found.len(), expected.vectors.len());
            assert!(found.iter().zip(&expected.vectors).all(|(a, b)| (a - b).abs() < 0.15), "{}", expected.id);
        }

        let least = self.serial.saturating_sub(150);
        let filter = Filter::parse("n >= ? OR n IS NULL", &[least.into()]).unwrap();
        let options = SearchOptions { filter: Some(&filter), ..SearchOptions::top(1000) };
        let found: BTreeSet<String> =
            index.search(&[1.0; DIM], &options).unwrap().into_iter().map(|hit| hit.id).collect();
        let passes = |document: &&Document| {
            document.metadata.as_ref().is_none_or(|fields| fields["n"].as_u64() >= Some(least as u64))
        };
        assert!(found.iter().eq(self.model.values().filter(passes).map(|document| &document.id)));
        assert_eq!(index.count(Some(&filter)).unwrap(), found.len());
        self.compare_keywords(index, &options, &found);
    }

    /// `filtered` lets through the ids in `passing`.
    fn compare_keywords(&self, index: &Index, filtered: &SearchOptions, passing: &BTreeSet<String>) {
        let keywords = words(self.serial.saturating_sub(1));
        let texts = self.model.values().filter_map(|document| Some((&*document.id, document.text()?)));
        let mut expected = bm25(texts, &keywords);
        for filter in [None, filtered.filter] {
            expected.retain(|id, _| filter.is_none() || passing.contains(*id));
            let options = SearchOptions { keywords: Some(Keywords::new(&keywords)), filter, ..*filtered };
            assert_scores(index.search(&[], &options).unwrap().iter().map(|hit| (&*hit.id, hit.score)), &expected);
        }
    }
}

fn follow(events: Vec<Event>) {
    let model = documents(0..STANDARD, STANDARD_ROWS).into_iter().map(|old| (old.id.clone(), old)).collect();
    let mut run = Run { held: Held::standard(), model, serial: 10_000, prepared: None };
    // So that deletions leave enough to train on.
    run.commit(vec![(Change::Add { rows: STANDARD_ROWS }, 2000..2150)]);
    for event in events {
        match event {
            Event::Commit(changes) => run.commit(changes),
            Event::Drift => run.held.drift(),
            Event::Upkeep { compacts } => {
                run.install();
                run.prepare(if compacts { Goal::Compact } else { Goal::KeepUp });
            }
            Event::BackUp => {
                let copy = scratch_folder();
                run.held.index.backup(copy.path(), &Progress::default()).unwrap();
                run.compare(&Index::open(copy.path()).unwrap());
            }
        }
        run.compare(&run.held.index);
    }
    run.install();
    run.compare(&Index::open(run.held.index.path()).unwrap());
    run.held.reach(Goal::Finish);
    run.compare(&run.held.index);
    run.held.index.check().unwrap();
    run.held.assert_no_leftovers();
}

#[test]
fn commits_between_the_halves_of_a_step_are_kept() {
    let config = ProptestConfig {
        cases: 5,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..ProptestConfig::default()
    };
    proptest!(config, |(events in events())| follow(events));
}
