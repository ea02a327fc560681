//! A snapshot from a manifest and the files that it lists, and back.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Checked, ensure};
use crate::model::{Codec, Router};
use crate::part::{Part, Patch, Segment};
use crate::snapshot::{RAW, Snapshot};
use crate::storage::any_format::{read_codec, read_router};
use crate::storage::folder::{Folder, Listing};
use crate::storage::frame::Frame;
use crate::storage::manifest::{Manifest, SegmentEntry};
use crate::storage::name::FileRef;
use crate::{Calibration, IndexOptions, Result};

impl Snapshot {
    /// Opens the files of a manifest, sharing those that `known` has open.
    pub(crate) fn load(folder: &Folder, listing: &Listing, known: Option<&Self>) -> Result<Self> {
        let Listing { manifest, frame, .. } = listing;
        let mut snapshot = Self::without_files(manifest, frame.version).map_err(|problem| frame.damaged(problem))?;
        let blank = snapshot.clone();
        let options = blank.options();
        let known = known.filter(|known| known.options().has_the_vectors_of(options)).unwrap_or(&blank);

        for file in &manifest.routers {
            let read = |frame: Arc<Frame>| {
                Router::from_data(read_router(&frame)?, options).map(Arc::new).map_err(|problem| frame.damaged(problem))
            };
            snapshot.routers.push(shared(folder, *file, &known.routers, read)?);
        }
        for file in &manifest.codecs {
            let read = |frame: Arc<Frame>| {
                Codec::from_data(read_codec(&frame)?, options).map(Arc::new).map_err(|problem| frame.damaged(problem))
            };
            snapshot.codecs.push(shared(folder, *file, &known.codecs, read)?);
        }
        snapshot.queries =
            manifest.queries.map(|file| shared(folder, file, known.queries.as_slice(), Ok)).transpose()?;
        for entry in &manifest.segments {
            let known = known.parts.iter().find(|part| part.segment.file == entry.file);
            snapshot.parts.push(Part::load(folder, entry, known)?);
        }
        snapshot.check_references().map_err(|problem| frame.damaged(problem))?;
        Ok(snapshot)
    }

    fn without_files(manifest: &Manifest, format: u32) -> Checked<Self> {
        let mut numbers = HashSet::from([RAW]);
        ensure(manifest.files().all(|file| numbers.insert(file.number)), "it gives one number to two files")?;
        let mut snapshot = Self::empty(IndexOptions::from_data(&manifest.options)?);
        let state = &mut snapshot.state;
        state.commits = manifest.commits;
        state.last_file = manifest.last_file;
        state.upkeep = manifest.upkeep;
        state.calibration = manifest.calibration.as_ref().map(Calibration::from_data).transpose()?;
        state.current_codec = manifest.current_codec;
        state.format = format;
        Ok(snapshot)
    }

    fn check_references(&self) -> Checked<()> {
        let is_readable = self.parts.iter().all(|part| self.can_read(&part.segment.summary));
        let has_its_codec = self.state.current_codec.is_none() || self.codec().is_some();
        ensure(is_readable && has_its_codec, "it names a router or a codec that it does not list")?;
        let is_counted = self.parts.iter().all(|part| (1..=part.vectors).contains(&part.documents));
        ensure(is_counted && (self.routers.is_empty() || !self.parts.is_empty()), "its counts do not add up")
    }

    pub(crate) fn manifest(&self) -> Manifest {
        Manifest {
            options: self.options().to_data(),
            commits: self.state.commits,
            last_file: self.state.last_file,
            upkeep: self.state.upkeep,
            calibration: self.state.calibration.as_ref().map(Calibration::to_data),
            queries: self.queries.as_ref().map(|(file, _)| *file),
            routers: self.routers.iter().map(|(file, _)| *file).collect(),
            codecs: self.codecs.iter().map(|(file, _)| *file).collect(),
            current_codec: self.state.current_codec,
            segments: self.parts.iter().map(Part::entry).collect(),
        }
    }
}

/// What `known` has of a file, or else what `read` makes of it.
fn shared<T>(
    folder: &Folder,
    file: FileRef,
    known: &[(FileRef, Arc<T>)],
    read: impl FnOnce(Arc<Frame>) -> Result<Arc<T>>,
) -> Result<(FileRef, Arc<T>)> {
    match known.iter().find(|(other, _)| *other == file) {
        Some(known) => Ok(known.clone()),
        None => Ok((file, read(Arc::new(folder.open(file)?))?)),
    }
}

impl Part {
    /// `known` is the same segment in another version.
    fn load(folder: &Folder, entry: &SegmentEntry, known: Option<&Self>) -> Result<Self> {
        let mut part = Self::whole(match known {
            Some(known) => known.segment.clone(),
            None => Segment::open(folder, entry.file, entry.summary.clone())?,
        });
        if let Some(known) = known.filter(|known| known.unwritten.is_empty() && known.patch_files() == entry.patches)
            && entry.listed_deletions.is_empty()
        {
            return Ok(known.clone());
        }
        for file in &entry.patches {
            let patch = known.and_then(|known| known.patches.iter().find(|patch| patch.file == *file).cloned());
            let patch = patch.map_or_else(|| Patch::open(folder, *file, &part.segment), Ok)?;
            part.hide(patch.contents.deleted());
            part.patches.push(patch);
        }
        for doc in entry.listed_deletions.iter().filter(|doc| **doc < entry.summary.documents) {
            part.delete(*doc, 0);
        }
        part.vectors = part.vectors.saturating_sub(entry.deleted_vectors);
        Ok(part)
    }

    pub(crate) fn patch_files(&self) -> Vec<FileRef> {
        self.patches.iter().map(|patch| patch.file).collect()
    }

    fn entry(&self) -> SegmentEntry {
        SegmentEntry {
            file: self.segment.file,
            summary: self.segment.summary.clone(),
            patches: self.patch_files(),
            deleted_vectors: self.segment.summary.vectors() - self.vectors,
            listed_deletions: Vec::new(),
        }
    }
}
