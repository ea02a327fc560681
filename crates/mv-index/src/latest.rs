//! The latest version of an index, which the threads of a handle share.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use crate::snapshot::Snapshot;
use crate::storage::folder::Folder;
use crate::storage::version::Version;
use crate::threads::PerProcess;
use crate::{Error, IndexOptions, Result};

pub(crate) struct Latest {
    pub(crate) folder: Folder,
    /// The settings that it was opened with, which callers have shaped their vectors by.
    opened: IndexOptions,
    /// A fork may come while another thread holds one of its locks, so a child has its own.
    cache: PerProcess<Cache>,
}

struct Cache {
    seen: RwLock<Option<(Arc<Snapshot>, Version)>>,
    /// Held by the one thread that loads a new version, for which the others wait.
    loading: Mutex<()>,
}

impl Latest {
    pub(crate) fn open(folder: Folder) -> Result<Self> {
        let (snapshot, listing) = folder.open_latest(|listing| Snapshot::load(&folder, listing, None))?;
        let latest = Self { folder, opened: snapshot.options().clone(), cache: PerProcess::new() };
        latest.remember(Arc::new(snapshot), listing.version);
        Ok(latest)
    }

    pub(crate) fn dim(&self) -> usize {
        self.opened.dim
    }

    fn cache(&self) -> &Cache {
        self.cache.get(|parents| {
            // Left there, its files would stay mapped for ever.
            let seen = parents.and_then(|parents| parents.seen.try_write().ok()?.take());
            Cache { seen: RwLock::new(seen), loading: Mutex::default() }
        })
    }

    fn seen_if(&self, accept: impl FnOnce(&Version) -> bool) -> Option<Arc<Snapshot>> {
        let seen = self.cache().seen.read().unwrap_or_else(PoisonError::into_inner);
        seen.as_ref().filter(|(_, version)| accept(version)).map(|(snapshot, _)| snapshot.clone())
    }

    fn remember(&self, snapshot: Arc<Snapshot>, version: Version) {
        *self.cache().seen.write().unwrap_or_else(PoisonError::into_inner) = Some((snapshot, version));
    }

    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let current = || self.seen_if(|version| version.is_current(&self.folder));
        if let Some(snapshot) = current() {
            return Ok(snapshot);
        }
        self.in_turn(|last| current().map_or_else(|| self.load(last), Ok))
    }

    /// Reads the manifest whatever its stamp says, which a network file system may have cached.
    ///
    /// `known` has files open that the last version had not, as a writer's draft does.
    pub(crate) fn reload(&self, known: Option<&Snapshot>) -> Result<Arc<Snapshot>> {
        self.in_turn(|last| self.load(known.or(last)))
    }

    /// Calls `load` with the last version seen, while no other thread loads one.
    fn in_turn<T>(&self, load: impl FnOnce(Option<&Snapshot>) -> T) -> T {
        let turn = self.cache().loading.lock().unwrap_or_else(PoisonError::into_inner);
        let last = self.seen_if(|_| true);
        let loaded = load(last.as_deref());
        // Unmapping the last version's files can take long, and searches must not wait for that.
        drop(turn);
        loaded
    }

    fn load(&self, known: Option<&Snapshot>) -> Result<Arc<Snapshot>> {
        let loaded = self.folder.open_latest(|listing| Snapshot::load(&self.folder, listing, known));
        let (snapshot, listing) = match loaded {
            Ok((snapshot, _)) if !snapshot.options().has_the_vectors_of(&self.opened) => return Err(self.replaced()),
            Err(Error::NotFound(_)) => return Err(self.replaced()),
            loaded => loaded?,
        };
        let snapshot = Arc::new(snapshot);
        self.remember(snapshot.clone(), listing.version);
        Ok(snapshot)
    }

    /// A write to a folder that has been moved away would succeed, and never be seen at the path.
    pub(crate) fn require_in_place(&self) -> Result<()> {
        if self.folder.is_in_place() { Ok(()) } else { Err(self.replaced()) }
    }

    fn replaced(&self) -> Error {
        Error::Replaced(self.folder.path().to_owned())
    }
}
