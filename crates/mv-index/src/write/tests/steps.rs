//! What commits leave to upkeep, and what its steps cost and keep.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;
use crate::constants::sizes::SEGMENT_VECTORS;
use crate::constants::upkeep::MAX_NEGLECT;
use crate::{SearchOptions, Stage};

/// The share of a scan's best ten that default searches find.
fn recall(index: &Index) -> f32 {
    let queries = documents(90_000..90_040, 6);
    let mut found = 0;
    for Document { vectors, .. } in &queries {
        let best = index.search(vectors, &SearchOptions { exact: true, ..SearchOptions::top(10) }).unwrap();
        found +=
            index.search(vectors, &SearchOptions::top(10)).unwrap().iter().filter(|hit| best.contains(hit)).count();
    }
    found as f32 / (10 * queries.len()) as f32
}

/// Three full segments and a little more.
fn large() -> Files {
    static BUILT: LazyLock<Files> = LazyLock::new(|| Held::built(documents(0..3 * SEGMENT_VECTORS / 32 + 100, 32)));
    BUILT.clone()
}

fn bytes_in(folder: &Path) -> usize {
    let sizes = fs::read_dir(folder).unwrap().filter_map(|entry| entry.ok()?.metadata().ok());
    sizes.map(|found| found.len() as usize).sum()
}

#[test]
fn small_commits_leave_training_to_upkeep_and_recall_holds_at_each_step() {
    let held = Held::standard();
    let centroids = || held.index.info().unwrap().centroids;
    let first = centroids();
    held.trickle(documents(STANDARD..3 * STANDARD, STANDARD_ROWS));
    assert!(centroids() == first && held.index.info().unwrap().upkeep_due);
    let mut most_routers = 0;
    loop {
        most_routers = most_routers.max(held.index.snapshot().unwrap().routers.len());
        assert!(recall(&held.index) >= 0.93, "{:?}", held.index.info());
        if held.step(Goal::KeepUp).unwrap().is_none() {
            break;
        }
    }
    let snapshot = held.index.snapshot().unwrap();
    assert_eq!((most_routers, snapshot.routers.len()), (2, 1));
    assert_eq!(snapshot.state.calibration.as_ref().unwrap().documents, 3 * STANDARD);
    assert_eq!(snapshot.state.upkeep.vectors_at_training, 3 * STANDARD * STANDARD_ROWS);
}

#[test]
fn no_step_holds_the_write_lock_while_it_computes() {
    let held = Held::standard();
    held.trickle(documents(STANDARD..2 * STANDARD, 2));
    held.drift();
    let (folder, stages) = (held.index.folder().clone(), Arc::new(std::sync::Mutex::new(Vec::new())));
    let seen = stages.clone();
    let progress = Progress::new(move |stage, _, _| {
        let mut seen = seen.lock().unwrap();
        seen.push(stage);
        folder.try_lock(Role::Writer).unwrap().is_some()
    });
    let (index, _folder) = held.release();
    index.maintain(&progress).unwrap();
    let mut writer = index.writer(progress).unwrap();
    writer.tune(&[&[1.0; DIM]], None).unwrap();
    writer.compact();
    writer.commit().unwrap();
    let stages = stages.lock().unwrap();
    assert!([Stage::Training, Stage::Encoding, Stage::Calibrating].iter().all(|stage| stages.contains(stage)));
}

#[test]
fn one_large_add_leaves_nothing_due_and_nothing_to_compact() {
    let held = Held::from_files(&large());
    let info = held.index.info().unwrap();
    assert!(info.segments >= 4 && !info.upkeep_due && info.calibration.is_some(), "{info:?}");
    held.reach(Goal::Compact);
    assert!(held.files() == large());
}

#[test]
fn retraining_needs_room_for_one_more_segment() {
    let held = Held::from_files(&large());
    let largest = large().iter().map(|(_, bytes)| bytes.len()).max().unwrap();
    let (path, peak) = (held.index.path().to_owned(), Arc::new(AtomicUsize::new(0)));
    let (before, seen) = (bytes_in(&path), peak.clone());
    let progress = Progress::new(move |stage, _, _| {
        // The lock is waited for once the step's files are whole.
        seen.fetch_max(bytes_in(&path), Relaxed);
        stage != Stage::Waiting
    });
    held.drift();
    let upkeep = Upkeep { latest: &held.index.latest, threads: 2, progress: &progress };
    loop {
        let writer = held.index.writer(Progress::default()).unwrap();
        let is_due = upkeep.step(&held.lock, Goal::Finish, &Scope::All).is_err();
        drop(writer);
        if !is_due {
            break;
        }
        held.step(Goal::Finish).unwrap();
    }
    let spare = peak.load(Relaxed) - before;
    assert!((largest / 2..largest * 3 / 2).contains(&spare), "{spare} beside segments of {largest}");
}

#[test]
fn a_large_add_to_a_large_index_finishes_its_upkeep() {
    let (index, _folder) = Held::from_files(&large()).release();
    index.add(documents(10_000..12_000, 32)).unwrap();
    assert!(!index.is_maintaining() && !index.info().unwrap().upkeep_due);
    assert_eq!(index.info().unwrap().calibration.unwrap().documents, index.len().unwrap());
}

#[test]
fn upkeep_that_processes_keep_leaving_undone_is_waited_for() {
    let held = Held::standard();
    held.index.delete(numbers(0..300)).unwrap();
    let mut files = held.files();
    for number in 0..MAX_NEGLECT {
        // The files as they are when a process ends at once, with what its commit noted.
        let (index, _folder) = Held::from_files(&files).release();
        assert!(index.info().unwrap().upkeep_due);
        let mut draft = Draft::begin(&index.latest, Progress::default()).unwrap();
        assert_eq!(draft.snapshot.state.upkeep.neglected, number);
        if number + 1 < MAX_NEGLECT {
            assert!(!draft.note_neglect(&index.worker));
            draft.commit().unwrap();
            files = read_files(index.path());
        } else {
            drop(draft);
            index.delete(["300"]).unwrap();
            assert!(!index.is_maintaining() && !index.info().unwrap().upkeep_due);
        }
    }
}

#[test]
fn threads_that_find_a_new_version_share_it() {
    let held = Held::standard();
    Index::open(held.index.path()).unwrap().delete(["0"]).unwrap();
    let start = std::sync::Barrier::new(8);
    let load = || {
        start.wait();
        held.index.snapshot().unwrap()
    };
    let snapshots =
        std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(load)).map(|thread| thread.join().unwrap()));
    assert!(snapshots.iter().all(|snapshot| Arc::ptr_eq(snapshot, &snapshots[0])));
    assert_eq!(snapshots[0].documents(), STANDARD - 1);
}
