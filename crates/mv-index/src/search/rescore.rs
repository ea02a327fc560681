//! Scores from stored codes.

use mv_kernels::prefetch;
use mv_quant::Precision;

use super::Query;
use crate::model::{PreparedQuery, Stored};
use crate::snapshot::{Address, Snapshot};

/// The start of a coming document is asked for; scoring it asks for the rest as it goes.
const PREFETCHED_BYTES: usize = 2048;

/// Scores documents against one query, which it prepares once for each codec that it meets.
pub(crate) struct Rescorer<'a> {
    snapshot: &'a Snapshot,
    query: &'a Query<'a>,
    precision: Precision,
    prepared: Vec<(u32, PreparedQuery)>,
}

impl<'a> Rescorer<'a> {
    /// Gives the scores that users see.
    pub(crate) fn new(snapshot: &'a Snapshot, query: &'a Query) -> Self {
        Self { snapshot, query, precision: Precision::Fine, prepared: Vec::new() }
    }

    pub(crate) fn rough(snapshot: &'a Snapshot, query: &'a Query) -> Self {
        Self { precision: Precision::Fast, ..Self::new(snapshot, query) }
    }

    #[inline]
    fn prepared_for(&mut self, stored: &Stored) -> &mut PreparedQuery {
        let at = self.prepared.iter().position(|(number, _)| *number == stored.number).unwrap_or_else(|| {
            let prepared = stored.codec.prepare(&self.query.vectors, self.snapshot.options().mode, self.precision);
            self.prepared.push((stored.number, prepared));
            self.prepared.len() - 1
        });
        &mut self.prepared[at].1
    }

    #[inline]
    pub(crate) fn score(&mut self, stored: &Stored) -> f32 {
        let query = self.query;
        query.score(stored.codec, self.prepared_for(stored), stored.codes)
    }

    /// The MaxSim of some of a document's vectors.
    #[inline]
    pub(crate) fn score_rows(&mut self, stored: &Stored, rows: &[u32]) -> f32 {
        let weights = &self.query.weights;
        stored.codec.maxsim(self.prepared_for(stored), weights, stored.codes, Some(rows))
    }

    /// The same for those of its codes. Meanwhile it asks memory for as many of `coming`.
    #[inline]
    pub(crate) fn score_listed(&mut self, stored: &Stored, codes: &[&[u8]], coming: &[&[u8]]) -> f32 {
        let weights = &self.query.weights;
        stored.codec.maxsim_listed(self.prepared_for(stored), weights, codes, coming)
    }

    /// About the standard deviation of the error that a document's codes put into its score.
    pub(crate) fn score_error(&mut self, stored: &Stored) -> f32 {
        let weights = &self.query.weights;
        stored.codec.score_error(self.prepared_for(stored))
            * weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt()
    }

    /// For each query vector, its similarity with each of the document's.
    pub(crate) fn similarity_lists(&mut self, stored: &Stored) -> Vec<Vec<f32>> {
        stored.codec.similarity_lists(self.prepared_for(stored), stored.codes)
    }

    /// Asks for a document's codes to be brought into the cache.
    #[inline]
    pub(crate) fn expect(&self, address: Address) {
        let codes = self.snapshot.segment(address).codes().get(address.doc);
        prefetch(&codes[..codes.len().min(PREFETCHED_BYTES)]);
    }
}
