//! When a stage stops scoring.
//!
//! Candidates come in the order of a rougher score. How far the finer scores have been from the rough ones so far says
//! how likely a candidate is to reach the best `k`, and a stage stops once the chances of all that are left add up to
//! little. So a query with clear winners stops early, and a crowded one goes on.
//!
//! Large errors are far more common than a Gaussian has them, so the chance falls exponentially with the shortfall.

use super::Scored;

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

pub(crate) struct Cutoff {
    extent: Extent,
    k: usize,
    /// The best `k` finer scores, falling.
    best: Vec<f32>,
    /// Of the steps from rough to finer score.
    gains: Moments,
}

impl Cutoff {
    pub(crate) fn new(extent: Extent, k: usize) -> Self {
        Self { extent, k, best: Vec::new(), gains: Moments::default() }
    }

    #[inline]
    pub(crate) fn record(&mut self, rough: f32, finer: f32) {
        self.gains.add(finer - rough);
        let rank = self.best.partition_point(|other| *other >= finer);
        if rank < self.k {
            self.best.insert(rank, finer);
            self.best.truncate(self.k);
        }
    }

    /// Whether all of `rest`, which come best first, can be left.
    #[inline]
    pub(crate) fn rules_out(&self, rest: &[Scored]) -> bool {
        let Extent { least, deviations, tail, .. } = self.extent;
        let (Some(next), Some(kth)) = (rest.first(), self.best.get(self.k - 1)) else { return false };
        let deviation = self.gains.deviation();
        let spare = kth - (next.score + self.gains.mean() + deviations * deviation);
        if self.gains.count < least || spare < 0.0 {
            return false;
        }
        // The chances of the rest add up to that of the next, times how many have nearly as good a one.
        let close_behind = rest.partition_point(|other| other.score > next.score - tail * deviation);
        spare >= tail * deviation * (close_behind.max(1) as f32).ln()
    }

    /// Whether there are `k` scores to return.
    #[inline]
    pub(crate) fn is_filled(&self) -> bool {
        self.best.len() == self.k
    }
}
