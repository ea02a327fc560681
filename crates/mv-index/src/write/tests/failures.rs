//! A failure at each step of writing, as a full disk would cause.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::*;
use crate::storage::backup::back_up;
use crate::storage::folder::Folder;
use crate::write::policy::next_step;
use crate::{Error, FORMAT_VERSION};

fn contents(index: &Index) -> Vec<(String, Option<Value>)> {
    let mut contents = index.ids_with_metadata().unwrap();
    contents.sort_by(|a, b| a.0.cmp(&b.0));
    contents
}

/// Makes each step of one commit fail in turn, and returns how many steps there are.
fn fail_each_step(files: &Files, commit: impl Fn(&Held) -> Result<()>) -> i64 {
    let whole = Held::from_files(files);
    let before = contents(&whole.index);
    commit(&whole).unwrap();
    let after = contents(&whole.index);
    let steps = -1 - whole.index.folder().steps_to_failure.load(Relaxed);

    let held = Held::from_files(files);
    for step in 0..steps {
        held.index.folder().steps_to_failure.store(step, Relaxed);
        let outcome = commit(&held);
        // The last step is the sync after the rename.
        let is_last = step + 1 == steps;
        assert!(matches!(outcome, Err(Error::Io { .. })), "step {step} of {steps}: {outcome:?}");
        for reader in [&held.index, &Index::open(held.index.path()).unwrap()] {
            assert_eq!(contents(reader), *if is_last { &after } else { &before }, "step {step} of {steps}");
        }
        assert!(held.files() == if is_last { whole.files() } else { files.clone() }, "step {step} of {steps}");
    }
    held.index.check().unwrap();
    assert_eq!(held.index.delete(["19"]).unwrap(), 1);
    steps
}

fn one_step(held: &Held) -> Result<()> {
    held.step(Goal::Finish).map(drop)
}

fn due(held: &Held) -> Option<Step> {
    next_step(&held.index.snapshot().unwrap(), Goal::Finish, &Scope::All)
}

#[test]
fn a_small_change_is_all_or_nothing() {
    let steps = fail_each_step(&Held::built(documents(0..20, 1)), |held| {
        let mut writer = held.index.writer(Progress::default())?;
        writer.add("new", &[1.0; DIM], None)?;
        writer.delete("3")?;
        writer.set_metadata("4", Some(&json!({"tag": "new"})))?;
        writer.rename("5", "five")?;
        writer.tune(&[&[1.0; DIM]], None)?;
        writer.commit()
    });
    assert!(steps >= 16, "{steps}");
}

#[test]
fn a_change_that_trains_is_all_or_nothing() {
    let steps = fail_each_step(&Held::built(documents(0..20, 1)), |held| held.index.add(documents(100..164, 256)));
    assert!(steps >= 20, "{steps}");
}

#[test]
fn each_step_of_upkeep_is_all_or_nothing() {
    let held = Held::standard();
    held.index.delete(["0"]).unwrap();
    for round in 0..10 {
        let mut writer = held.index.writer(Progress::default()).unwrap();
        let metadata = json!({"text": "x".repeat(2000)});
        writer.set_metadata(&(1 + round).to_string(), Some(&metadata)).unwrap();
        writer.commit().unwrap();
    }
    assert!(matches!(due(&held), Some(Step::Fold(_))));
    fail_each_step(&held.files(), one_step);

    held.drift();
    let mut kinds = Vec::new();
    while let Some(step) = due(&held) {
        if !kinds.contains(&std::mem::discriminant(&step)) {
            kinds.push(std::mem::discriminant(&step));
            fail_each_step(&held.files(), one_step);
        }
        one_step(&held).unwrap();
    }
    assert_eq!(kinds.len(), 3, "training, rewriting and calibrating");
}

#[test]
fn each_step_of_a_migration_is_all_or_nothing() {
    let held = Held::from_files(&read_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1")));
    while held.index.info().unwrap().format_version < FORMAT_VERSION {
        fail_each_step(&held.files(), one_step);
        one_step(&held).unwrap();
    }
}

#[test]
fn a_backup_that_failed_is_no_index_and_can_be_repeated() {
    let (held, scratch) = (Held::standard(), scratch_folder());
    let target = Folder::at(scratch.path()).unwrap();
    for step in 0.. {
        target.steps_to_failure.store(step, Relaxed);
        let outcome = back_up(held.index.folder(), &target, &Progress::default());
        if Index::open(scratch.path()).is_ok() {
            assert!(step >= 12, "{step}");
            break;
        }
        assert!(matches!(outcome, Err(Error::Io { .. })) && read_files(scratch.path()).is_empty(), "step {step}");
    }
    assert!(read_files(scratch.path()) == held.files());
}

#[test]
fn a_creation_that_failed_can_be_repeated() {
    let scratch = scratch_folder();
    let manifest = crate::snapshot::Snapshot::empty(IndexOptions::new(4)).manifest();
    for step in 0.. {
        let folder = Folder::make(&scratch.path().join(format!("{step}/index"))).unwrap();
        folder.steps_to_failure.store(step, Relaxed);
        if folder.create(&manifest).is_ok() {
            return assert!(step >= 6, "{step}");
        }
        let index = Index::open(folder.path()).or_else(|_| Index::create(folder.path(), IndexOptions::new(4)));
        assert!(index.unwrap().is_empty().unwrap());
    }
}
