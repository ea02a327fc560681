//! Trial queries, made from documents.

use rand::RngExt;

use crate::constants::calibration::TRIAL_LENGTHS;
use crate::model::{Crowds, Stored};
use crate::search::Query;
use crate::seeded;

/// Makes queries from a sample of documents.
pub(crate) struct QueryMaker<'a> {
    sample: &'a [Stored<'a>],
    crowds: Crowds,
    dim: usize,
    /// A query has at least so many vectors.
    least: usize,
}

impl<'a> QueryMaker<'a> {
    pub(crate) fn new(sample: &'a [Stored<'a>], dim: usize) -> Self {
        let are_points = sample.iter().all(|document| document.rows() == 1);
        Self { sample, crowds: Crowds::fit(sample, dim), dim, least: if are_points { 1 } else { TRIAL_LENGTHS[0] } }
    }

    /// The query of this turn, and which of the sample it is made from.
    ///
    /// It is a run of one document's distinct vectors, or of several documents' where that is too short for a query.
    pub(crate) fn make(&self, turn: usize) -> (Query<'static>, Vec<usize>) {
        let mut vectors = Vec::new();
        let mut sources = Vec::new();
        let mut rng = seeded(turn as u64);
        while vectors.len() < self.least * self.dim {
            let source = (turn + sources.len() * rng.random_range(1..=self.sample.len())) % self.sample.len();
            let distinct = self.crowds.sampled(&self.sample[source]);
            let rows = distinct.len() / self.dim;
            let length = TRIAL_LENGTHS[turn % TRIAL_LENGTHS.len()].min(rows);
            let first = rng.random_range(0..=rows - length);
            vectors.extend_from_slice(&distinct[first * self.dim..][..length * self.dim]);
            sources.push(source);
        }
        let weights = vec![1.0; vectors.len() / self.dim];
        (Query::weighted(vectors, weights), sources)
    }
}
