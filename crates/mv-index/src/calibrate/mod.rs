//! Measuring recall, and choosing the code width and the default effort that keep it.

mod effort;
mod trial;
mod width;

use std::fmt;

pub(crate) use effort::{calibrate, measure, scan_for_truths};
pub(crate) use trial::{Originals, Trial};
pub(crate) use width::WidthTrial;

/// A measured recall.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recall {
    /// How many documents each search asked for.
    pub k: usize,
    /// The effort that they were searched with; none for a scan of all stored codes.
    pub ef: Option<usize>,
    /// The mean share of the true best `k` that was found.
    pub recall: f32,
    /// The 95% confidence interval of that mean.
    pub interval: (f32, f32),
    /// How many queries it is the mean of.
    pub queries: usize,
    /// Where the true best came from.
    pub reference: Reference,
}

/// What a recall is measured against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// Exact f32 scores of the original vectors.
    Exact,
    /// The originals are gone, so each stored code's recorded error is simulated to stand in for its exact score.
    Simulated,
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Exact => "exact f32 scores",
            Self::Simulated => "f32 scores simulated from the stored codes and their recorded errors",
        })
    }
}

/// Where a calibration's queries came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuerySource {
    /// Made from stored documents, each of which is left out of its own query's results.
    Documents,
    /// Given to [`Index::tune`](crate::Index::tune).
    User,
}

impl fmt::Display for QuerySource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Documents => "trial queries made from the documents",
            Self::User => "your queries",
        })
    }
}

/// The default effort, and the recall that it reached.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Calibration {
    /// For a few values of k, in rising order.
    pub points: Vec<Recall>,
    /// Where the queries came from.
    pub source: QuerySource,
    /// How many documents the index held.
    pub documents: usize,
}

impl Calibration {
    /// The default effort for any k: a power law between the measured points, and proportional past the last.
    ///
    /// It rises with the root of any growth since, until the index calibrates again.
    pub(crate) fn ef(&self, k: usize, documents: usize) -> usize {
        let at = self.points.partition_point(|point| point.k < k);
        let known = |point: &Recall| Some(((point.k as f64).ln(), (point.ef? as f64).ln()));
        let (below, above) = (at.checked_sub(1).map(|at| known(&self.points[at])), self.points.get(at).map(known));
        let log_k = (k as f64).ln();
        let log_ef = match (below, above) {
            (Some(Some((k0, ef0))), Some(Some((k1, ef1)))) => ef0 + (ef1 - ef0) * (log_k - k0) / (k1 - k0),
            (Some(Some((k0, ef0))), None) => ef0 + log_k - k0,
            (None, Some(Some((_, ef)))) => ef,
            _ => return usize::MAX,
        };
        let growth = (documents as f64 / self.documents as f64).max(1.0);
        (log_ef.exp() * growth.sqrt()).round() as usize
    }
}
