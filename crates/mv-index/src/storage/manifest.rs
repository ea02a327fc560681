//! The manifest: an index's settings, and the files that make up one version of it.
//!
//! Fields are stored by name. A new one needs `#[serde(default)]`, and no new format unless old readers must heed it.

use serde::{Deserialize, Serialize};

use super::frame::{Frame, FrameWriter};
use super::name::FileRef;
use crate::Result;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) options: OptionsData,
    /// How many commits have led to this version.
    #[serde(default)]
    pub(crate) commits: u64,
    /// The highest file number given out.
    pub(crate) last_file: u32,
    pub(crate) upkeep: Upkeep,
    pub(crate) calibration: Option<CalibrationData>,
    /// The user's queries, which every later calibration uses.
    pub(crate) queries: Option<FileRef>,
    /// Oldest first. The last routes new documents.
    pub(crate) routers: Vec<FileRef>,
    pub(crate) codecs: Vec<FileRef>,
    /// The number of the codec that encodes new documents.
    pub(crate) current_codec: Option<u32>,
    pub(crate) segments: Vec<SegmentEntry>,
}

/// The settings. Choices are stored by the names that users give them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OptionsData {
    pub(crate) dim: usize,
    pub(crate) metric: String,
    pub(crate) mode: String,
    pub(crate) preset: String,
    pub(crate) encoder: Option<String>,
    pub(crate) target_recall: Option<f32>,
    pub(crate) seed: u64,
    pub(crate) insertion_order: String,
    pub(crate) accelerated_edges: bool,
    pub(crate) model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) model_identity: Option<String>,
}

/// What has happened since the last training and the last calibration.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Upkeep {
    pub(crate) vectors_at_training: usize,
    /// The segments up to this number are those that the last training saw.
    pub(crate) trained_through: u32,
    /// Vectors added since, each counted by how much worse the centroids and codes fit it.
    pub(crate) misfit_vectors: f64,
    /// The number of the newest router at the last calibration.
    pub(crate) calibrated_router: Option<u32>,
    /// Vectors added or deleted.
    pub(crate) vectors_since_calibration: usize,
    /// Commits in a row that found upkeep due, and nobody at it.
    pub(crate) neglected: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CalibrationData {
    pub(crate) points: Vec<RecallData>,
    pub(crate) source: String,
    pub(crate) documents: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RecallData {
    pub(crate) k: usize,
    pub(crate) ef: Option<usize>,
    pub(crate) recall: f32,
    pub(crate) interval: (f32, f32),
    pub(crate) queries: usize,
    pub(crate) reference: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentEntry {
    pub(crate) file: FileRef,
    pub(crate) summary: SegmentSummary,
    /// Oldest first.
    pub(crate) patches: Vec<FileRef>,
    pub(crate) deleted_vectors: usize,
    /// The deleted documents that a manifest of format 1 lists itself.
    #[serde(skip)]
    pub(crate) listed_deletions: Vec<u32>,
}

/// What a segment held when it was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentSummary {
    pub(crate) documents: u32,
    /// The codecs in use, each with its count of vectors.
    pub(crate) codecs: Vec<(u32, usize)>,
    /// The number of the router that made the routes, if there are any.
    pub(crate) router: Option<u32>,
}

impl SegmentSummary {
    pub(crate) fn vectors(&self) -> usize {
        self.codecs.iter().fold(0, |total, (_, vectors)| total.saturating_add(*vectors))
    }
}

impl Manifest {
    pub(super) fn write(&self, out: &mut FrameWriter) -> Result<()> {
        out.fields(self)
    }

    pub(super) fn read(frame: &Frame) -> Result<Self> {
        frame.fields()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = FileRef> {
        let segments = self.segments.iter().flat_map(|segment| [&segment.file].into_iter().chain(&segment.patches));
        segments.chain(&self.codecs).chain(&self.routers).chain(&self.queries).copied()
    }
}
