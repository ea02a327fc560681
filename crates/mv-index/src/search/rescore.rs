//! Scores from stored codes.

use mv_kernels::prefetch;
use mv_quant::Precision;

use super::cutoff::{Cutoff, Extent};
use super::estimate::Estimator;
use super::{Query, Scored};
use crate::Result;
use crate::model::PreparedQuery;
use crate::snapshot::{Address, Snapshot, Stored};

/// The start of the next document is asked for; the processor follows the rest on its own.
const PREFETCHED_BYTES: usize = 1408;

/// A processor drops prefetches past some two dozen lines, so picked vectors are asked for a few at a time.
const ROWS_AT_ONCE: usize = 8;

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

    /// For each query vector, its similarity with each of the document's.
    pub(crate) fn similarity_lists(&mut self, stored: &Stored) -> Vec<Vec<f32>> {
        stored.codec.similarity_lists(self.prepared_for(stored), stored.codes)
    }

    pub(crate) fn score_all(&mut self, addresses: Vec<Address>) -> Result<Vec<Scored>> {
        let mut scored = addresses.into_iter().map(|address| Scored { score: 0.0, address }).collect();
        self.rescore(&mut scored, &mut Cutoff::new(Extent::ALL, 1)).map(|()| scored)
    }

    /// Replaces the candidates' scores, best first, and drops those that `cutoff` rules out.
    pub(crate) fn rescore(&mut self, candidates: &mut Vec<Scored>, cutoff: &mut Cutoff) -> Result<()> {
        let snapshot = self.snapshot;
        let ask_for = |Scored { address, .. }: &Scored| {
            let codes = snapshot.segment(*address).codes().get(address.doc);
            prefetch(&codes[..codes.len().min(PREFETCHED_BYTES)]);
        };
        let ahead = if snapshot.router().is_some_and(|router| router.routes_points) { 8 } else { 1 };
        candidates.iter().take(ahead).for_each(ask_for);
        for at in 0..candidates.len() {
            let Scored { score: rough, address } = candidates[at];
            if cutoff.rules_out(rough) {
                candidates.truncate(at);
                break;
            }
            candidates.get(at + ahead).into_iter().for_each(ask_for);
            candidates[at].score = self.score(&snapshot.stored(address)?);
            cutoff.record(rough, candidates[at].score);
        }
        Ok(())
    }

    /// Replaces each score by one from the few vectors that the table picks, which are a sixth of a typical document.
    pub(crate) fn refine(
        &mut self,
        estimator: &Estimator,
        candidates: &mut Vec<Scored>,
        cutoff: &mut Cutoff,
    ) -> Result<()> {
        let (snapshot, query) = (self.snapshot, self.query);
        let router = estimator.router;
        let ask_for = |stored: &Stored, rows: &[u32]| {
            let len = stored.codec.encoder.code_len();
            rows.iter().take(ROWS_AT_ONCE).for_each(|row| prefetch(&stored.codes[*row as usize * len..][..len]));
        };
        // While one document is scored, the next one's vectors are on their way from memory.
        let (mut picked, mut next_picked, mut stored) = (Vec::new(), Vec::new(), None);
        for at in 0..=candidates.len() {
            let previous = stored.take();
            std::mem::swap(&mut picked, &mut next_picked);
            if let Some(previous) = &previous {
                let rough = candidates[at - 1].score;
                if cutoff.rules_out(rough) {
                    candidates.truncate(at - 1);
                    break;
                }
                ask_for(previous, picked.get(ROWS_AT_ONCE..).unwrap_or_default());
            }
            if let Some(Scored { address, .. }) = candidates.get(at + 2) {
                prefetch(snapshot.segment(*address).codes().bounds_of(address.doc));
            }
            if let Some(Scored { address, .. }) = candidates.get(at) {
                let (segment, next) = (snapshot.segment(*address), snapshot.stored(*address)?);
                let route = router.read(segment.routes().get(address.doc));
                estimator.pick(route.ok_or_else(|| segment.damaged(address.doc))?.ids, &mut next_picked);
                if next_picked.last().is_some_and(|last| *last as usize >= next.rows()) {
                    return Err(segment.damaged(address.doc));
                }
                ask_for(&next, &next_picked);
                stored = Some(next);
            }
            if let Some(stored) = previous {
                let rows = Some(&picked[..]).filter(|picked| !picked.is_empty());
                let score = stored.codec.maxsim(self.prepared_for(&stored), &query.weights, stored.codes, rows);
                cutoff.record(std::mem::replace(&mut candidates[at - 1].score, score), score);
            }
        }
        Ok(())
    }
}
