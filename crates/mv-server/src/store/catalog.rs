//! The indexes in the served folder. Other processes may add, change and replace them meanwhile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use mv_index::Index;
use mv_index::metrics::LiveRecall;

use super::folders::{Folders, Name};
use crate::StartError;
use crate::problem::{Cause, Problem, Result};
use crate::system::lock;

/// An open index, and what is known of its searches.
pub(crate) struct Served {
    pub index: Index,
    pub live: LiveRecall,
}

impl Drop for Served {
    /// The last handle waits for its upkeep, which no request should.
    fn drop(&mut self) {
        if self.index.is_maintaining() {
            let index = self.index.clone();
            let _ = std::thread::Builder::new().name("mv-close".into()).spawn(move || index.wind_down());
        }
    }
}

pub(crate) struct Catalog {
    folders: Folders,
    open: Mutex<BTreeMap<String, Arc<Served>>>,
}

impl Catalog {
    pub fn open(folder: &Path) -> Result<Self, StartError> {
        if Index::open(folder).is_ok() {
            return Err(StartError::Refused(format!("{folder:?} is an index; serve the folder that holds it")));
        }
        std::fs::create_dir_all(folder).map_err(StartError::io(format_args!("make the folder {folder:?}")))?;
        Ok(Self { folders: Folders::new(folder), open: Mutex::default() })
    }

    /// Where an index of this name is, or would be.
    pub fn path(&self, name: Name) -> PathBuf {
        self.folders.path(name)
    }

    pub fn get(&self, name: Name) -> Result<Arc<Served>> {
        let known = lock(&self.open).get(&*name).cloned();
        match known {
            Some(served) if served.index.is_in_place() => return Ok(served),
            Some(stale) => self.forget(name, &stale),
            None => {}
        }
        let served = Arc::new(Served { index: Index::open(self.path(name))?, live: LiveRecall::default() });
        Ok(lock(&self.open).entry(name.to_string()).or_insert(served).clone())
    }

    /// Another call may have opened its successor already.
    fn forget(&self, name: Name, stale: &Arc<Served>) {
        let mut open = lock(&self.open);
        if open.get(&*name).is_some_and(|served| Arc::ptr_eq(served, stale)) {
            open.remove(&*name);
        }
    }

    /// Every subfolder that is an index, sound or not, by name.
    pub fn all(&self) -> Result<Vec<(String, Result<Arc<Served>>)>> {
        let mut all = self.folders.each(|name| self.get(name))?;
        all.retain(|(_, served)| !matches!(served, Err(Problem { error: Cause::UnknownIndex, .. })));
        Ok(all)
    }

    /// Those that are open, and still there.
    pub fn opened(&self) -> Vec<(String, Arc<Served>)> {
        let names: Vec<String> = lock(&self.open).keys().cloned().collect();
        names.iter().filter_map(|name| Some((name.clone(), self.get(Name::new(name).ok()?).ok()?))).collect()
    }

    /// Only what opens as an index is removed, so no other folder can be.
    pub fn remove(&self, name: Name) -> Result<()> {
        let served = self.get(name)?;
        self.folders.remove(name)?;
        self.forget(name, &served);
        Ok(())
    }
}
