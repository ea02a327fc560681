//! The manifest of format 1. An enum without data is read as its variant's number.

use serde::Deserialize;

use super::value::{self, Encoding};
use crate::Result;
use crate::storage::frame::Frame;
use crate::storage::manifest as today;
use crate::storage::name::{self, Kind};

#[derive(Deserialize)]
struct Manifest {
    options: Options,
    last_file: u32,
    vectors_at_training: usize,
    misfit_vectors: f64,
    vectors_since_calibration: usize,
    calibration: Option<Calibration>,
    queries: Option<FileRef>,
    router: Option<FileRef>,
    /// The last one encodes new documents.
    codecs: Vec<FileRef>,
    segments: Vec<Segment>,
}

#[derive(Deserialize)]
struct Options {
    dim: usize,
    metric: u32,
    mode: u32,
    preset: u32,
    encoder: Option<Encoding>,
    target_recall: Option<f32>,
    seed: u64,
    insertion_order: u32,
    accelerated_edges: bool,
    model: Option<String>,
}

#[derive(Deserialize)]
struct Calibration {
    points: Vec<Recall>,
    source: u32,
    documents: usize,
}

#[derive(Deserialize)]
struct Recall {
    k: usize,
    ef: Option<usize>,
    recall: f32,
    interval: (f32, f32),
    queries: usize,
    reference: u32,
}

#[derive(Clone, Copy, Deserialize)]
struct FileRef {
    _kind: u32,
    number: u32,
    checksum: u32,
}

#[derive(Deserialize)]
struct Segment {
    file: FileRef,
    documents: u32,
    codecs: Vec<(u32, usize)>,
    router: Option<u32>,
    /// In rising order, each as its distance from the one before.
    deleted: Vec<u32>,
    deleted_vectors: usize,
}

/// A number without a name gives one that no reader accepts.
fn named(variant: u32, names: &[&str]) -> String {
    names.get(variant as usize).map_or_else(|| variant.to_string(), |name| (*name).to_owned())
}

#[allow(clippy::needless_update, reason = "a field that format 2 gains takes its default")]
pub(crate) fn read_manifest(frame: &Frame) -> Result<today::Manifest> {
    let old: Manifest = value::read(frame)?;
    Ok(today::Manifest {
        options: old.options.upgraded(),
        last_file: old.last_file,
        upkeep: today::Upkeep {
            vectors_at_training: old.vectors_at_training,
            misfit_vectors: old.misfit_vectors,
            calibrated_router: old.router.map(|router| router.number),
            vectors_since_calibration: old.vectors_since_calibration,
            ..Default::default()
        },
        calibration: old.calibration.map(Calibration::upgraded),
        queries: old.queries.map(|file| file.upgraded(Kind::Queries)),
        routers: old.router.iter().map(|file| file.upgraded(Kind::Router)).collect(),
        codecs: old.codecs.iter().map(|file| file.upgraded(Kind::Codec)).collect(),
        current_codec: old.codecs.last().map(|file| file.number),
        segments: old.segments.into_iter().map(Segment::upgraded).collect(),
        ..Default::default()
    })
}

#[allow(clippy::needless_update, reason = "a field that format 2 gains takes its default")]
impl Options {
    fn upgraded(self) -> today::OptionsData {
        today::OptionsData {
            dim: self.dim,
            metric: named(self.metric, &["dot", "cosine", "l2"]),
            mode: named(self.mode, &["asymmetric", "symmetric"]),
            preset: named(self.preset, &["compact", "balanced", "precise"]),
            encoder: self.encoder.as_ref().map(Encoding::name),
            target_recall: self.target_recall,
            seed: self.seed,
            insertion_order: named(self.insertion_order, &["shuffled", "descending-lid"]),
            accelerated_edges: self.accelerated_edges,
            model: self.model,
            model_identity: None,
            ..Default::default()
        }
    }
}

#[allow(clippy::needless_update, reason = "a field that format 2 gains takes its default")]
impl Calibration {
    fn upgraded(self) -> today::CalibrationData {
        let point = |old: Recall| today::RecallData {
            k: old.k,
            ef: old.ef,
            recall: old.recall,
            interval: old.interval,
            queries: old.queries,
            // What it called exact had only its candidates ranked exactly.
            reference: named(old.reference, &["reranked", "simulated"]),
            ..Default::default()
        };
        today::CalibrationData {
            points: self.points.into_iter().map(point).collect(),
            source: named(self.source, &["documents", "user"]),
            documents: self.documents,
            ..Default::default()
        }
    }
}

impl FileRef {
    fn upgraded(self, kind: Kind) -> name::FileRef {
        name::FileRef { kind, number: self.number, revision: 0, checksum: self.checksum }
    }
}

impl Segment {
    fn upgraded(self) -> today::SegmentEntry {
        let mut deleted = self.deleted;
        (1..deleted.len()).for_each(|at| deleted[at] = deleted[at].saturating_add(deleted[at - 1]));
        today::SegmentEntry {
            file: self.file.upgraded(Kind::Segment),
            summary: today::SegmentSummary { documents: self.documents, codecs: self.codecs, router: self.router },
            patches: Vec::new(),
            deleted_vectors: self.deleted_vectors,
            listed_deletions: deleted,
        }
    }
}
