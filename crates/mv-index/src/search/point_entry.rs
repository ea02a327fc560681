//! Entering a segment of single vectors through its lists of one-bit codes.
//!
//! Lists are read nearest first, as long as a member could still be among the best. A member is estimated from its
//! summary only if its one-bit code, given its error, leaves it a chance.

use std::cell::RefCell;

use mv_graph::internal::Walk;
use mv_quant::internal::{ListQuery, NearList, Scan, SignLists};

use super::effort::Effort;
use super::estimate::SegmentScorer;
use super::meter::Meter;
use crate::Result;
use crate::constants::points::{FIRST_LISTS, HOPELESS_DEVIATIONS, LIST_GROWTH, MOST_ENTRIES_PER_EF, TAKEN_PER_RANK};

/// The floor until enough documents have been estimated.
const LOWEST: f32 = f32::MIN;

thread_local! {
    static SCAN: RefCell<Scan> = RefCell::default();
}

/// The estimate that a document must reach to be among the best of all segments so far.
pub(super) struct Floor {
    rank: usize,
    /// The best estimates of the segments that are done, falling.
    earlier: Vec<f32>,
}

impl Floor {
    pub(super) fn of_rank(rank: usize) -> Self {
        Self { rank, earlier: Vec::new() }
    }

    fn merged(&self, walk: &Walk) -> impl Iterator<Item = f32> {
        let mut own = walk.results().map(|result| result.score).peekable();
        let mut earlier = self.earlier.iter().copied().peekable();
        std::iter::from_fn(move || own.next_if(|own| Some(own) > earlier.peek()).or_else(|| earlier.next()))
    }

    /// Its height, if the results of one more walk count too.
    fn with(&self, walk: &Walk) -> f32 {
        self.merged(walk).nth(self.rank - 1).unwrap_or(LOWEST)
    }

    pub(super) fn raise_by(&mut self, walk: &Walk) {
        self.earlier = self.merged(walk).take(self.rank).collect();
    }

    pub(super) fn height(&self) -> f32 {
        self.earlier.get(self.rank - 1).copied().unwrap_or(LOWEST)
    }
}

/// The documents that a segment's lists gave in one round.
#[derive(Default)]
pub(super) struct Entered {
    docs: Vec<u32>,
    /// The score of each one's list.
    list_scores: Vec<f32>,
    best_list: f32,
    /// The nearest lists that were not read, best first.
    unread: Vec<NearList>,
}

impl Entered {
    pub(super) fn len(&self) -> usize {
        self.docs.len()
    }

    /// How near a document's list came to not being read: 0 is the best list, and 1 is a document that did not enter.
    pub(super) fn lateness(&self, doc: u32) -> f32 {
        let Some(at) = self.docs.iter().position(|other| *other == doc) else { return 1.0 };
        let Some(unread) = self.unread.first() else { return 0.0 };
        ((self.best_list - self.list_scores[at]) / (self.best_list - unread.score)).min(1.0)
    }

    /// In how many of the unread lists a member would reach this estimate by luck: if its residual pointed anywhere.
    pub(super) fn lucky_lists(&self, estimate: f32, dim: usize) -> f32 {
        let deviations = self.unread.iter().map(|list| list.cosine_to_reach(estimate) * (dim as f32).sqrt());
        deviations.filter(|deviations| *deviations < HOPELESS_DEVIATIONS).map(gaussian_tail).sum()
    }
}

/// The share of a Gaussian beyond so many deviations, within a fifth, but at most a half.
fn gaussian_tail(deviations: f32) -> f32 {
    let z = deviations.max(0.0);
    (-z * z / 2.0).exp() / (2.0 + 2.0 * z)
}

pub(super) struct PointEntry<'a, 'b> {
    pub(super) lists: &'a SignLists<'a>,
    pub(super) query: &'a ListQuery<'a>,
    pub(super) scorer: &'a mut SegmentScorer<'b>,
    pub(super) walk: &'a mut Walk,
    pub(super) floor: &'a Floor,
    pub(super) effort: &'a Effort<'a>,
    /// That of the segment's documents which may be returned.
    pub(super) share: f32,
}

impl PointEntry<'_, '_> {
    /// Offers the walk the documents that the lists give.
    pub(super) fn run(&mut self, meter: &mut Meter) -> Result<Entered> {
        // The meter may call the user, who may search.
        let mut scan = SCAN.take();
        let entered = self.read_lists(&mut scan, meter);
        SCAN.set(scan);
        entered
    }

    fn read_lists(&mut self, scan: &mut Scan, meter: &mut Meter) -> Result<Entered> {
        let most = self.effort.point_lists(self.share);
        let near = self.lists.nearest(self.query, most, scan);
        let (mut wanted, spare) = near.split_at(most.min(near.len()));
        let mut entered = Entered {
            docs: Vec::with_capacity(2 * self.effort.ef),
            list_scores: Vec::with_capacity(2 * self.effort.ef),
            best_list: near.first().map_or(0.0, |best| best.score),
            unread: Vec::with_capacity(near.len()),
        };
        let (cosine, slack) = (self.effort.point_cosine(), self.effort.point_slack());
        let mut batch_len = FIRST_LISTS;
        while let Some(batch) = wanted.split_off(..batch_len.min(wanted.len())).filter(|batch| !batch.is_empty()) {
            let floor = self.floor.with(self.walk);
            let has_a_chance = |list: &&NearList| list.score + cosine * list.room > floor;
            batch.iter().filter(has_a_chance).for_each(|list| self.lists.expect(self.query, list));
            scan.clear();
            for list in batch {
                if has_a_chance(&list) {
                    self.lists.scan(self.query, list, slack, scan);
                } else {
                    entered.unread.push(*list);
                }
            }
            self.offer_best(scan, &mut entered);
            if !meter.has_time()? {
                break;
            }
            batch_len *= LIST_GROWTH;
        }
        entered.unread.extend(wanted.iter().chain(spare));
        Ok(entered)
    }

    /// Offers the best of a scan a few at a time, since each raises the floor for the rest.
    fn offer_best(&mut self, scan: &mut Scan, entered: &mut Entered) {
        let most = self.effort.ef.saturating_mul(MOST_ENTRIES_PER_EF);
        while entered.len() < most {
            let floor = self.floor.with(self.walk);
            let per_rank = if floor == LOWEST { TAKEN_PER_RANK.0 } else { TAKEN_PER_RANK.1 };
            let count = ((per_rank * self.floor.rank as f32 / self.share) as usize).min(Scan::MOST_TAKEN);
            let (start, mut taken) = (entered.len(), 0);
            self.lists.take_best(scan, count, floor, |doc, list_score| {
                taken += 1;
                if self.scorer.mask.has(doc) && entered.len() < most {
                    entered.docs.push(doc);
                    entered.list_scores.push(list_score);
                }
            });
            self.walk.offer(&entered.docs[start..], self.scorer);
            if taken < count {
                return;
            }
        }
    }
}
