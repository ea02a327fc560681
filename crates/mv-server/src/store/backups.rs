//! Named copies of indexes, in a folder that the operator chose.

use mv_index::{Error, Index, Progress};

use super::folders::{Folders, Name};
use crate::Config;
use crate::problem::{Cause, Result};

const USUAL_FOLDER: &str = ".backups";

pub(crate) struct Backups(Folders);

impl Backups {
    pub fn new(config: &Config) -> Self {
        Self(Folders::new(&config.backups.clone().unwrap_or(config.folder.join(USUAL_FOLDER))))
    }

    pub fn make(&self, index: &Index, name: Name, progress: &Progress) -> Result<Index> {
        index.backup(self.0.path(name), progress)?;
        self.open(name)
    }

    pub fn open(&self, name: Name) -> Result<Index> {
        Index::open(self.0.path(name)).map_err(|error| match error {
            Error::NotFound(_) => Cause::UnknownBackup.because(format!("there is no backup {:?}", &*name)),
            other => other.into(),
        })
    }

    /// What `describe` says of each that is whole, by name. One is open at a time.
    pub fn all<T>(&self, describe: impl Fn(Name, &Index) -> Result<T>) -> Result<Vec<T>> {
        let described = self.0.each(|name| describe(name, &self.open(name)?))?;
        Ok(described.into_iter().filter_map(|(_, description)| description.ok()).collect())
    }

    pub fn remove(&self, name: Name) -> Result<()> {
        self.open(name)?;
        Ok(self.0.remove(name)?)
    }
}
