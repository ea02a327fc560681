//! When to stop rescoring.
//!
//! Candidates come in the order of a rougher score. How far the finer scores have been from the rough ones so far says
//! how likely the next candidate is to reach the best `k`. So a query with clear winners stops early, and a crowded one
//! goes on.

/// A candidate within this many standard deviations of the `k`-th best must not be left for want of room.
const FAIR_CHANCE: f32 = 2.0;

/// How far a stage may go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub(crate) least: usize,
    pub(crate) most: usize,
    /// It stops at a candidate that is this many standard deviations short of the `k`-th best.
    pub(crate) deviations: f32,
}

impl Extent {
    pub(crate) const ALL: Self = Self { least: usize::MAX, most: usize::MAX, deviations: 0.0 };
}

pub(crate) struct Cutoff {
    extent: Extent,
    k: usize,
    /// The best `k` finer scores, falling.
    best: Vec<f32>,
    seen: usize,
    last_rough: f32,
    /// The mean gain from rough to finer score, and the summed squares around it.
    mean: f64,
    squares: f64,
}

impl Cutoff {
    pub(crate) fn new(extent: Extent, k: usize) -> Self {
        Self { extent, k, best: Vec::new(), seen: 0, last_rough: 0.0, mean: 0.0, squares: 0.0 }
    }

    #[inline]
    pub(crate) fn record(&mut self, rough: f32, finer: f32) {
        (self.seen, self.last_rough) = (self.seen + 1, rough);
        if self.extent.least < self.extent.most {
            let gain = f64::from(finer - rough);
            let surprise = gain - self.mean;
            self.mean += surprise / self.seen as f64;
            self.squares += surprise * (gain - self.mean);
            self.best.insert(self.best.partition_point(|other| *other >= finer), finer);
            self.best.truncate(self.k);
        }
    }

    /// Whether this rough score, raised by so many deviations, beats the `k`-th best.
    #[inline]
    fn has_a_chance(&self, rough: f32, deviations: f32) -> bool {
        let hope = f64::from(rough) + self.mean + f64::from(deviations) * (self.squares / self.seen as f64).sqrt();
        self.best.get(self.k - 1).is_none_or(|kth| hope as f32 > *kth)
    }

    /// Whether a candidate with this rough score, and all below it, can be left.
    #[inline]
    pub(crate) fn rules_out(&self, rough: f32) -> bool {
        self.seen >= self.extent.most
            || self.seen >= self.extent.least && !self.has_a_chance(rough, self.extent.deviations)
    }

    /// Whether the stage reached its limit among candidates that still had a fair chance.
    pub(crate) fn fell_short(&self) -> bool {
        self.seen >= self.extent.most
            && self.has_a_chance(self.last_rough, FAIR_CHANCE.min(self.extent.deviations / 2.0))
    }
}
