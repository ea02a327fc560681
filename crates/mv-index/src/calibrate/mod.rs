//! Measuring recall, and choosing the code width and the default effort that keep it.

mod effort;
mod fingerprint;
mod queries;
mod rivals;
mod scores;
mod trial;
mod width;

use std::fmt;

use crate::constants::calibration::LEAST_K_POWER;

pub(crate) use effort::{calibrate, measure, scan_for_truths};
pub(crate) use rivals::{rival_distances, tolerable_error};
pub(crate) use scores::mean_and_interval;
pub(crate) use trial::{Candidates, Originals, Trial};
pub(crate) use width::{WidthTrial, code_misses};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    /// The f32 scores of every document's original vectors.
    Exact,
    /// The f32 scores of the original vectors of the best candidates, which an estimate of every document found.
    Reranked,
    /// The originals are gone, so each stored code's recorded error is simulated to stand in for its exact score.
    Simulated,
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Exact => "exact f32 scores",
            Self::Reranked => "f32 scores of the best candidates among all documents",
            Self::Simulated => "f32 scores simulated from the stored codes and their recorded errors",
        })
    }
}

/// Where a calibration's queries came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuerySource {
    /// Runs of 8 to 32 distinct vectors of stored documents, or their one vector. Each document is left out of its own
    /// query's results.
    Documents,
    /// Given to [`Index::tune`](crate::Index::tune).
    User,
}

impl fmt::Display for QuerySource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Documents => "queries that are runs of a document's own vectors, that document left out",
            Self::User => "your queries, as given to tune",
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
    /// The starting effort for any k: a power law through the nearest two of the measured points.
    /// None where the default is a scan.
    ///
    /// It rises with the root of any growth since, until the index calibrates again.
    pub(crate) fn ef(&self, k: usize, documents: usize) -> Option<usize> {
        let ef = |point: &Recall| point.ef.map(|ef| ef as f32);
        let (below, above) = self.points.split_at(self.points.partition_point(|point| point.k < k));
        let between =
            |low: &Recall, high: &Recall| Some((ef(high)? / ef(low)?).ln() / (high.k as f32 / low.k as f32).ln());
        let from = |point: &Recall, power: f32| Some(ef(point)? * (k as f32 / point.k as f32).powf(power));
        let calibrated = match (below, above) {
            ([.., low], [high, ..]) => from(low, between(low, high)?)?,
            ([.., low, last], []) => from(last, between(low, last)?.max(LEAST_K_POWER))?,
            ([only], []) => from(only, 1.0)?,
            ([], above) => ef(above.first()?)?,
        };
        let growth = (documents as f32 / self.documents as f32).max(1.0);
        Some((calibrated * growth.sqrt()).round() as usize)
    }
}
