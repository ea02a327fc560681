//! A transaction.

use std::sync::Arc;

use serde_json::Value;

use super::commit::Commit;
use super::draft::{Draft, Tuning};
use super::entry::Entry;
use super::policy::Goal;
use super::staging::{MAX_RECORD_BYTES, Staging};
use super::worker::Worker;
use crate::constants::upkeep::TUNING_QUERIES;
use crate::document::{clean, metadata_bytes};
use crate::error::require;
use crate::latest::Latest;
use crate::limits::{MAX_DOCUMENT_VECTORS, MAX_ID_BYTES};
use crate::model::Stored;
use crate::passages::item_id;
use crate::pooling::Pooled;
use crate::search::usable_queries;
use crate::snapshot::{Address, RAW};
use crate::storage::queries::QueriesData;
use crate::storage::record::{Record, pooled_bytes};
use crate::texts::text_in;
use crate::threads::in_write_pool;
use crate::{Error, Progress, Result};

/// Changes that take effect together at [`Writer::commit`], or not at all.
///
/// It holds the index's one write lock until it is committed or dropped. Any number of documents can pass through it in
/// bounded memory. A document that is refused as invalid leaves the writer as it was.
pub struct Writer {
    pub(super) draft: Draft,
    /// Dropping it may wait for upkeep, which needs the lock, so it comes after the draft.
    worker: Arc<Worker>,
    pub(super) staging: Staging,
    /// The bytes of new metadata that no patch holds yet.
    unwritten_bytes: usize,
    changed: bool,
    compacting: bool,
    tuning: Option<Tuning>,
    /// Set while the draft is half changed, and left set if that fails.
    pub(super) broken: bool,
}

/// Where a writer finds a document.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// It holds until staged documents are set aside, which reorders the parts.
    Stored(Address),
    ById(String),
}

fn check_id(id: &str) -> Result<()> {
    require!(
        id.len() <= MAX_ID_BYTES,
        "an id of {} bytes, starting {:?}, is over the limit of {MAX_ID_BYTES}",
        id.len(),
        &id[..id.floor_char_boundary(40)]
    );
    Ok(())
}

impl Writer {
    pub(crate) fn begin(latest: &Arc<Latest>, worker: &Arc<Worker>, progress: Progress) -> Result<Self> {
        latest.require_in_place()?;
        let draft = Draft::begin(latest, progress)?;
        // It may have been moved while this waited for the lock.
        latest.require_in_place()?;
        Ok(Self {
            draft,
            worker: worker.clone(),
            staging: Staging::default(),
            unwritten_bytes: 0,
            changed: false,
            compacting: false,
            tuning: None,
            broken: false,
        })
    }

    pub(super) fn require_unbroken(&self) -> Result<()> {
        require!(!self.broken, "an earlier step of this write failed; start a new one");
        Ok(())
    }

    pub(super) fn guarded<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.require_unbroken()?;
        self.broken = true;
        let outcome = change(self)?;
        self.spill()?;
        self.broken = false;
        Ok(outcome)
    }

    /// Writes out what has grown too large to hold.
    fn spill(&mut self) -> Result<()> {
        if self.staging.is_full() {
            let staged = std::mem::take(&mut self.staging).finish()?;
            // Codes that are chosen now must suit the queries and the target too.
            self.tuning.iter().try_for_each(|tuning| self.draft.tune(tuning))?;
            in_write_pool(|| self.draft.set_aside(&staged))?;
        }
        if self.unwritten_bytes > MAX_RECORD_BYTES {
            self.unwritten_bytes = 0;
            self.draft.write_patches()?;
        }
        Ok(())
    }

    fn note_change(&mut self, vectors: usize) {
        self.changed = true;
        let since = &mut self.draft.snapshot.state.upkeep.vectors_since_calibration;
        *since = since.saturating_add(vectors);
    }

    /// Adds a document, in place of any that has this id. `vectors` holds its vectors one after another.
    pub fn add(&mut self, id: &str, vectors: &[f32], metadata: Option<&Value>) -> Result<()> {
        self.add_pooled(id, &Pooled::whole(vectors), metadata)
    }

    /// [`Writer::add`] for a pooled document, which keeps the record of its rows.
    pub fn add_pooled(&mut self, id: &str, document: &Pooled, metadata: Option<&Value>) -> Result<()> {
        check_id(id)?;
        let options = self.draft.snapshot.options();
        let cleaned = clean(&document.vectors, options.dim, options.metric, MAX_DOCUMENT_VECTORS)
            .map_err(Error::in_document(id))?;
        let metadata = metadata_bytes(metadata).map_err(Error::in_document(id))?;
        require!(
            !cleaned.vectors.is_empty(),
            "document {id:?} has 0 vectors, not counting all-zero padding; it needs at least 1"
        );
        let rows = cleaned.vectors.len() / options.dim;
        self.delete(id)?;
        self.guarded(|writer| {
            writer.note_change(rows);
            let Draft { folder, snapshot, .. } = &writer.draft;
            let stored = Stored { number: RAW, codec: &snapshot.raw, codes: bytemuck::cast_slice(&cleaned.vectors) };
            let pooled = &pooled_bytes(&document.pooled_rows);
            writer.staging.push(folder, &Record { id, metadata: &metadata, gaps: cleaned.gaps, pooled }, stored, None)
        })
    }

    /// Deletes a document, and says whether there was one.
    pub fn delete(&mut self, id: &str) -> Result<bool> {
        self.guarded(|writer| {
            let Some(address) = writer.draft.snapshot.find(id)? else { return Ok(writer.staging.remove(id)) };
            writer.delete_stored(address).map(|()| true)
        })
    }

    pub(super) fn delete_stored(&mut self, address: Address) -> Result<()> {
        let snapshot = &mut self.draft.snapshot;
        let vectors = snapshot.stored(address)?.rows();
        snapshot.parts[address.part as usize].delete(address.doc, vectors);
        self.note_change(vectors);
        Ok(())
    }

    pub(super) fn locate(&self, id: &str) -> Result<Option<(Place, Record<'_>)>> {
        let stored = self.draft.snapshot.locate(id)?.map(|(address, record)| (Place::Stored(address), record));
        Ok(stored.or_else(|| self.staging.record(id).map(|record| (Place::ById(id.to_owned()), record))))
    }

    /// Replaces all of a document's metadata, and says whether there is such a document. Its codes stay the same.
    pub fn set_metadata(&mut self, id: &str, metadata: Option<&Value>) -> Result<bool> {
        let metadata = metadata_bytes(metadata).map_err(Error::in_document(id))?;
        self.guarded(|writer| {
            let Some((address, old)) = writer.draft.snapshot.locate(id)? else {
                return Ok(writer.staging.relabel(id, id, Some(&metadata)));
            };
            let new = Record { metadata: &metadata, gaps: Vec::new(), ..old };
            if text_in(old.metadata) != text_in(new.metadata) || item_id(&old) != item_id(&new) {
                // A segment's terms and its order of items are those that it was written with.
                writer.restage(address, id, Some(&metadata))?;
            } else if old.metadata != metadata {
                writer.patch(address, metadata);
            }
            Ok(true)
        })
    }

    /// The new metadata must leave the document's text and its item as they are.
    pub(super) fn patch(&mut self, address: Address, metadata: Vec<u8>) {
        self.changed = true;
        self.unwritten_bytes += metadata.len();
        self.draft.snapshot.parts[address.part as usize].unwritten.metadata.insert(address.doc, metadata);
    }

    /// Gives a document another id, in place of any document that has it, and says whether there was one to rename.
    /// It keeps its stored codes and its metadata.
    pub fn rename(&mut self, id: &str, new_id: &str) -> Result<bool> {
        check_id(new_id)?;
        let exists = self.staging.contains(id) || self.draft.snapshot.find(id)?.is_some();
        if !exists || id == new_id {
            return Ok(exists);
        }
        self.delete(new_id)?;
        self.guarded(|writer| {
            writer.changed = true;
            match writer.draft.snapshot.find(id)? {
                Some(address) => writer.restage(address, new_id, None).map(|()| true),
                None => Ok(writer.staging.relabel(id, new_id, None)),
            }
        })
    }

    /// Moves a stored document among the staged ones, with its codes, under this id and with any new metadata.
    fn restage(&mut self, address: Address, id: &str, metadata: Option<&[u8]>) -> Result<()> {
        self.changed = true;
        let Draft { folder, snapshot, .. } = &mut self.draft;
        let Entry { stored, route, .. } = Entry::verified(snapshot, address)?;
        let old = snapshot.record(address)?;
        self.staging.push(folder, &Record { id, metadata: metadata.unwrap_or(old.metadata), ..old }, stored, route)?;
        let vectors = stored.rows();
        snapshot.parts[address.part as usize].delete(address.doc, vectors);
        Ok(())
    }

    /// Has the commit go on to merge all segments, until no file holds deleted or replaced data.
    ///
    /// On all but a small index that follows the other changes, in steps that commit on their own.
    pub fn compact(&mut self) {
        self.compacting = true;
    }

    /// Makes the commit choose the default effort from these queries. The index keeps up to 1,000 of them, and uses
    /// them whenever it calibrates or chooses a code width again. `target_recall`, if given, becomes the index's.
    pub fn tune(&mut self, queries: &[&[f32]], target_recall: Option<f32>) -> Result<()> {
        let mut options = self.draft.snapshot.options().clone();
        let target_recall = target_recall.or(self.tuning.as_ref().and_then(|earlier| earlier.target_recall));
        options.target_recall = target_recall;
        options.validate()?;
        let usable = usable_queries(queries, &options)?;
        let kept = usable.iter().step_by(usable.len().div_ceil(TUNING_QUERIES)).map(|query| query.vectors.to_vec());
        self.tuning = Some(Tuning { queries: QueriesData(kept.collect()), target_recall });
        Ok(())
    }

    /// Makes the changes visible and durable. On an error the index is whole: as it was, or with all of the changes
    /// if only the last sync failed, or a compaction after it.
    pub fn commit(self) -> Result<()> {
        self.require_unbroken()?;
        let Self { worker, draft, staging, changed, compacting, tuning, .. } = self;
        let progress = draft.progress.clone();
        if changed {
            Commit { worker: &worker, tuning, compacting }.run(draft, staging.finish()?)?;
        } else {
            drop(draft);
            tuning.iter().try_for_each(|tuning| worker.in_foreground(&progress, |upkeep| upkeep.tune(tuning)))?;
        }
        if compacting {
            worker.in_foreground(&progress, |upkeep| upkeep.reach(Goal::Compact))?;
        }
        Ok(())
    }
}
