//! Whether a search has looked far enough.
//!
//! What a round has missed cannot be seen, but it is like what the round nearly missed. So the evidence is how narrowly
//! the best documents were found. The rules that turn it into a share of misses are fitted, on many kinds of data at
//! once, and are the same for every corpus.

use super::Scored;
use super::effort::Effort;
use super::task::judged_rank;
use crate::constants::points::{LEAST_LATENESS, LEAST_LINKS};
use crate::constants::search::{
    CLOSENESS, GROWTH_POWER, LEAST_LEFT, MOST_GROWTH, SEARCH_SHARE_OF_MISSES, USUAL_K, WITNESS_DEPTH, WITNESSES,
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

fn by_k(k: usize, power: f32) -> f32 {
    (judged_rank(k) as f32 / USUAL_K as f32).powf(power)
}

/// How many of the best documents are evidence.
pub(crate) fn witness_depth(k: usize) -> usize {
    (WITNESS_DEPTH * judged_rank(k) as f32) as usize
}

/// The mean `lateness` of some of the best documents, spread evenly over those that are evidence.
pub(crate) fn mean_lateness(best: &[Scored], k: usize, lateness: impl Fn(&Scored) -> f32) -> f32 {
    let witnesses = best.iter().take(witness_depth(k)).step_by(witness_depth(k).div_ceil(WITNESSES));
    let count = witnesses.len().max(1) as f32;
    witnesses.map(lateness).sum::<f32>() / count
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

/// The evidence of a round among single vectors.
pub(crate) struct PointEvidence {
    /// How near the lists of the best documents came to not being read. One that only a link led to counts as 1.
    pub(crate) lateness: f32,
    /// How many links lead from one of the best documents to others of them. With few, the walk makes up for little.
    pub(crate) links: f32,
    /// How many unread lists would hold one of the best by mere luck. No link leads to such a document, and where long
    /// vectors win, the hits are early and well linked all the same.
    pub(crate) luck: f32,
}

impl PointEvidence {
    pub(crate) fn expected_misses(&self, effort: &Effort) -> f32 {
        let Effort { k, fitted, .. } = effort;
        let by_lateness = (self.lateness + LEAST_LATENESS).powf(fitted.point_lateness_power);
        let by_links = (self.links + LEAST_LINKS).powf(fitted.links_power);
        let by_effort = effort.depth().powf(fitted.point_effort_power);
        let nearby = fitted.point_misses * by_lateness / (by_links * by_effort);
        (nearby + fitted.luck_misses * self.luck / *k as f32).min(1.0)
    }
}
