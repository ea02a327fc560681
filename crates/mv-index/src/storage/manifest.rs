//! The one file that says which others make up the index.

use serde::{Deserialize, Serialize};

use super::segment::SegmentSummary;
use crate::{Calibration, IndexOptions};

/// What a file holds, which is also its name's extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Segment,
    Codec,
    Router,
    Queries,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] = [Self::Segment, Self::Codec, Self::Router, Self::Queries];

    pub(crate) fn file_name(self, number: u32) -> String {
        format!("{number:08}.{self:?}").to_lowercase()
    }
}

/// An immutable file. The checksum tells it from any other that ever had its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileRef {
    pub(crate) kind: Kind,
    pub(crate) number: u32,
    pub(crate) checksum: u32,
}

impl FileRef {
    pub(crate) fn name(self) -> String {
        self.kind.file_name(self.number)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentEntry {
    pub(crate) file: FileRef,
    pub(crate) summary: SegmentSummary,
    /// The deleted documents in rising order, each as its distance from the one before.
    pub(crate) deleted: Vec<u32>,
    pub(crate) deleted_vectors: usize,
}

/// What has happened since the last training and the last calibration.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Upkeep {
    pub(crate) vectors_at_training: usize,
    /// Vectors added since, each counted by how much worse the centroids and codes fit it.
    pub(crate) misfit_vectors: f64,
    /// Vectors added or deleted.
    pub(crate) vectors_since_calibration: usize,
}

/// The manifest's own values, apart from the files that it lists.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) options: IndexOptions,
    /// The highest file number given out.
    pub(crate) last_file: u32,
    pub(crate) upkeep: Upkeep,
    pub(crate) calibration: Option<Calibration>,
    /// The user's queries, which every later calibration uses.
    pub(crate) queries: Option<FileRef>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) state: State,
    pub(crate) router: Option<FileRef>,
    /// The last one encodes new documents.
    pub(crate) codecs: Vec<FileRef>,
    pub(crate) segments: Vec<SegmentEntry>,
}

impl Manifest {
    pub(crate) fn files(&self) -> impl Iterator<Item = FileRef> {
        let segments = self.segments.iter().map(|segment| segment.file);
        segments.chain(self.codecs.iter().copied()).chain(self.router).chain(self.state.queries)
    }
}
