//! Upkeep as users meet it, and changes that touch no codes.

use std::fs::File;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use mv_index::{Filter, Index, Progress, SearchOptions};
use serde_json::json;

use crate::processes::{index_of_child, spawn, this_binary};
use crate::support::*;

/// The documents of [`neglected`].
pub const NEGLECTED: usize = 5400;

/// An index that is too large for its commits to do its upkeep, and that is due for training, merging and calibration.
pub fn neglected() -> Scratch {
    static BUILT: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
        let index = Scratch::of(DIM, &texts(0..4200, 2));
        let upkeep = File::create(index.path().join("upkeep.lock")).unwrap();
        upkeep.lock().unwrap();
        texts(4200..NEGLECTED, 12).chunks(100).for_each(|batch| index.add(batch.to_vec()).unwrap());
        assert!(index.info().unwrap().upkeep_due);
        read_files(index.path())
    });
    Scratch::from_files(&BUILT)
}

#[track_caller]
fn assert_kept_up(index: &Index) {
    let info = Index::open(index.path()).unwrap().info().unwrap();
    assert!(!info.upkeep_due && info.centroids > neglected().info().unwrap().centroids, "{info:?}");
}

#[test]
fn a_handle_that_writes_does_upkeep_by_itself() {
    let index = neglected();
    index.delete(["0"]).unwrap();
    while index.is_maintaining() {
        assert_eq!(index.top(&text_queries(1, 4)[0], 10).len(), 10);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_kept_up(&index);
}

#[test]
fn a_handle_that_is_dropped_at_once_does_it_too() {
    let index = neglected();
    Index::open(index.path()).unwrap().delete(["0"]).unwrap();
    assert_kept_up(&index);
}

#[test]
fn processes_that_exit_at_once_do_not_leave_it_undone() {
    if let Some(index) = index_of_child() {
        index.delete([index.len().unwrap().saturating_sub(1).to_string()]).unwrap();
        std::process::exit(0);
    }
    let index = neglected();
    for _ in 0..4 {
        assert!(spawn(this_binary(), index.path()).wait().unwrap().success());
    }
    assert_kept_up(&index);
}

#[test]
fn reading_does_none() {
    let index = neglected();
    let before = read_files(index.path());
    text_queries(40, 4).iter().for_each(|query| drop(index.top(query, 10)));
    assert!(!index.is_maintaining() && read_files(index.path()) == before);
    index.maintain(&Progress::default()).unwrap();
    assert_kept_up(&index);
}

#[test]
fn new_metadata_and_new_ids_keep_the_codes() {
    let ((mut index, _), query) = (standard(), &text_queries(1, 6)[0]);
    let (before, best) = (read_files(index.path()), index.top(query, 2));
    let vectors = index.get(&best[1].id).unwrap().unwrap().vectors;
    let mut writer = index.writer(Progress::default()).unwrap();
    assert!(writer.set_metadata(&best[0].id, Some(&json!({"tag": "best"}))).unwrap());
    assert!(writer.rename(&best[1].id, "second").unwrap());
    assert!(!writer.set_metadata("missing", None).unwrap() && !writer.rename("missing", "second").unwrap());
    assert_refused(writer.set_metadata("second", Some(&json!(3))), &["second", "object"]);
    writer.commit().unwrap();
    index.reopen();

    let after = read_files(index.path());
    assert!(before.iter().all(|file| after.contains(file) || file.0.ends_with("manifest")));
    let hits = index.top(query, 2);
    assert_eq!((&hits[0].metadata, hits[0].score), (&Some(json!({"tag": "best"})), best[0].score));
    assert_eq!((&*hits[1].id, &hits[1].metadata, hits[1].score), ("second", &best[1].metadata, best[1].score));
    assert_eq!(index.get("second").unwrap().unwrap().vectors, vectors);
    let filter = Filter::parse("tag = 'best' OR n IS NULL", &[]).unwrap();
    let tagged = index.search(query, &SearchOptions { filter: Some(&filter), ..SearchOptions::top(5) }).unwrap();
    assert_eq!(ids(&tagged), [&best[0].id]);
}

#[test]
fn deletions_leave_the_manifest_small() {
    let (index, _) = standard();
    let size = || index.path().join("manifest").metadata().unwrap().len();
    let before = size();
    index.delete((0..700).map(|number| (4 * number).to_string())).unwrap();
    assert!(index.info().unwrap().deleted == 700 && size() < before + 100);
}

#[test]
fn after_a_compaction_no_file_holds_deleted_or_replaced_data() {
    let index = neglected();
    let holds = |word: &str| {
        let mut files = read_files(index.path()).into_iter();
        files.any(|(_, bytes)| bytes.windows(word.len()).any(|window| window == word.as_bytes()))
    };
    let upkeep = File::create(index.path().join("upkeep.lock")).unwrap();
    upkeep.lock().unwrap();
    for note in ["SECRET one", "SECRET two", "public note"] {
        let mut writer = index.writer(Progress::default()).unwrap();
        writer.set_metadata("1", Some(&json!({"note": note}))).unwrap();
        writer.add("replaced", &axis(DIM, 0), Some(&json!({"note": note}))).unwrap();
        writer.add("SECRET id", &axis(DIM, 1), None).unwrap();
        writer.commit().unwrap();
    }
    index.delete(["SECRET id"]).unwrap();
    assert!(holds("SECRET"));
    drop(upkeep);
    index.compact().unwrap();
    assert!(!holds("SECRET") && holds("public note"));
    assert_eq!((index.info().unwrap().segments, index.info().unwrap().deleted), (1, 0));
}
