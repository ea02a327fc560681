//! Threads and processes. A child process is this binary, running one test with a folder in its environment.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mv_index::{Error, Index, Progress, SearchOptions, Stage};
use rayon::prelude::*;
use serde_json::json;

use crate::support::*;

const FOLDER: &str = "MV_TEST_CHILD_FOLDER";

pub fn index_of_child() -> Option<Index> {
    std::env::var_os(FOLDER).map(|path| Index::open(path).unwrap())
}

/// Runs the calling test again, through `command`.
pub fn spawn(mut command: Command, folder: &Path) -> Child {
    let test = std::thread::current().name().unwrap().to_owned();
    command.args([&test, "--exact", "--include-ignored", "--nocapture"]).env(FOLDER, folder);
    command.stdout(Stdio::piped()).spawn().unwrap()
}

pub fn this_binary() -> Command {
    Command::new(std::env::current_exe().unwrap())
}

/// Moves the index to its next version in one transaction: three documents carry it, each changed in another way.
pub fn advance(index: &Index) -> u64 {
    let mut writer = index.writer(Progress::default()).unwrap();
    let next = version(index) + 1;
    let (vectors, metadata) = (scaled(&axis(index.dim(), 0), 3.0), json!({"version": next}));
    writer.add("replaced", &vectors, Some(&metadata)).unwrap();
    writer.rename(&format!("moving {}", next - 1), &format!("moving {next}")).unwrap();
    for id in [&format!("moving {next}"), "updated"] {
        if !writer.set_metadata(id, Some(&metadata)).unwrap() {
            writer.add(id, &vectors, Some(&metadata)).unwrap();
        }
    }
    if next.is_multiple_of(5) && index.len().unwrap() < 1000 {
        writer.compact();
    }
    writer.commit().unwrap();
    next
}

/// The version that one search sees, which must be a whole one.
pub fn version(index: &Index) -> u64 {
    let hits = index.search(&axis(index.dim(), 0), &SearchOptions { exact: true, ..SearchOptions::top(6) }).unwrap();
    let versions: Vec<u64> = hits.iter().filter_map(|hit| hit.metadata.as_ref()?.get("version")?.as_u64()).collect();
    let version = versions.first().copied().unwrap_or(0);
    assert!(versions.is_empty() || versions == [version; 3], "{versions:?}");
    version
}

#[test]
fn readers_see_whole_versions_while_two_processes_write() {
    let write = |index: &Index| (0..60).map(|_| advance(index)).is_sorted();
    if let Some(index) = index_of_child() {
        return assert!(write(&index));
    }
    let (index, done) = (Scratch::of(DIM, &texts(0..50, 4)), AtomicBool::new(false));
    let mut child = spawn(this_binary(), index.path());
    std::thread::scope(|scope| {
        for reopens in [false, false, true, true] {
            let (index, done) = (&index, &done);
            scope.spawn(move || {
                let mut last = 0;
                while !done.load(Relaxed) {
                    let reader = if reopens { Index::open(index.path()).unwrap() } else { Index::clone(index) };
                    let seen = version(&reader);
                    assert!(seen >= std::mem::replace(&mut last, seen));
                    reader.check().unwrap();
                }
            });
        }
        let (written, status) = (scope.spawn(|| write(&index)).join(), child.wait());
        done.store(true, Relaxed);
        assert!(written.unwrap() && status.unwrap().success());
    });
    assert_eq!(version(&index), 120);
}

#[test]
fn a_second_writer_waits_and_can_give_up() {
    let index = Scratch::of(DIM, &texts(0..3, 2));
    let mut first = index.writer(Progress::default()).unwrap();
    first.delete("0").unwrap();
    let impatient = Progress::new(|stage, _, _| stage != Stage::Waiting);
    assert!(matches!(Index::open(index.path()).unwrap().writer(impatient), Err(Error::Cancelled)));
    assert!(index.contains("0").unwrap());
    first.commit().unwrap();
    assert!(!index.contains("0").unwrap());
}

#[test]
fn jobs_of_one_rayon_pool_can_all_write() {
    let (index, pool) = (Scratch::of(DIM, &[]), rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap());
    pool.install(|| texts(0..64, 2).into_par_iter().with_max_len(1).for_each(|new| index.add([new]).unwrap()));
    assert_eq!(index.len().unwrap(), 64);
}

#[test]
fn a_backup_made_of_hard_links_is_not_changed_by_compaction() {
    let ((index, _), backup, query) = (standard(), scratch_folder(), &text_queries(1, 4)[0]);
    for file in files(index.path()) {
        std::fs::hard_link(&file, backup.path().join(file.file_name().unwrap())).unwrap();
    }
    let (reader, before) = (Index::open(index.path()).unwrap(), index.top(query, 10));
    index.delete(ids(&before)).unwrap();
    index.compact().unwrap();
    assert_eq!(reader.search(query, &SearchOptions::top(10)).unwrap(), index.top(query, 10));
    let backup = Index::open(backup.path()).unwrap();
    backup.check().unwrap();
    assert_eq!(backup.search(query, &SearchOptions::top(10)).unwrap(), before);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow: builds from 1 GB of vectors"]
fn a_gigabyte_is_indexed_in_400_megabytes() {
    let data = mv_index::Generator::new(128, 32, 1);
    let corpus = || (0..20_000).map(|number| data.document(number, 100));
    if let Some(index) = index_of_child() {
        return index.add(corpus()).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let index = Index::create(folder.path(), mv_index::IndexOptions::new(128)).unwrap();
    let mut capped = Command::new("sh");
    capped.args(["-c", r#"ulimit -d 400000 && exec "$0" "$@""#]).arg(std::env::current_exe().unwrap());
    capped.env("RAYON_NUM_THREADS", "2");
    assert!(spawn(capped, folder.path()).wait().unwrap().success());
    let queries: Vec<_> = (0..50).map(|number| data.query(number, 16)).collect();
    let recall = index.measure_recall(&slices(&queries), 10, None, &Progress::default()).unwrap();
    assert_at_least(recall.recall.into(), DEFAULT_RECALL, recall);
}
