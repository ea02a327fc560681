//! Reporting on long work, and stopping it.

use std::fmt;
use std::sync::Arc;

use crate::{Error, Result};

/// A step of long work. Steps may repeat, and small changes skip most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Another writer has the index.
    Waiting,
    /// Fetching a text model, in bytes.
    Downloading,
    /// Looking for changes in a folder's files.
    Reading,
    /// Turning texts into vectors.
    Embedding,
    /// Fitting centroids and choosing codes.
    Training,
    /// Writing documents' codes.
    Encoding,
    /// Building the graph.
    Linking,
    /// Measuring recall and choosing the default effort.
    Calibrating,
    /// Writing a backup, in bytes.
    Copying,
    /// A search that takes long.
    Searching,
    /// Updating or deleting many documents.
    Changing,
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

type Callback = dyn Fn(Stage, usize, usize) -> bool + Send + Sync;

/// Follows long work. The default does nothing.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Callback>>);

impl fmt::Debug for Progress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Progress").finish_non_exhaustive()
    }
}

impl Progress {
    /// Calls `callback(stage, done, total)` often, from any thread; `total` is zero where it is unknown.
    ///
    /// If it returns false, the work stops with [`Error::Cancelled`] and the index is unchanged.
    pub fn new(callback: impl Fn(Stage, usize, usize) -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    pub(crate) fn report(&self, stage: Stage, done: usize, total: usize) -> Result<()> {
        if self.0.as_ref().is_none_or(|callback| callback(stage, done, total)) { Ok(()) } else { Err(Error::Cancelled) }
    }
}
