//! The handle that users hold.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use crate::document::given_row;
use crate::latest::Latest;
use crate::search::{Allowed, Query, Rescorer, rerank, search};
use crate::snapshot::{Address, Snapshot};
use crate::storage::folder::Folder;
use crate::storage::frame::ReadAhead;
use crate::warming::Warming;
use crate::write::Worker;
use crate::{Document, Error, Hit, IndexOptions, Info, Keywords, Match, Result, SearchOptions, in_pool, info};

/// An index in a folder. Clones share their open files, and any number of threads and processes may use one at once.
///
/// Each call sees one whole version: the latest that any process had committed when the call began.
///
/// A handle that has written does the upkeep that is due on a thread of its own. Dropping its last clone waits for
/// that, as [`Index::wind_down`] does.
#[derive(Clone)]
pub struct Index {
    pub(crate) latest: Arc<Latest>,
    pub(crate) worker: Arc<Worker>,
    warming: Arc<Warming>,
    pinned: Option<Arc<Snapshot>>,
}

impl Index {
    /// Makes an empty index in a folder that is missing or empty.
    pub fn create(path: impl AsRef<Path>, options: IndexOptions) -> Result<Self> {
        options.validate()?;
        mv_kernels::Backend::from_env().map_err(|error| Error::Invalid(format!("MV_SIMD: {error}")))?;
        let folder = Folder::make(path.as_ref())?;
        folder.create(&Snapshot::empty(options).manifest())?;
        Self::in_folder(folder)
    }

    /// Opens an index. Its files are mapped, not read, so this is quick at any size.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        mv_kernels::Backend::from_env().map_err(|error| Error::Invalid(format!("MV_SIMD: {error}")))?;
        Self::in_folder(Folder::at(path.as_ref())?)
    }

    fn in_folder(folder: Folder) -> Result<Self> {
        let latest = Arc::new(Latest::open(folder)?);
        Ok(Self { worker: Arc::new(Worker::new(latest.clone())), latest, warming: Arc::default(), pinned: None })
    }

    /// A handle whose reads all see the version that is the latest now. Its writes are like any other's.
    pub fn pinned(&self) -> Result<Self> {
        Ok(Self { pinned: Some(self.snapshot()?), ..self.clone() })
    }

    pub(crate) fn folder(&self) -> &Folder {
        &self.latest.folder
    }

    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.pinned.clone().map_or_else(|| self.latest.snapshot(), Ok)
    }

    /// Prepares for `count` searches, which should run while the result is held.
    pub(crate) fn warm<'a>(&self, snapshot: &'a Snapshot, count: usize, options: &SearchOptions) -> Vec<ReadAhead<'a>> {
        self.warming.before_searches(self.folder(), snapshot, count, options)
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder().path()
    }

    /// Whether its path still leads to this index. If it has been moved, removed or replaced, open the path again.
    pub fn is_in_place(&self) -> bool {
        self.latest.folder.is_in_place() && !matches!(self.latest.snapshot(), Err(Error::Replaced(_)))
    }

    /// The vectors' dimension.
    pub fn dim(&self) -> usize {
        self.latest.dim()
    }

    /// The settings.
    pub fn options(&self) -> Result<IndexOptions> {
        Ok(self.snapshot()?.options().clone())
    }

    /// How many documents there are.
    pub fn len(&self) -> Result<usize> {
        Ok(self.snapshot()?.documents())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// Whether a document has this id.
    pub fn contains(&self, id: &str) -> Result<bool> {
        Ok(self.snapshot()?.find(id)?.is_some())
    }

    /// Every document's id, in no particular order.
    pub fn ids(&self) -> Result<Vec<String>> {
        let snapshot = self.snapshot()?;
        let _ahead = snapshot.read_ahead();
        snapshot.addresses().map(|address| Ok(snapshot.record(address)?.id.to_owned())).collect()
    }

    /// Every document's id and metadata, in no particular order.
    pub fn ids_with_metadata(&self) -> Result<Vec<(String, Option<Value>)>> {
        let snapshot = self.snapshot()?;
        let _ahead = snapshot.read_ahead();
        let entry = |address| {
            let record = snapshot.record(address)?;
            Ok((record.id.to_owned(), snapshot.metadata(address, &record)?))
        };
        snapshot.addresses().map(entry).collect()
    }

    /// A document, with its vectors as their stored codes restore them, and without padding.
    pub fn get(&self, id: &str) -> Result<Option<Document>> {
        let snapshot = self.snapshot()?;
        snapshot.find(id)?.map(|address| snapshot.document(address)).transpose()
    }

    /// The best documents for a query, best first. `query` holds its vectors one after another.
    pub fn search(&self, query: &[f32], options: &SearchOptions) -> Result<Vec<Hit>> {
        let snapshot = self.snapshot()?;
        let _ahead = self.warm(&snapshot, 1, options);
        search(&snapshot, &Allowed::new(&snapshot, options)?, query, options)
    }

    /// [`Index::search`] for many queries, on all cores and on one version. Any weights apply to each query.
    pub fn search_batch(&self, queries: &[&[f32]], options: &SearchOptions) -> Result<Vec<Vec<Hit>>> {
        self.search_each(queries, options, |_| options.keywords)
    }

    /// `keywords_of` gives the keywords of the query at a position.
    pub(crate) fn search_each<'k>(
        &self,
        queries: &[&[f32]],
        options: &SearchOptions,
        keywords_of: impl Fn(usize) -> Option<Keywords<'k>> + Sync,
    ) -> Result<Vec<Vec<Hit>>> {
        let snapshot = self.snapshot()?;
        let _ahead = self.warm(&snapshot, queries.len(), options);
        let allowed = Allowed::new(&snapshot, options)?;
        let one = |(at, query): (usize, &&[f32])| {
            let options = &SearchOptions { keywords: keywords_of(at), ..*options };
            search(&snapshot, &allowed, query, options).map_err(|error| error.about(format_args!("query {at}")))
        };
        in_pool(|| queries.par_iter().enumerate().with_max_len(1).map(one).collect::<Vec<_>>()).into_iter().collect()
    }

    /// The documents with these ids, each once, best first. Of `options`, only the weights and gamma count.
    pub fn rerank(&self, query: &[f32], ids: &[&str], options: &SearchOptions) -> Result<Vec<Hit>> {
        let snapshot = self.snapshot()?;
        let mut addresses: Vec<Address> = ids.iter().map(|id| snapshot.must_find(id)).collect::<Result<_>>()?;
        addresses.sort_unstable();
        addresses.dedup();
        rerank(&snapshot, &addresses, query, options)
    }

    /// For each row of the query, the vector of this document that it matches best. A row of padding scores zero.
    pub fn explain(&self, query: &[f32], id: &str) -> Result<Vec<Match>> {
        let snapshot = self.snapshot()?;
        let (rows, query) = (query.len() / snapshot.options().dim, Query::new(query, None, 1, snapshot.options())?);
        let address = snapshot.must_find(id)?;
        let gaps = snapshot.record(address)?.gaps;
        let mut matches = vec![Match { position: given_row(0, &gaps), score: 0.0 }; rows];
        for (row, list) in
            Rescorer::new(&snapshot, &query).similarity_lists(&snapshot.stored(address)?).into_iter().enumerate()
        {
            let (best, score) =
                list.into_iter().enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            matches[given_row(row, &query.gaps)] = Match { position: given_row(best, &gaps), score };
        }
        Ok(matches)
    }

    /// Counts, sizes, and the measured recall.
    pub fn info(&self) -> Result<Info> {
        Ok(info::describe(self.folder(), &*self.snapshot()?))
    }

    /// Reads every file anew, and checks its checksum and the index's invariants. An error names the damaged file.
    pub fn check(&self) -> Result<()> {
        let folder = self.folder();
        folder.open_latest(|listing| info::check(folder, &Snapshot::load(folder, listing, None)?)).map(drop)
    }
}

impl std::fmt::Debug for Index {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Index").field(&self.path()).finish()
    }
}
