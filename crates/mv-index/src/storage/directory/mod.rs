//! An open folder. Every name is looked up in it, so renaming it cannot send a write into another.

mod access;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod system;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use access::{Access, SCRATCH};

use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Directory {
    /// Where it was when it was opened.
    path: Arc<Path>,
    handle: Arc<system::Handle>,
    /// Writing steps left before one is made to fail.
    #[cfg(test)]
    pub(crate) steps_to_failure: Arc<std::sync::atomic::AtomicI64>,
}

impl Directory {
    pub(super) fn open(path: &Path) -> Result<Self> {
        // The process may change its directory later.
        let path = std::path::absolute(path).map_err(Error::io(path))?;
        let handle = system::Handle::open(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Error::NotFound(path.clone()),
            _ => Error::io(&path)(error),
        })?;
        Ok(Self {
            path: path.into(),
            handle: Arc::new(handle),
            #[cfg(test)]
            steps_to_failure: Arc::new((-1).into()),
        })
    }

    /// Opens a folder, after making it and any above it durably.
    pub(super) fn make(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path).map_err(Error::io(path))?;
        if path.exists() && !path.is_dir() {
            return Err(Error::AlreadyExists(path));
        }
        let missing = path.ancestors().position(Path::exists).unwrap_or(0);
        fs::create_dir_all(&path).map_err(Error::io(&path))?;
        path.ancestors().skip(1).take(missing).try_for_each(|parent| Self::open(parent)?.sync())?;
        Self::open(&path)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Whether its path still leads to it.
    pub(crate) fn is_in_place(&self) -> bool {
        self.handle.is_at(&self.path)
    }

    /// Every step of writing goes through here, so that tests can make any one of them fail.
    pub(super) fn attempt<T>(&self, step: impl FnOnce() -> io::Result<T>) -> Result<T> {
        #[cfg(test)]
        if self.steps_to_failure.fetch_sub(1, std::sync::atomic::Ordering::Relaxed) == 0 {
            return Err(Error::io(&self.path)(ErrorKind::StorageFull.into()));
        }
        step().map_err(Error::io(&self.path))
    }

    pub(super) fn file(&self, name: &str, access: Access) -> io::Result<File> {
        self.handle.file(name, access)
    }

    /// A file without a name, which vanishes however the process ends.
    pub(super) fn scratch(&self) -> Result<File> {
        self.attempt(|| self.handle.scratch())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.file(name, Access::Read).is_ok()
    }

    /// Whether `name` still leads to this open file.
    pub(super) fn holds(&self, name: &str, file: &File) -> bool {
        let named = self.file(name, Access::Read).and_then(|named| named.metadata());
        named.is_ok_and(|named| file.metadata().is_ok_and(|open| system::is_same_file(&named, &open)))
    }

    pub(crate) fn names(&self) -> Result<Vec<String>> {
        self.handle.names().map_err(Error::io(&self.path))
    }

    pub(super) fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.attempt(|| self.handle.rename(from, to))
    }

    /// A file that cannot be removed is left for the next writer.
    pub(super) fn discard(&self, name: &str) {
        let _ = self.handle.remove(name);
    }

    /// Makes the names in it durable.
    pub(super) fn sync(&self) -> Result<()> {
        self.attempt(|| self.handle.sync())
    }

    pub(super) fn sync_file(&self, file: &File) -> Result<()> {
        self.attempt(|| system::sync_file(file))
    }
}
