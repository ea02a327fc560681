//! Writing, with the limits that unit tests shrink, and with upkeep stepped by hand.

mod failures;
mod model;
mod steps;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::json;
use tempfile::TempDir;

use super::draft::Draft;
use super::policy::{Goal, Scope, Step};
use super::upkeep::Upkeep;
use crate::storage::lock::{Lock, Role};
use crate::storage::name::FileRef;
use crate::{Document, Generator, Index, IndexOptions, Progress, Result};

const DIM: usize = 8;
/// The documents of [`Held::standard`], which are enough for a router.
const STANDARD: usize = 600;
const STANDARD_ROWS: usize = 28;

fn documents(numbers: Range<usize>, rows: usize) -> Vec<Document> {
    static DATA: LazyLock<Generator> = LazyLock::new(|| Generator::new(DIM, DIM, 1));
    numbers.map(|number| DATA.document(number, rows).with_metadata(json!({"n": number}))).collect()
}

fn numbers(numbers: Range<usize>) -> impl Iterator<Item = String> {
    numbers.map(|number| number.to_string())
}

fn scratch_folder() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

type Files = Vec<(PathBuf, Vec<u8>)>;

fn read_files(folder: &Path) -> Files {
    let read = |entry: fs::DirEntry| (entry.file_name().into(), fs::read(entry.path()).unwrap());
    let mut files: Files = fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap())).collect();
    files.retain(|(name, _)| !name.to_string_lossy().ends_with("lock"));
    files.sort();
    files
}

/// An index whose upkeep lock the test holds, so that nothing happens in the background.
struct Held {
    index: Index,
    lock: Lock,
    folder: TempDir,
}

impl Held {
    fn from_files(files: &Files) -> Self {
        let folder = scratch_folder();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        let index = Index::open(folder.path()).unwrap();
        Self { lock: index.folder().lock(Role::Upkeep, &Progress::default()).unwrap(), index, folder }
    }

    fn built(documents: Vec<Document>) -> Files {
        let folder = scratch_folder();
        Index::create(folder.path(), IndexOptions::new(DIM)).unwrap().add(documents).unwrap();
        read_files(folder.path())
    }

    fn standard() -> Self {
        static BUILT: LazyLock<Files> = LazyLock::new(|| Held::built(documents(0..STANDARD, STANDARD_ROWS)));
        Self::from_files(&BUILT)
    }

    /// Adds documents in commits that are too small to do their own upkeep.
    fn trickle(&self, documents: Vec<Document>) {
        documents.chunks(40).for_each(|batch| self.index.add(batch.to_vec()).unwrap());
    }

    /// Makes training due.
    fn drift(&self) {
        let mut draft = Draft::begin(&self.index.latest, Progress::default()).unwrap();
        draft.snapshot.state.upkeep.misfit_vectors = 1e9;
        draft.commit().unwrap();
    }

    fn step(&self, goal: Goal) -> Result<Option<Step>> {
        Upkeep { latest: &self.index.latest, threads: 2, progress: &Progress::default() }.step(
            &self.lock,
            goal,
            &Scope::All,
        )
    }

    fn reach(&self, goal: Goal) {
        while self.step(goal).unwrap().is_some() {}
    }

    /// Gives up the lock, once no thread is left that is about to try for it.
    fn release(self) -> (Index, TempDir) {
        self.index.wind_down();
        (self.index, self.folder)
    }

    fn files(&self) -> Files {
        read_files(self.index.path())
    }

    #[track_caller]
    fn assert_no_leftovers(&self) {
        let listed = self.index.snapshot().unwrap().manifest().files().map(FileRef::name).collect::<Vec<_>>();
        let names = self.index.folder().names().unwrap();
        let is_expected = |name: &&String| listed.contains(name) || *name == "manifest" || name.ends_with("lock");
        assert_eq!(names.iter().find(|name| !is_expected(name)), None);
    }
}
