//! The calls of an [`Index`] that write.

use std::path::Path;

use serde_json::{Map, Value};

use crate::storage::backup::back_up;
use crate::storage::folder::Folder;
use crate::{Document, Index, Progress, Result, Which, Writer};

impl Index {
    /// Starts a transaction, once any other writer is done.
    ///
    /// Until it ends, every other write waits, also one from the same thread. Reads do not.
    pub fn writer(&self, progress: Progress) -> Result<Writer> {
        Writer::begin(&self.latest, &self.worker, progress)
    }

    fn write<T>(&self, change: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let mut writer = self.writer(Progress::default())?;
        let outcome = change(&mut writer)?;
        writer.commit().map(|()| outcome)
    }

    /// Adds documents, replacing any with the same ids: all or nothing, durable on return, and in bounded memory.
    pub fn add(&self, documents: impl IntoIterator<Item = Document>) -> Result<()> {
        self.write(|writer| {
            documents.into_iter().try_for_each(|new| writer.add(&new.id, &new.vectors, new.metadata.as_ref()))
        })
    }

    /// Deletes documents, all or nothing, and says how many there were. Unknown ids are ignored.
    pub fn delete(&self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<usize> {
        self.write(|writer| ids.into_iter().map(|id| writer.delete(id.as_ref()).map(usize::from)).sum())
    }

    /// [`Writer::delete_where`] as one transaction.
    pub fn delete_where(&self, which: Which) -> Result<usize> {
        self.write(|writer| writer.delete_where(which))
    }

    /// [`Writer::update`] as one transaction.
    pub fn update(&self, which: Which, changes: &Map<String, Value>) -> Result<usize> {
        self.write(|writer| writer.update(which, changes))
    }

    /// See [`Writer::compact`].
    pub fn compact(&self) -> Result<()> {
        self.write(|writer| {
            writer.compact();
            Ok(())
        })
    }

    /// See [`Writer::tune`]. [`Index::info`] then shows the recall reached.
    pub fn tune(&self, queries: &[&[f32]], target_recall: Option<f32>) -> Result<()> {
        self.write(|writer| writer.tune(queries, target_recall))
    }

    /// Does all upkeep that is due: merging, training and calibrating. Searches and writes go on meanwhile.
    ///
    /// Each step commits on its own, so an error or a cancellation keeps those that are done.
    pub fn maintain(&self, progress: &Progress) -> Result<()> {
        self.worker.maintain(progress)
    }

    /// Whether this handle is doing upkeep in the background.
    pub fn is_maintaining(&self) -> bool {
        self.worker.is_running()
    }

    /// Waits for this handle's background upkeep, which starts no further step after half a minute.
    pub fn wind_down(&self) {
        self.worker.wind_down();
    }

    /// Copies the latest version into a folder that is missing or empty, while writes go on. Every byte is checked.
    ///
    /// The copy is an index once this returns, and none before. If it is cut short, it can be repeated.
    pub fn backup(&self, path: impl AsRef<Path>, progress: &Progress) -> Result<()> {
        back_up(self.folder(), &Folder::make(path.as_ref())?, progress)
    }
}
