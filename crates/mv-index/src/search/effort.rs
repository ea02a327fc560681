//! How one number, `ef`, sets the size of every stage of a round.

use mv_kernels::LANES;

use super::cutoff::Extent;
use super::task::judged_rank;
use crate::constants::fitted::Fitted;
use crate::constants::points::{BEAM_PER_RANK, BEAM_SPARE, FIRST_LISTS};
use crate::constants::search::{
    LEAST_SCORED, LISTED_PER_WALKED, MOST_WALKED, SHORTLIST_SPARE, UNWALKED, USUAL_EF, USUAL_K, USUAL_TOLERANCE,
};

/// What a round is asked for.
#[derive(Clone, Copy)]
pub(crate) struct Effort<'a> {
    pub(crate) ef: usize,
    pub(crate) k: usize,
    /// The share of the best `k` that the index's target lets be missed.
    pub(crate) allowed_misses: f32,
    /// The share of the best `k` that the search may miss.
    pub(crate) tolerance: f32,
    /// How many times that the judge lets pass, where the caller chose a modest effort.
    pub(crate) leniency: f32,
    pub(crate) fitted: &'a Fitted,
}

impl Effort<'_> {
    pub(crate) fn depth(&self) -> f32 {
        self.ef as f32 / USUAL_EF
    }

    /// What one hit counts for, where one of the usual number counts for one.
    fn per_hit(&self) -> f32 {
        USUAL_K as f32 / judged_rank(self.k) as f32
    }

    fn times(&self, factor: f32) -> usize {
        (factor * self.ef as f32) as usize
    }

    /// `share` is that of the documents that may be returned.
    pub(crate) fn breadth(&self, share: f32) -> f32 {
        self.depth().powf(self.fitted.breadth_power) / share.powf(self.fitted.filter_power)
    }

    /// Opening a cell and scoring a vector cost the same for one lane as for all, so a short query affords more.
    fn idle_factor(&self, lanes: usize) -> f32 {
        (LANES as f32 / lanes as f32).max(1.0).powf(self.fitted.idle_power)
    }

    /// Cells per query vector whose centroids get a row of their own.
    pub(crate) fn cells(&self, share: f32, lanes: usize) -> f32 {
        self.fitted.cells * self.breadth(share) * self.idle_factor(lanes)
    }

    /// Lists of the navigation table that are read, per query vector.
    pub(crate) fn probes(&self, share: f32) -> f32 {
        self.fitted.probes * self.breadth(share)
    }

    /// Documents that enter through the navigation table.
    pub(crate) fn entries(&self) -> usize {
        (self.fitted.entries * self.shortlist() as f32) as usize
    }

    /// Those of them that are estimated.
    pub(crate) fn shortlist(&self) -> usize {
        self.times(self.fitted.shortlist).max(self.k) + SHORTLIST_SPARE
    }

    /// How many of the best documents have their links followed, after lists of so many entries in all have been read.
    pub(crate) fn walked(&self, listed: usize) -> usize {
        (listed / LISTED_PER_WALKED).saturating_sub(UNWALKED).min(self.times(MOST_WALKED))
    }

    /// How far below a lane's best a vector may be, and still be picked, in usual errors of a centroid's score.
    pub(crate) fn pick_margin(&self, lanes: usize) -> f32 {
        let demand = self.depth() * self.per_hit().sqrt() * USUAL_TOLERANCE / self.tolerance;
        self.fitted.pick_margin * demand.powf(self.fitted.pick_power) * self.idle_factor(lanes)
    }

    /// The share of the query's energy that merging may lose.
    pub(crate) fn merge_budget(&self) -> f32 {
        self.fitted.merge_budget / self.depth().max(1.0).sqrt().sqrt()
    }

    /// A stage goes farther with more effort and for a stricter target, and less far for each of many hits.
    fn extent(&self, least: usize, usual_deviations: f32, tail: f32) -> Extent {
        let per_hit = self.per_hit();
        let by_effort = (self.depth() * per_hit).ln() * self.fitted.effort_power;
        let by_target = (USUAL_TOLERANCE * per_hit / self.tolerance).ln() * self.fitted.target_power;
        Extent { least: least.max(LEAST_SCORED), deviations: usual_deviations + tail * (by_effort + by_target), tail }
    }

    /// How far to go in scoring the vectors that the table picks.
    pub(crate) fn refined(&self, lanes: usize) -> Extent {
        let least = judged_rank(self.k) + self.times(self.fitted.refined);
        let tail = self.fitted.refine_tail * self.idle_factor(lanes).powf(self.fitted.idle_tail_power);
        self.extent(least, self.fitted.refine_deviations, tail)
    }

    fn least_finalists(&self) -> usize {
        self.k + self.ef.isqrt() / 2
    }

    /// How far to go in scoring whole documents.
    pub(crate) fn finalists(&self) -> Extent {
        self.extent(self.least_finalists(), self.fitted.final_deviations, self.fitted.final_tail)
    }

    /// The most lists that a segment of single vectors reads, if `share` of its documents may be returned.
    pub(crate) fn point_lists(&self, share: f32) -> usize {
        ((self.fitted.point_lists * self.depth() / share.sqrt()) as usize).max(FIRST_LISTS)
    }

    /// A list is read if a member would be among the best whose residual had this cosine with the rest of the query.
    pub(crate) fn point_cosine(&self) -> f32 {
        self.fitted.point_cosine * self.depth().sqrt()
    }

    /// How many deviations of its error a one-bit estimate may fall short.
    pub(crate) fn point_slack(&self) -> f32 {
        (self.fitted.point_slack + self.fitted.slack_growth * self.depth().ln()).max(0.0)
    }

    /// How many of the best single vectors are sought in the lists, and have their links followed.
    pub(crate) fn point_rank(&self) -> usize {
        self.times(self.fitted.point_rank).max(judged_rank(self.k))
    }

    /// How many of them are kept for rescoring.
    pub(crate) fn beam(&self) -> usize {
        ((BEAM_PER_RANK * self.point_rank() as f32) as usize + BEAM_SPARE).max(self.least_finalists())
    }

    /// How far to go in scoring single vectors in full.
    pub(crate) fn point_finalists(&self) -> Extent {
        self.extent(self.least_finalists(), self.fitted.point_deviations, self.fitted.point_tail)
    }
}
