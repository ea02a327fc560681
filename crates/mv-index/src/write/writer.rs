//! A transaction.

use serde_json::Value;

use super::draft::Draft;
use super::staging::Staging;
use crate::document::{clean, metadata_bytes};
use crate::error::require;
use crate::limits::{MAX_DOCUMENT_VECTORS, MAX_ID_BYTES};
use crate::storage::folder::Lock;
use crate::storage::manifest::Kind;
use crate::storage::record::Record;
use crate::threads::in_write_pool;
use crate::{Error, Index, Progress, Result};

/// Adds and deletes that take effect together at [`Writer::commit`], or not at all.
///
/// It holds the index's one write lock until it is committed or dropped. Any number of documents can pass through it in
/// bounded memory. A document that is refused as invalid leaves the writer as it was.
pub struct Writer {
    index: Index,
    draft: Draft,
    staging: Staging,
    changed: bool,
    compacting: bool,
    tuning: bool,
    /// Set while the draft is half changed, and left set if that fails.
    broken: bool,
    committed: bool,
    _lock: Lock,
}

impl Writer {
    pub(crate) fn begin(index: &Index, progress: Progress) -> Result<Self> {
        let folder = index.folder().clone();
        let lock = folder.lock(&progress)?;
        let snapshot = (*index.reload()?).clone();
        // What a killed writer left may be the very space that this one needs.
        folder.sweep_unfinished(&snapshot.manifest());
        Ok(Self {
            index: index.clone(),
            draft: Draft { folder, snapshot, progress },
            staging: Staging::default(),
            changed: false,
            compacting: false,
            tuning: false,
            broken: false,
            committed: false,
            _lock: lock,
        })
    }

    fn guarded<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        require!(!self.broken, "an earlier step of this write failed; start a new one");
        self.broken = true;
        let outcome = change(self)?;
        self.broken = false;
        Ok(outcome)
    }

    /// Adds a document, in place of any that has this id. `vectors` holds its vectors one after another.
    pub fn add(&mut self, id: &str, vectors: &[f32], metadata: Option<&Value>) -> Result<()> {
        require!(
            id.len() <= MAX_ID_BYTES,
            "an id of {} bytes, starting {:?}, is over the limit of {MAX_ID_BYTES}",
            id.len(),
            &id[..id.floor_char_boundary(40)]
        );
        let options = self.draft.snapshot.options();
        let about_id = |error: Error| error.about(format_args!("document {id:?}"));
        let cleaned = clean(vectors, options.dim, options.metric, MAX_DOCUMENT_VECTORS).map_err(about_id)?;
        let metadata = metadata_bytes(metadata).map_err(about_id)?;
        require!(
            !cleaned.vectors.is_empty(),
            "document {id:?} has 0 vectors, not counting all-zero padding; it needs at least 1"
        );
        let rows = cleaned.vectors.len() / options.dim;
        self.delete(id)?;
        self.guarded(|writer| {
            writer.note_change(rows);
            writer.staging.push(
                &writer.draft.folder,
                &Record { id, metadata: &metadata, gaps: cleaned.gaps },
                &cleaned.vectors,
            )?;
            if writer.staging.is_full() {
                let staged = std::mem::take(&mut writer.staging).finish()?;
                under_lock(|| writer.draft.set_aside(&staged))?;
            }
            Ok(())
        })
    }

    fn note_change(&mut self, vectors: usize) {
        self.changed = true;
        self.draft.snapshot.state.upkeep.vectors_since_calibration += vectors;
    }

    /// Deletes a document, and says whether there was one.
    pub fn delete(&mut self, id: &str) -> Result<bool> {
        self.guarded(|writer| {
            let snapshot = &mut writer.draft.snapshot;
            let Some(address) = snapshot.find(id)? else { return Ok(writer.staging.remove(id)) };
            let vectors = snapshot.stored(address)?.rows();
            snapshot.parts[address.part as usize].delete(address.doc, vectors);
            writer.note_change(vectors);
            Ok(true)
        })
    }

    /// Makes the commit merge all segments, which frees deleted documents' space and builds the graph anew.
    pub fn compact(&mut self) {
        (self.compacting, self.changed) = (true, true);
    }

    /// Makes the commit choose the default effort from these queries. The index keeps up to 1,000 of them, and uses
    /// them whenever it calibrates or chooses a code width again. `target_recall`, if given, becomes the index's.
    pub fn tune(&mut self, queries: &[&[f32]], target_recall: Option<f32>) -> Result<()> {
        let mut options = self.draft.snapshot.options().clone();
        options.target_recall = target_recall.or(options.target_recall);
        options.validate()?;
        let usable = crate::index::usable_queries(queries, &options)?;
        let kept: Vec<&[f32]> =
            usable.iter().step_by(usable.len().div_ceil(1000)).map(|query| &*query.vectors).collect();
        self.guarded(|writer| {
            let file = writer.draft.write_value(Kind::Queries, &kept)?;
            let state = &mut writer.draft.snapshot.state;
            (state.options, state.queries, writer.tuning, writer.changed) = (options, Some(file), true, true);
            Ok(())
        })
    }

    /// Makes the changes visible and durable. On an error the index is whole: as it was, or, if only the last sync
    /// failed, with all of the changes.
    pub fn commit(mut self) -> Result<()> {
        self.guarded(|writer| {
            if !writer.changed {
                return Ok(());
            }
            let staged = std::mem::take(&mut writer.staging).finish()?;
            let Self { draft, compacting, tuning, .. } = writer;
            under_lock(|| draft.finish(&staged, *compacting, *tuning))?;
            draft.folder.commit(&draft.snapshot.manifest())?;
            writer.committed = true;
            writer.index.adopt(&draft.snapshot);
            Ok(())
        })
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !self.committed
            && let Ok((manifest, _)) = self.draft.folder.read_manifest()
        {
            self.draft.folder.sweep_unfinished(&manifest);
        }
    }
}

/// Runs parallel work while the write lock is held.
///
/// A worker of the caller's pool takes other jobs while it waits, and one of those could wait for this very lock. So
/// the work gets a pool of its own, of the same size, and the caller waits without taking jobs.
fn under_lock<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if rayon::current_thread_index().is_none() {
        return in_write_pool(work);
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
    let pool = pool.expect("the system refused to start worker threads");
    std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
