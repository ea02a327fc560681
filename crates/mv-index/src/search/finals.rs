//! The last stage: the scores that users see.

use std::f32::consts::TAU;

use super::cutoff::{Cutoff, Extent};
use super::groups::{first_of_group, in_final_order};
use super::memo::Memo;
use super::meter::Meter;
use super::task::judged_rank;
use super::{Rescorer, Scored, Search};
use crate::Result;
use crate::model::Listing;
use crate::snapshot::Address;

/// Vectors between asking for a document's codes and scoring them.
const VECTORS_AHEAD: usize = 8;

/// All that a search has scored in full, over its rounds.
pub(crate) struct Finals<'a> {
    search: &'a Search<'a>,
    rescorer: Rescorer<'a>,
    memo: Memo,
    /// What the last round shows, best first: each group's best, or the documents if there are no groups or too few.
    ranked: Vec<Scored>,
    is_crowded: bool,
    mean_length: usize,
    rows: Vec<u32>,
}

impl<'a> Finals<'a> {
    pub(crate) fn new(search: &'a Search<'a>) -> Self {
        Self {
            search,
            rescorer: Rescorer::new(search.snapshot, search.query),
            memo: Memo::default(),
            ranked: Vec::new(),
            is_crowded: false,
            mean_length: search.snapshot.mean_length().max(1),
            rows: Vec::new(),
        }
    }

    /// The best `count` after a round, best first.
    pub(crate) fn best(&self, count: usize) -> Vec<Scored> {
        self.ranked[..count.min(self.ranked.len())].to_vec()
    }

    /// Whether fewer than `k` groups hold all the documents that were within reach.
    pub(crate) fn is_crowded(&self) -> bool {
        self.is_crowded
    }

    /// The best `k` in their final order. If it is crowded, only those of them that are among the best documents.
    pub(crate) fn finish(&self) -> Result<Vec<Scored>> {
        let Search { snapshot, allowed, options, .. } = self.search;
        let mut scored = self.memo.all().to_vec();
        if self.is_crowded {
            scored = in_final_order(scored, judged_rank(options.k), snapshot, None)?;
        }
        in_final_order(scored, options.k, snapshot, allowed.groups())
    }

    /// How many have the very score of the `k`-th best, after a round.
    pub(crate) fn ties(&self) -> usize {
        let Some(kth) = self.ranked.get(self.search.options.k - 1) else { return 0 };
        self.memo.all().iter().filter(|other| other.score == kth.score).count()
    }

    fn rank(&mut self) {
        let groups = self.search.allowed.groups();
        self.ranked = self.memo.all().to_vec();
        Scored::keep_best(&mut self.ranked, usize::MAX);
        if groups.is_some() {
            let leaders: Vec<Scored> = self.ranked.iter().filter(first_of_group(groups)).copied().collect();
            let kth = leaders.get(self.search.options.k - 1);
            self.is_crowded = kth.is_none_or(|kth| kth.place_in(&self.ranked) >= self.search.depth());
            if !self.is_crowded {
                self.ranked = leaders;
            }
        }
    }

    /// The share of the best `k` that the codes' errors are likely to have put out of it.
    ///
    /// Scores with Gaussian errors cross a threshold in proportion to the errors and to how densely they lie there.
    pub(crate) fn misses_by_codes(&mut self) -> Result<f32> {
        let Search { snapshot, options, .. } = self.search;
        let best = &self.ranked[..self.ranked.len().min(2 * options.k)];
        let around_k = &best[(options.k / 2).min(best.len())..];
        let [first, .., last] = around_k else { return Ok(0.0) };
        let density = (around_k.len() - 1) as f32 / (first.score - last.score);
        let error = self.rescorer.score_error(&snapshot.stored(last.address)?);
        let misses = density * error / (TAU.sqrt() * options.k as f32);
        Ok(if misses.is_nan() { 0.0 } else { misses })
    }

    pub(crate) fn len(&self) -> usize {
        self.memo.all().len()
    }

    /// Whether there is time for another document. The first `k` are scored in any case, to have something to return.
    #[inline]
    fn may_go_on(&self, meter: &mut Meter) -> Result<bool> {
        Ok(meter.allows(self.search.query.len() * self.mean_length)? || self.len() < self.search.options.k)
    }

    #[inline]
    fn score(&mut self, address: Address, meter: &mut Meter) -> Result<f32> {
        if let Some(known) = self.memo.recall(address) {
            return Ok(known);
        }
        let stored = self.search.snapshot.stored(address)?;
        let score = match self.search.route(address).map(|route| route.listing) {
            // A copy cannot raise a maximum, but it counts in a mean.
            Some(listing @ Listing::WithoutCopies(_)) if self.search.query.is_maxsim() => {
                self.rows.clear();
                self.rows.extend(listing.rows());
                self.search.check_rows(address, &self.rows, &stored)?;
                self.rescorer.score_rows(&stored, &self.rows)
            }
            _ => self.rescorer.score(&stored),
        };
        let score = score + self.search.query.bonus_of(address);
        self.memo.note(Scored { score, address });
        meter.report.rescored += 1;
        Ok(score)
    }

    /// Scores `candidates`, which come best first, until the rest have no chance. Returns how many it went through.
    pub(crate) fn run(&mut self, candidates: &[Scored], extent: Extent, meter: &mut Meter) -> Result<usize> {
        self.memo.start_round();
        let mut cutoff = Cutoff::new(extent, self.search);
        let ahead = VECTORS_AHEAD.div_ceil(self.mean_length);
        for Scored { address, .. } in candidates.iter().take(extent.least) {
            self.search.snapshot.segment(*address).expect_codes(address.doc);
        }
        candidates.iter().take(ahead).for_each(|coming| self.rescorer.expect(coming.address));
        let mut done = 0;
        while done < candidates.len() && !cutoff.rules_out(&candidates[done..]) && self.may_go_on(meter)? {
            if let Some(coming) = candidates.get(done + ahead) {
                self.rescorer.expect(coming.address);
            }
            cutoff.record(&candidates[done], self.score(candidates[done].address, meter)?);
            done += 1;
        }
        self.rank();
        Ok(done)
    }

    /// Scores every allowed document that has no score yet.
    pub(crate) fn scan(&mut self, meter: &mut Meter) -> Result<()> {
        self.score_all(&self.search.allowed.addresses(), meter)?;
        self.is_crowded = false;
        // Cut short, it may have met too few groups.
        if meter.is_out_of_time() && self.search.allowed.groups().is_some() && self.len() > 0 {
            self.is_crowded = self.finish()?.len() < self.search.options.k;
        }
        Ok(())
    }

    /// Scores these documents, as far as there is time. Returns all that it has scored, in no order.
    pub(crate) fn score_all(&mut self, addresses: &[Address], meter: &mut Meter) -> Result<&[Scored]> {
        self.memo.start_round();
        let ahead = VECTORS_AHEAD.div_ceil(self.mean_length);
        for (at, address) in addresses.iter().enumerate() {
            if !self.may_go_on(meter)? {
                break;
            }
            if let Some(coming) = addresses.get(at + ahead) {
                self.rescorer.expect(*coming);
            }
            self.score(*address, meter)?;
        }
        Ok(self.memo.all())
    }
}
