//! Scores from the few vectors that the table picks, which are a quarter of a typical document.
//!
//! Those vectors lie scattered in memory. So they are picked some documents ahead, into one queue, and each that is scored
//! asks for one further down. Before that, the start of each is asked for in one go: a processor translates several
//! addresses at once, but only if they come close together.

use mv_kernels::prefetch;

use super::cutoff::Cutoff;
use super::estimate::Estimator;
use super::memo::Memo;
use super::meter::Meter;
use super::{Query, Rescorer, Scored, Search};
use crate::Result;
use crate::model::Stored;
use crate::snapshot::Address;

/// Vectors between asking for one and scoring it.
const AHEAD: usize = 24;
/// Vectors that are picked at a time, at least. Those past the cutoff are picked in vain.
const BATCH: usize = 192;
/// Candidates between asking where one's codes lie and picking among them.
const CANDIDATES_AHEAD: usize = 4;

/// A candidate that is about to be refined.
#[derive(Clone, Copy)]
enum Next<'a> {
    /// An earlier round gave it this score.
    Known(f32),
    /// So many of its codes are in the queue.
    Picked(Stored<'a>, usize),
}

/// The candidates whose vectors have been picked.
#[derive(Default)]
struct Queue<'a> {
    candidates: Vec<Next<'a>>,
    codes: Vec<&'a [u8]>,
    /// How many of the codes have been scored.
    done: usize,
    rows: Vec<u32>,
}

impl Queue<'_> {
    /// Whether it holds the candidate `at`, and the codes to ask for while that is scored.
    fn is_ready(&self, at: usize) -> bool {
        match self.candidates.get(at) {
            None => false,
            Some(Next::Known(_)) => true,
            Some(Next::Picked(_, count)) => self.codes.len() >= self.done + count + AHEAD,
        }
    }
}

pub(crate) struct Refiner<'a> {
    search: &'a Search<'a>,
    rescorer: Rescorer<'a>,
    memo: Memo,
}

impl<'a> Refiner<'a> {
    pub(crate) fn new(search: &'a Search<'a>, merged: &'a Query<'a>) -> Self {
        Self { search, rescorer: Rescorer::rough(search.snapshot, merged), memo: Memo::default() }
    }

    /// Refines `candidates`, which come best first, until the rest have no chance. The result keeps their order.
    pub(crate) fn run(
        &mut self,
        estimator: &Estimator,
        candidates: &[Scored],
        cutoff: &mut Cutoff,
        meter: &mut Meter,
    ) -> Result<Vec<Scored>> {
        self.memo.start_round();
        let mut refined = Vec::with_capacity(candidates.len());
        let mut queue = Queue::default();
        queue.candidates.reserve(candidates.len());
        queue.codes.reserve(AHEAD * candidates.len());
        candidates.iter().take(CANDIDATES_AHEAD).for_each(|coming| self.expect(coming.address));
        for (at, candidate) in candidates.iter().enumerate() {
            if cutoff.rules_out(&candidates[at..]) {
                break;
            }
            if !queue.is_ready(at) {
                self.pick_batch(estimator, candidates, &mut queue)?;
            }
            let score = match queue.candidates[at] {
                Next::Known(score) => score,
                Next::Picked(stored, count) => {
                    if !meter.allows(count * self.search.query.len())? && cutoff.is_filled() {
                        break;
                    }
                    meter.report.refined += 1;
                    self.score(candidate.address, &stored, count, &mut queue)
                }
            };
            cutoff.record(candidate, score);
            refined.push(Scored { score, ..*candidate });
        }
        Ok(refined)
    }

    #[inline]
    fn expect(&self, address: Address) {
        self.search.snapshot.segment(address).expect_codes(address.doc);
    }

    fn pick_batch(&self, estimator: &Estimator, candidates: &[Scored], queue: &mut Queue<'a>) -> Result<()> {
        let first = queue.codes.len();
        while queue.codes.len() < first + BATCH && queue.candidates.len() < candidates.len() {
            let at = queue.candidates.len();
            candidates.get(at + CANDIDATES_AHEAD).into_iter().for_each(|coming| self.expect(coming.address));
            let next = self.pick(estimator, candidates[at].address, queue)?;
            queue.candidates.push(next);
        }
        queue.codes[first..].iter().for_each(|code| prefetch(&code[..1]));
        // No scoring has asked for these.
        queue.codes.iter().take(queue.done + AHEAD).skip(first).for_each(|code| prefetch(code));
        Ok(())
    }

    /// Adds a candidate's picked codes to the queue.
    #[inline]
    fn pick(&self, estimator: &Estimator, address: Address, queue: &mut Queue<'a>) -> Result<Next<'a>> {
        let snapshot = self.search.snapshot;
        if let Some(known) = self.memo.recall(address) {
            return Ok(Next::Known(known));
        }
        let stored = snapshot.stored(address)?;
        let route = self.search.route(address).ok_or_else(|| snapshot.segment(address).damaged(address.doc))?;
        estimator.pick(route, &mut queue.rows);
        self.search.check_rows(address, &queue.rows, &stored)?;
        if queue.rows.is_empty() {
            queue.rows.extend(0..stored.rows() as u32);
        }
        let len = stored.codec.encoder.code_len();
        queue.codes.extend(queue.rows.iter().map(|row| &stored.codes[*row as usize * len..][..len]));
        Ok(Next::Picked(stored, queue.rows.len()))
    }

    /// Scores the next `count` codes of the queue.
    #[inline]
    fn score(&mut self, address: Address, stored: &Stored, count: usize, queue: &mut Queue) -> f32 {
        let rest = &queue.codes[queue.done..];
        queue.done += count;
        let score = self.rescorer.score_listed(stored, &rest[..count], rest.get(AHEAD..).unwrap_or_default());
        let score = score + self.search.query.bonus_of(address);
        self.memo.note(Scored { score, address });
        score
    }
}
