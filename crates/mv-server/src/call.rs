//! What a route has to work with.

use std::sync::{Arc, Weak};
use std::time::Instant;

use mv_index::{Index, Progress, Writer};

use crate::problem::{Problem, Result};
use crate::store::{Backups, Catalog, Models, Name, Served};
use crate::watch::{Auditor, Log, Metrics};

/// All that outlives a request.
pub(crate) struct State {
    pub catalog: Catalog,
    pub backups: Backups,
    pub models: Models,
    pub auditor: Option<Auditor>,
    pub metrics: Metrics,
    pub log: Log,
    pub openapi: serde_json::Value,
}

/// The parts of a path that its route leaves open, decoded.
#[derive(Clone, Default)]
pub(crate) struct PathParts {
    /// Of an index or a backup.
    pub name: String,
    pub id: String,
}

/// How long a call is wanted.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub deadline: Instant,
    /// For a call that is of no use once its caller has left, which drops this.
    pub caller: Option<Weak<()>>,
}

impl Wanted {
    fn is_still(&self) -> bool {
        self.caller.as_ref().is_none_or(|caller| caller.strong_count() > 0) && Instant::now() < self.deadline
    }
}

pub(crate) struct Call {
    pub state: Arc<State>,
    pub path: PathParts,
    /// Stops the library's long work once the call is no longer wanted.
    pub progress: Progress,
    wanted: Wanted,
}

impl Call {
    pub fn new(state: Arc<State>, path: PathParts, wanted: Wanted) -> Self {
        let watched = wanted.clone();
        Self { state, path, progress: Progress::new(move |_, _, _| watched.is_still()), wanted }
    }

    /// The same for a route's own loops.
    pub fn go_on(&self) -> Result<()> {
        if self.wanted.is_still() { Ok(()) } else { Err(Problem::timed_out()) }
    }

    pub fn name(&self) -> Result<Name<'_>> {
        Name::new(&self.path.name)
    }

    /// The index that the path names.
    pub fn served(&self) -> Result<Arc<Served>> {
        self.state.catalog.get(self.name()?)
    }

    /// Runs `change` in a transaction on that index, and returns once that is on disk.
    pub fn write<T>(&self, change: impl FnOnce(&Index, &mut Writer) -> Result<T>) -> Result<T> {
        let served = self.served()?;
        let mut writer = served.index.writer(self.progress.clone())?;
        let outcome = change(&served.index, &mut writer)?;
        writer.commit()?;
        Ok(outcome)
    }
}
