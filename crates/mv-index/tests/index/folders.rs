//! Folders that are moved, replaced and backed up while handles are open.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mv_index::{Document, Error, Index, IndexOptions, Progress, Stage};

use crate::processes::{advance, version};
use crate::support::*;

#[test]
#[cfg(unix)]
fn a_folder_swapped_during_a_write_leaves_both_indexes_whole() {
    let scratch = scratch_folder();
    let [live, next, old] = ["live", "next", "old"].map(|name| scratch.path().join(name));
    Index::create(&next, IndexOptions::new(DIM)).unwrap().add(texts(0..7, 2)).unwrap();
    let untouched = read_files(&next);
    let index = Index::create(&live, IndexOptions::new(DIM)).unwrap();
    index.add(texts(100..103, 2)).unwrap();
    let swapping = texts(200..200 + INDEXED, 2).into_iter().inspect(|document| {
        if document.id == "201" {
            fs::rename(&live, &old).unwrap();
            fs::rename(&next, &live).unwrap();
        }
    });
    index.add(swapping).unwrap();

    assert!(matches!(index.add(texts(0..1, 2)), Err(Error::Replaced(_))));
    assert!(read_files(&live) == untouched);
    let moved = Index::open(&old).unwrap();
    moved.check().unwrap();
    assert_eq!(moved.len().unwrap(), 3 + INDEXED);
}

#[test]
fn a_handle_refuses_another_index_in_its_place() {
    for keeps_the_folder in [false, true] {
        let stale = Scratch::of(2, &[]);
        if keeps_the_folder {
            files(stale.path()).into_iter().for_each(|file| fs::remove_file(file).unwrap());
        } else {
            fs::remove_dir_all(stale.path()).unwrap();
        }
        let fresh = Index::create(stale.path(), IndexOptions::new(4)).unwrap();
        assert_refused(stale.add([Document::new("a", vec![1.0; 4])]), &["replaced", "open it again"]);
        assert_refused(stale.len(), &["replaced"]);
        assert!(fresh.is_empty().unwrap());
    }
}

#[test]
fn a_pinned_handle_reads_one_version() {
    let index = Scratch::of(DIM, &texts(0..3, 2));
    let pinned = index.pinned().unwrap();
    index.delete(["0"]).unwrap();
    index.compact().unwrap();
    assert!(pinned.get("0").unwrap().is_some() && !index.contains("0").unwrap());
}

#[test]
fn a_backup_is_one_whole_version_while_writes_go_on() {
    let (index, done) = (Scratch::of(DIM, &texts(0..300, 4)), AtomicBool::new(false));
    advance(&index);
    let back_up_often = || {
        for _ in 0..40 {
            let (folder, before) = (scratch_folder(), version(&index));
            index.backup(folder.path().join("new/copy"), &Progress::default()).unwrap();
            let copy = Index::open(folder.path().join("new/copy")).unwrap();
            copy.check().unwrap();
            assert!((before..=version(&index)).contains(&version(&copy)) && copy.len().unwrap() == 303);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| std::iter::repeat_with(|| advance(&index)).find(|_| done.load(Relaxed)));
        let outcome = scope.spawn(back_up_often).join();
        done.store(true, Relaxed);
        outcome.unwrap();
    });
}

#[test]
fn a_backup_overwrites_nothing_and_a_cancelled_one_leaves_nothing() {
    let (index, other, folder) = (Scratch::of(DIM, &texts(0..3, 2)), Scratch::of(DIM, &[]), scratch_folder());
    let cancelling = Progress::new(|stage, done, _| stage != Stage::Copying || done == 0);
    assert!(matches!(index.backup(folder.path(), &cancelling), Err(Error::Cancelled)));
    assert!(files(folder.path()).is_empty());
    fs::write(folder.path().join("00000001.segment"), "someone's").unwrap();
    for target in [index.path(), other.path(), folder.path()] {
        let before = read_files(target);
        assert!(matches!(index.backup(target, &Progress::default()), Err(Error::AlreadyExists(_))));
        assert!(read_files(target) == before);
    }
}
