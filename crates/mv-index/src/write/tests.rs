//! A failure at each step of writing, as a full disk would cause.

use std::collections::BTreeSet;
use std::fs;
use std::sync::atomic::Ordering::Relaxed;

use crate::storage::folder::Folder;
use crate::storage::name::FileRef;
use crate::{Error, Generator, Index, IndexOptions, Progress, Result};

fn ids(index: &Index) -> BTreeSet<String> {
    index.ids().unwrap().into_iter().collect()
}

fn assert_no_leftovers(index: &Index) {
    let listed = index.folder().read_manifest().unwrap().manifest.files().map(FileRef::name).collect::<Vec<_>>();
    for entry in fs::read_dir(index.path()).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(listed.contains(&name) || name == "manifest" || name.ends_with("lock"), "{name} is left over");
    }
}

/// Makes each step of `change` fail in turn, on an index of 20 documents, and returns how many steps there are.
fn fail_each_step(change: impl Fn(&Index) -> Result<()>) -> i64 {
    let start = || {
        let scratch = tempfile::tempdir().unwrap();
        let index = Index::create(scratch.path(), IndexOptions::new(4)).unwrap();
        let data = Generator::new(4, 4, 1);
        index.add((0..20).map(|number| data.document(number, 1))).unwrap();
        (scratch, index)
    };
    let (_scratch, whole) = start();
    let before = ids(&whole);
    change(&whole).unwrap();
    let (after, steps) = (ids(&whole), {
        let (_scratch, untouched) = start();
        untouched.folder().steps_to_failure.load(Relaxed) - whole.folder().steps_to_failure.load(Relaxed)
    });
    let (_scratch, index) = start();
    for step in 0..steps {
        index.folder().steps_to_failure.store(step, Relaxed);
        let outcome = change(&index);
        assert!(matches!(outcome, Err(Error::Io { .. })), "step {step} of {steps}: {outcome:?}");
        // The last step is the sync after the rename.
        let expected = if step + 1 == steps { &after } else { &before };
        for reader in [&index, &Index::open(index.path()).unwrap()] {
            assert_eq!(ids(reader), *expected, "step {step} of {steps}");
            reader.check().unwrap();
        }
        assert_no_leftovers(&index);
    }
    assert_eq!(index.delete(["19"]).unwrap(), 1);
    steps
}

#[test]
fn a_small_change_is_all_or_nothing() {
    let steps = fail_each_step(|index| {
        let mut writer = index.writer(Progress::default())?;
        writer.add("new", &[1.0; 4], None)?;
        writer.delete("3")?;
        writer.tune(&[&[1.0; 4]], None)?;
        writer.compact();
        writer.commit()
    });
    assert!(steps >= 12, "{steps}");
}

#[test]
fn a_change_that_trains_is_all_or_nothing() {
    let data = Generator::new(4, 4, 2);
    let steps = fail_each_step(|index| {
        let mut writer = index.writer(Progress::default())?;
        (100..164).try_for_each(|number| writer.add(&number.to_string(), &data.query(number, 256), None))?;
        writer.tune(&[&[1.0; 4]], None)?;
        writer.commit()
    });
    assert!(steps >= 20, "{steps}");
}

#[test]
fn a_creation_that_failed_can_be_repeated() {
    let scratch = tempfile::tempdir().unwrap();
    let model = Index::create(scratch.path().join("model"), IndexOptions::new(4)).unwrap();
    let manifest = model.folder().read_manifest().unwrap().manifest;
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
