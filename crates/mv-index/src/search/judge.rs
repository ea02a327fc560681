//! Whether a search has looked far enough.
//!
//! What a round has missed cannot be seen, but it is like what the round nearly missed. So the evidence is how narrowly
//! the best documents were found. The rules that turn it into a share of misses are fitted, on many kinds of data at
//! once, and are the same for every corpus.

use super::effort::Effort;
use crate::constants::search::{
    CLOSENESS, GROWTH_POWER, JUDGED_DIMS, LEAST_LEFT, LEAST_REACH, MOST_GROWTH, SEARCH_SHARE_OF_MISSES, USUAL_DIM,
    USUAL_K,
};

/// What a search does after a round.
pub(crate) enum Verdict {
    Settled,
    /// Another round, with so many times the effort.
    GoOn(f32),
}

/// `by_codes` is the share of the best documents that the codes' errors cost this query.
pub(crate) fn verdict(expected_misses: f32, by_codes: f32, effort: &Effort) -> Verdict {
    let Effort { tolerance, leniency, fitted, .. } = effort;
    // Where the codes take more than their share of the misses that the target allows, the search gives up some of its.
    let left = (1.0 - by_codes / effort.allowed_misses) / SEARCH_SHARE_OF_MISSES;
    let excess = expected_misses / (tolerance * left.clamp(LEAST_LEFT, 1.0) * leniency);
    if excess > fitted.doubt { Verdict::GoOn(excess.powf(GROWTH_POWER).min(MOST_GROWTH)) } else { Verdict::Settled }
}

/// The rank down to which the best documents are evidence. Fewer than the usual k say too little.
pub(crate) fn judged_rank(k: usize) -> usize {
    k.max(USUAL_K)
}

fn by_k(k: usize, power: f32) -> f32 {
    (judged_rank(k) as f32 / USUAL_K as f32).powf(power)
}

/// A closeness to the cells, within the range where it says something.
pub(crate) fn bounded(closeness: f32) -> f32 {
    if closeness.is_nan() { 1.0 } else { closeness.clamp(CLOSENESS.0, CLOSENESS.1) }
}

/// The evidence of lists that were cut off, each in the order of a rough score.
pub(crate) struct ListEvidence {
    /// How far down their lists the best documents stood: 0 is the top, and 1 the end. If a rough score says nothing,
    /// this is a half.
    pub(crate) lateness: f32,
    /// How close the query lies to its best cells, where 1 is as close as the documents do. Far from them, the errors
    /// of rough scores have a longer tail than the lists can show.
    pub(crate) closeness: f32,
}

impl ListEvidence {
    pub(crate) fn expected_misses(&self, Effort { k, fitted, .. }: &Effort) -> f32 {
        let by_lateness = self.lateness.max(0.0).powf(fitted.lateness_power);
        let by_closeness = bounded(self.closeness).powf(fitted.closeness_power);
        (fitted.set_misses * by_lateness / (by_closeness * by_k(*k, fitted.set_k_power))).min(1.0)
    }
}

/// The evidence of a beam search in a graph of single vectors.
pub(crate) struct WalkEvidence {
    /// From the best possible score down to the k-th best, where down to an unrelated vector's is 1.
    pub(crate) distance: f32,
    /// From there on down to the end of the beam, in the same unit.
    pub(crate) reach: f32,
    /// The standard deviation of all scores on the way, in the same unit.
    pub(crate) spread: f32,
    /// How many links lead from one of the best documents into the beam. With few, others like it may have had none.
    pub(crate) links: f32,
    pub(crate) dim: usize,
}

impl WalkEvidence {
    pub(crate) fn expected_misses(&self, Effort { k, fitted, .. }: &Effort) -> f32 {
        let distance = self.distance.clamp(f32::EPSILON, 1.0);
        let by_distance = distance.powf(fitted.distance_power);
        let by_reach = (self.reach / distance + LEAST_REACH).powf(fitted.reach_power);
        let by_spread = (self.reach / (fitted.reach_deviations * self.spread.max(f32::EPSILON))).exp();
        let by_links = (self.links + 0.5).powf(fitted.links_power);
        let by_dim = (self.dim.clamp(JUDGED_DIMS.0, JUDGED_DIMS.1) as f32 / USUAL_DIM).powf(fitted.dim_power);
        let assurance = by_reach * by_spread * by_links * by_dim * by_k(*k, fitted.point_k_power);
        (fitted.point_misses * by_distance / assurance).min(1.0)
    }
}
