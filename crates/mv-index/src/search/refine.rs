//! Scores from the few vectors that the table picks, which are a sixth of a typical document.

use mv_kernels::prefetch;

use super::cutoff::{Cutoff, Extent};
use super::estimate::Estimator;
use super::memo::Memo;
use super::meter::Meter;
use super::{Query, Rescorer, Scored, Search};
use crate::Result;
use crate::snapshot::{Address, Stored};

/// A processor drops prefetches past some two dozen lines, so picked vectors are asked for a few at a time.
const ROWS_AT_ONCE: usize = 8;

/// A candidate that is about to be refined.
#[derive(Clone, Copy)]
enum Next<'a> {
    /// An earlier round gave it this score.
    Known(f32),
    /// Its vectors are picked, and on their way from memory.
    Picked(Stored<'a>),
}

pub(crate) struct Refiner<'a> {
    search: &'a Search<'a>,
    rescorer: Rescorer<'a>,
    memo: Memo,
}

fn ask_for(stored: &Stored, rows: &[u32]) {
    let len = stored.codec.encoder.code_len();
    for row in rows.iter().take(ROWS_AT_ONCE) {
        prefetch(&stored.codes[*row as usize * len..][..len]);
    }
}

impl<'a> Refiner<'a> {
    pub(crate) fn new(search: &'a Search<'a>, merged: &'a Query<'a>) -> Self {
        Self { search, rescorer: Rescorer::rough(search.snapshot, merged), memo: Memo::default() }
    }

    #[inline]
    fn pick(&self, estimator: &Estimator, address: Address, rows: &mut Vec<u32>) -> Result<Next<'a>> {
        if let Some(known) = self.memo.recall(address) {
            return Ok(Next::Known(known));
        }
        let snapshot = self.search.snapshot;
        let stored = snapshot.stored(address)?;
        let route = self.search.route(address).ok_or_else(|| snapshot.segment(address).damaged(address.doc))?;
        estimator.pick(route, rows);
        self.search.check_rows(address, rows, &stored)?;
        ask_for(&stored, rows);
        Ok(Next::Picked(stored))
    }

    /// Refines `candidates`, which come best first, until the rest have no chance. The result keeps their order.
    pub(crate) fn run(
        &mut self,
        estimator: &Estimator,
        candidates: &[Scored],
        extent: Extent,
        meter: &mut Meter,
    ) -> Result<Vec<Scored>> {
        self.memo.start_round();
        let mut cutoff = Cutoff::new(extent, self.search);
        let mut refined = Vec::with_capacity(candidates.len());
        let mut rows = Vec::new();
        let mut next_rows = Vec::new();
        let Some(first) = candidates.first() else { return Ok(refined) };
        let mut next = self.pick(estimator, first.address, &mut next_rows)?;
        for (at, &Scored { address, .. }) in candidates.iter().enumerate() {
            let current = next;
            std::mem::swap(&mut rows, &mut next_rows);
            let work = rows.len() * self.search.query.len();
            if cutoff.rules_out(&candidates[at..]) || !meter.allows(work)? && cutoff.is_filled() {
                break;
            }
            // While one document is scored, the next ones are on their way from memory.
            if let Next::Picked(stored) = &current {
                ask_for(stored, rows.get(ROWS_AT_ONCE..).unwrap_or_default());
            }
            if let Some(Scored { address, .. }) = candidates.get(at + 3) {
                self.search.snapshot.segment(*address).expect_codes(address.doc);
            }
            if let Some(following) = candidates.get(at + 1) {
                next = self.pick(estimator, following.address, &mut next_rows)?;
            }
            let score = match current {
                Next::Known(score) => score,
                Next::Picked(stored) => self.score(address, &stored, &rows, meter),
            };
            cutoff.record(&candidates[at], score);
            refined.push(Scored { score, address });
        }
        Ok(refined)
    }

    #[inline]
    fn score(&mut self, address: Address, stored: &Stored, rows: &[u32], meter: &mut Meter) -> f32 {
        let score = if rows.is_empty() { self.rescorer.score(stored) } else { self.rescorer.score_rows(stored, rows) };
        let score = score + self.search.query.bonus_of(address);
        self.memo.note(Scored { score, address });
        meter.report.refined += 1;
        score
    }
}
