//! The next version of an index, while it is being made under the write lock.

use std::sync::Arc;

use super::patches::write_edits;
use crate::latest::Latest;
use crate::model::Codec;
use crate::snapshot::Snapshot;
use crate::storage::folder::Folder;
use crate::storage::lock::{Lock, Role};
use crate::storage::manifest::Upkeep;
use crate::storage::name::Kind;
use crate::storage::queries::QueriesData;
use crate::{FORMAT_VERSION, Progress, Result};

/// What `tune` was given.
pub(crate) struct Tuning {
    pub(crate) queries: QueriesData,
    pub(crate) target_recall: Option<f32>,
}

pub(crate) struct Draft {
    latest: Arc<Latest>,
    pub(crate) folder: Folder,
    /// The version that it started from.
    pub(crate) base: Arc<Snapshot>,
    pub(crate) snapshot: Snapshot,
    pub(crate) progress: Progress,
    is_committed: bool,
    _lock: Lock,
}

impl Draft {
    /// Waits for any other writer.
    pub(crate) fn begin(latest: &Arc<Latest>, progress: Progress) -> Result<Self> {
        let folder = latest.folder.clone();
        let lock = folder.lock(Role::Writer, &progress)?;
        let base = latest.reload(None)?;
        let snapshot = Snapshot::clone(&base);
        let draft = Self { latest: latest.clone(), folder, base, snapshot, progress, is_committed: false, _lock: lock };
        // What a killed writer left may be the very space that this one needs.
        draft.sweep();
        Ok(draft)
    }

    /// Removes the files that neither it nor the committed version needs.
    pub(crate) fn sweep(&self) {
        self.folder.sweep(self.base.manifest().files().chain(self.snapshot.manifest().files()));
    }

    /// Writes anew the small files of an earlier format. Upkeep rewrites the segments, one step for each.
    pub(crate) fn upgrade_format(&mut self) -> Result<()> {
        if self.snapshot.state.format == FORMAT_VERSION {
            return Ok(());
        }
        let queries = QueriesData(self.snapshot.tuning_queries()?);
        let Self { folder, snapshot, .. } = self;
        for (file, router) in &mut snapshot.routers {
            *file = folder.revise(*file, |out| router.to_data().write(out))?;
        }
        for (file, codec) in &mut snapshot.codecs {
            *file = folder.revise(*file, |out| codec.to_data().write(out))?;
        }
        if let Some((file, frame)) = &mut snapshot.queries {
            *file = folder.revise(*file, |out| queries.write(out))?;
            *frame = Arc::new(folder.open(*file)?);
        }
        snapshot.state.format = FORMAT_VERSION;
        Ok(())
    }

    /// Stores a codec for entries to name, and returns its number. It stays for as long as a segment uses it.
    pub(crate) fn add_codec(&mut self, codec: Codec) -> Result<u32> {
        let last_file = &mut self.snapshot.state.last_file;
        let file = self.folder.write(Kind::Codec, last_file, |out| codec.to_data().write(out))?;
        self.snapshot.codecs.push((file, Arc::new(codec)));
        Ok(file.number)
    }

    /// Stores the queries and the target, and makes calibration due.
    pub(crate) fn tune(&mut self, tuning: &Tuning) -> Result<()> {
        let state = &mut self.snapshot.state;
        let file = self.folder.write(Kind::Queries, &mut state.last_file, |out| tuning.queries.write(out))?;
        state.options.target_recall = tuning.target_recall.or(state.options.target_recall);
        state.upkeep.calibrated_router = None;
        self.snapshot.queries = Some((file, Arc::new(self.folder.open(file)?)));
        Ok(())
    }

    pub(crate) fn write_patches(&mut self) -> Result<()> {
        let Snapshot { parts, state, .. } = &mut self.snapshot;
        parts.iter_mut().try_for_each(|part| write_edits(part, &self.folder, &mut state.last_file))
    }

    pub(crate) fn drop_empty_parts(&mut self) {
        self.snapshot.parts.retain(|part| part.documents > 0);
    }

    /// Keeps the routers and codecs that are current, or that a segment uses. An empty index forgets them all.
    fn drop_unused_models(&mut self) {
        let newest = self.snapshot.router_number();
        let wider: Vec<u32> = self.snapshot.wider_codecs().map(|(number, _)| number).collect();
        let Snapshot { state, routers, codecs, parts, .. } = &mut self.snapshot;
        if parts.is_empty() {
            routers.clear();
            state.current_codec = None;
            state.calibration = None;
            state.upkeep = Upkeep::default();
        }
        let summaries = || parts.iter().map(|part| &part.segment.summary);
        let used_routers: Vec<u32> = summaries().filter_map(|summary| summary.router).chain(newest).collect();
        let used_codecs = summaries().flat_map(|summary| &summary.codecs).map(|(number, _)| *number);
        let offered = state.current_codec.map(|current| [vec![current], wider].concat()).unwrap_or_default();
        let used_codecs: Vec<u32> = used_codecs.chain(offered).collect();
        routers.retain(|(file, _)| used_routers.contains(&file.number));
        codecs.retain(|(file, _)| used_codecs.contains(&file.number));
    }

    /// Makes it the index's latest version, durably, and gives up the lock.
    pub(crate) fn commit(mut self) -> Result<()> {
        self.drop_empty_parts();
        self.drop_unused_models();
        self.upgrade_format()?;
        self.write_patches()?;
        self.snapshot.state.commits = self.base.state.commits.wrapping_add(1);
        self.folder.commit(&self.snapshot.manifest())?;
        self.is_committed = true;
        // The handle takes over the open files. If that fails, its next call opens them itself.
        let _ = self.latest.reload(Some(&self.snapshot));
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // A commit that failed may still have replaced the manifest.
        if !self.is_committed
            && let Ok(listing) = self.folder.read_manifest()
        {
            self.folder.sweep(listing.manifest.files());
        }
    }
}
