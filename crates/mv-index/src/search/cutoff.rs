//! When a stage stops scoring.
//!
//! Candidates come in the order of a rougher score. How far the finer scores have been from the rough ones so far says
//! how likely a candidate is to reach the best `k`, and a stage stops once the chances of all that are left add up to
//! little. So a query with clear winners stops early, and a close one goes on. In a grouped search, the best `k` are those
//! of different groups.
//!
//! Large errors are far more common than a Gaussian has them, so the chance falls exponentially with the shortfall.

use super::groups::{Group, Groups};
use super::{Scored, Search};
use crate::snapshot::Address;

/// How far a stage goes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    /// It scores at least so many candidates.
    pub(crate) least: usize,
    /// It stops at a lone candidate that is this many standard deviations short of the `k`-th best.
    pub(crate) deviations: f32,
    /// A candidate's chance falls e-fold with this many more.
    pub(crate) tail: f32,
}

/// A running mean and variance, by Welford's method.
#[derive(Default)]
pub(crate) struct Moments {
    count: usize,
    mean: f64,
    squares: f64,
}

impl Moments {
    #[inline]
    pub(crate) fn add(&mut self, value: f32) {
        let surprise = f64::from(value) - self.mean;
        self.count += 1;
        self.mean += surprise / self.count as f64;
        self.squares += surprise * (f64::from(value) - self.mean);
    }

    #[inline]
    pub(crate) fn mean(&self) -> f32 {
        self.mean as f32
    }

    #[inline]
    pub(crate) fn deviation(&self) -> f32 {
        (self.squares / self.count as f64).sqrt() as f32
    }
}

/// The best scores so far of different groups.
struct Leaders<'a> {
    groups: &'a Groups<'a>,
    k: usize,
    /// At most `k`, falling.
    best: Vec<(f32, Group)>,
}

impl Leaders<'_> {
    fn record(&mut self, address: Address, score: f32) {
        let rank = self.best.partition_point(|(other, _)| *other >= score);
        if rank >= self.k {
            return;
        }
        let group = self.groups.of(address);
        match self.best.iter().position(|(_, other)| *other == group) {
            Some(earlier) if earlier < rank => return,
            Some(beaten) => drop(self.best.remove(beaten)),
            None => {}
        }
        self.best.insert(rank, (score, group));
        self.best.truncate(self.k);
    }

    fn kth(&self) -> Option<f32> {
        self.best.get(self.k - 1).map(|(score, _)| *score)
    }
}

pub(crate) struct Cutoff<'a> {
    extent: Extent,
    /// How many of the best documents matter at most.
    depth: usize,
    /// The finer scores of so many, falling.
    best: Vec<f32>,
    leaders: Option<Leaders<'a>>,
    /// Of the steps from rough to finer score.
    gains: Moments,
    /// The last candidate's two scores.
    last_rough: f32,
    last_finer: f32,
}

impl<'a> Cutoff<'a> {
    pub(crate) fn new(extent: Extent, search: &Search<'a>) -> Self {
        let leaders = search.allowed.groups().map(|groups| Leaders { groups, k: search.options.k, best: Vec::new() });
        Self {
            extent,
            depth: search.depth(),
            best: Vec::new(),
            leaders,
            gains: Moments::default(),
            last_rough: 0.0,
            last_finer: 0.0,
        }
    }

    #[inline]
    pub(crate) fn record(&mut self, rough: &Scored, finer: f32) {
        self.gains.add(finer - rough.score);
        self.last_rough = rough.score;
        self.last_finer = finer;
        let rank = self.best.partition_point(|other| *other >= finer);
        if rank < self.depth {
            self.best.insert(rank, finer);
            self.best.truncate(self.depth);
            self.leaders.iter_mut().for_each(|leaders| leaders.record(rough.address, finer));
        }
    }

    /// The score that a candidate must reach; none while there are too few.
    #[inline]
    fn kth(&self) -> Option<f32> {
        // Where the `k`-th group lies deeper than matters, the last document that does takes its place.
        let deepest = self.best.get(self.depth - 1).copied();
        let kth_group = self.leaders.as_ref().and_then(Leaders::kth);
        deepest.into_iter().chain(kth_group).reduce(f32::max)
    }

    /// Whether all of `rest`, which come best first, can be left.
    #[inline]
    pub(crate) fn rules_out(&self, rest: &[Scored]) -> bool {
        let Extent { least, deviations, tail, .. } = self.extent;
        let (Some(next), Some(kth)) = (rest.first(), self.kth()) else { return false };
        let deviation = self.gains.deviation();
        let spare = kth - (next.score + self.gains.mean() + deviations * deviation);
        // Copies of a document tie, and which of them are hits goes by their ids.
        let may_tie = next.score == self.last_rough && self.last_finer >= kth;
        if self.gains.count < least || spare < 0.0 || may_tie {
            return false;
        }
        // The chances of the rest add up to that of the next, times how many have nearly as good a one.
        let close_behind = rest.partition_point(|other| other.score > next.score - tail * deviation);
        spare >= tail * deviation * (close_behind.max(1) as f32).ln()
    }

    /// Whether there are enough scores to return.
    #[inline]
    pub(crate) fn is_filled(&self) -> bool {
        self.kth().is_some()
    }
}
