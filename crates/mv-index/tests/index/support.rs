//! Data, scratch indexes and assertions.

use std::fmt::Debug;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use mv_index::{Document, Filter, Generator, Hit, Index, IndexOptions, Metric, SearchOptions};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::oracle::Oracle;

pub const DIM: usize = 16;
pub const METRICS: [Metric; 3] = [Metric::Dot, Metric::Cosine, Metric::L2];
/// An index of this many documents is no longer raw, however short they are.
pub const INDEXED: usize = 2048;
/// The default recall of 0.95, less what a few dozen queries vary by.
pub const DEFAULT_RECALL: f64 = 0.92;

static TEXT: LazyLock<Generator> = LazyLock::new(|| Generator::new(DIM, DIM, 1));

/// A folder in memory where there is one, since syncing a disk would take most of the tests' time.
pub fn scratch_folder() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> = paths.filter(|path| !path.to_str().unwrap().ends_with("lock")).collect();
    paths.sort();
    paths
}

/// An index that is removed when it is dropped.
pub struct Scratch {
    index: Index,
    folder: TempDir,
}

impl Deref for Scratch {
    type Target = Index;

    fn deref(&self) -> &Index {
        &self.index
    }
}

impl Scratch {
    pub fn new(options: IndexOptions, documents: &[Document]) -> Self {
        let folder = scratch_folder();
        let index = Index::create(folder.path(), options).unwrap();
        index.add(documents.to_vec()).unwrap();
        Self { index, folder }
    }

    pub fn of(dim: usize, documents: &[Document]) -> Self {
        Self::new(IndexOptions::new(dim), documents)
    }

    pub fn copy_of(path: &Path) -> Self {
        Self::from_files(&read_files(path))
    }

    pub fn from_files(files: &[(PathBuf, Vec<u8>)]) -> Self {
        let folder = scratch_folder();
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
        Self { index: Index::open(folder.path()).unwrap(), folder }
    }

    pub fn reopen(&mut self) {
        self.index = Index::open(self.folder.path()).unwrap();
    }

    pub fn is_indexed(&self) -> bool {
        self.info().unwrap().calibration.is_some()
    }

    pub fn top(&self, query: &[f32], k: usize) -> Vec<Hit> {
        self.search(query, &SearchOptions::top(k)).unwrap()
    }

    /// Recall at 10 with the default settings.
    #[track_caller]
    pub fn recall(&self, documents: &[Document], queries: &[Vec<f32>]) -> f64 {
        let oracle = Oracle { dim: self.dim(), metric: self.options().unwrap().metric };
        oracle.recall(self, documents, queries, &SearchOptions::top(10))
    }
}

/// A copy of an index of [`texts`]`(0..3000, 6)`, which is built once, and those documents.
pub fn standard() -> (Scratch, Vec<Document>) {
    // A static is never dropped, so it holds the files' bytes and no folder.
    static BUILT: LazyLock<Vec<(PathBuf, Vec<u8>)>> =
        LazyLock::new(|| read_files(Scratch::of(DIM, &texts(0..3000, 6)).path()));
    (Scratch::from_files(&BUILT), texts(0..3000, 6))
}

pub fn read_files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    files(folder).iter().map(|file| (file.file_name().unwrap().into(), std::fs::read(file).unwrap())).collect()
}

pub fn options(dim: usize, change: impl FnOnce(&mut IndexOptions)) -> IndexOptions {
    let mut options = IndexOptions::new(dim);
    change(&mut options);
    options
}

/// Text-like documents, with their number as the id and in the field `n`.
pub fn texts(numbers: Range<usize>, vectors: usize) -> Vec<Document> {
    numbers.map(|number| TEXT.document(number, vectors).with_metadata(json!({"n": number}))).collect()
}

pub fn text_queries(count: usize, vectors: usize) -> Vec<Vec<f32>> {
    (0..count).map(|number| TEXT.query(number, vectors)).collect()
}

pub fn filter(text: &str) -> Filter {
    Filter::parse(text, &[]).unwrap()
}

pub fn fields(object: Value) -> Map<String, Value> {
    serde_json::from_value(object).unwrap()
}

pub fn gaussian(count: usize, seed: usize) -> Vec<f32> {
    ChaCha8Rng::seed_from_u64(seed as u64).sample_iter(rand_distr::StandardNormal).take(count).collect()
}

pub fn numbered(numbers: Range<usize>, vectors: impl Fn(usize) -> Vec<f32>) -> Vec<Document> {
    numbers.map(|number| Document::new(number.to_string(), vectors(number))).collect()
}

pub fn axis(dim: usize, at: usize) -> Vec<f32> {
    (0..dim).map(|other| f32::from(other == at)).collect()
}

pub fn scaled(vectors: &[f32], factor: f32) -> Vec<f32> {
    vectors.iter().map(|x| x * factor).collect()
}

pub fn slices(queries: &[Vec<f32>]) -> Vec<&[f32]> {
    queries.iter().map(Vec::as_slice).collect()
}

pub fn ids(hits: &[Hit]) -> Vec<&str> {
    hits.iter().map(|hit| hit.id.as_str()).collect()
}

#[track_caller]
pub fn assert_near(found: f32, expected: f64, slack: f64) {
    assert!((f64::from(found) - expected).abs() <= slack, "{found} for {expected}");
}

#[track_caller]
pub fn assert_at_least(found: f64, least: f64, case: impl Debug) {
    assert!(found >= least, "{case:?}: {found} is below {least}");
}

/// Asserts that an index that came to hold `documents` by changes finds within 2 points of one built from them at once.
#[track_caller]
pub fn assert_like_a_fresh_build(index: &Scratch, documents: &[Document], queries: &[Vec<f32>], case: impl Debug) {
    let fresh = Scratch::of(index.dim(), documents).recall(documents, queries);
    assert_at_least(index.recall(documents, queries), fresh - 0.02, case);
}

#[track_caller]
pub fn assert_refused(outcome: mv_index::Result<impl Debug>, causes: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(causes.iter().all(|cause| message.contains(cause)), "{message}");
}
