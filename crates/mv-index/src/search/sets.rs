//! A round among documents of several vectors.

use mv_graph::internal::Walk;

use super::cutoff::{Cutoff, Extent};
use super::effort::Effort;
use super::entry::{enter, listed};
use super::estimate::{Estimator, Shut};
use super::finals::Finals;
use super::follow::Follower;
use super::judge::{ListEvidence, bounded, mean_lateness, witness_depth};
use super::merge::merge;
use super::meter::Meter;
use super::refine::Refiner;
use super::rounds::Rounds;
use super::shortlist::Shortlist;
use super::{Query, Scored, Search, Strategy};
use crate::Result;
use crate::constants::search::{
    CELLS_FOR_ALL, ESTIMATE_OVERHEAD, LONGEST_ESTIMATE, SHORTLIST_COST, START_FACTORS, USUAL_K,
};
use crate::model::Router;

/// Which documents are estimated.
enum Start {
    /// Those on a shortlist, and those that the `walked` best link to.
    Shortlist { shortlist: Shortlist, walked: usize },
    /// All that are allowed.
    All,
    /// Those that a walk from the graph's own entry point meets.
    Top,
}

/// The query that all stages but the last work with.
pub(crate) fn merged_query<'a>(query: &'a Query, router: &Router, effort: &Effort) -> Query<'a> {
    merge(query, &router.space.place_query(&query.vectors).vectors, effort.merge_budget())
}

pub(crate) struct Sets<'a> {
    search: &'a Search<'a>,
    merged: &'a Query<'a>,
    estimator: Estimator<'a>,
    closeness: f32,
    refiner: Refiner<'a>,
}

impl<'a> Sets<'a> {
    pub(crate) fn new(search: &'a Search<'a>, router: &'a Router, merged: &'a Query<'a>) -> Self {
        let estimator = Estimator::for_sets(router, merged);
        Self {
            search,
            merged,
            closeness: estimator.closeness(&merged.weights),
            estimator,
            refiner: Refiner::new(search, merged),
        }
    }

    /// Opens the cells for this effort, and chooses the documents to estimate.
    fn start(&mut self, effort: &Effort, meter: &mut Meter) -> Start {
        let Search { snapshot, allowed, options, .. } = self.search;
        let estimate_cost = snapshot.mean_length().min(LONGEST_ESTIMATE) + ESTIMATE_OVERHEAD;
        let are_few = allowed.count * estimate_cost <= effort.shortlist() * SHORTLIST_COST;
        let (known_start, more_cells) = match options.strategy {
            Strategy::Graph => (Some(Start::Top), 1.0),
            Strategy::Estimates => (Some(Start::All), f32::INFINITY),
            _ if are_few => (Some(Start::All), CELLS_FOR_ALL),
            _ => (None, 1.0),
        };
        let lanes = self.merged.len();
        self.estimator.open_cells(more_cells * effort.cells(allowed.share, lanes), effort.pick_margin(lanes));
        if let Some(start) = known_start {
            return start;
        }
        let probes = self.estimator.probes(effort.probes(allowed.share));
        let entries = enter(snapshot, allowed, &probes, effort.entries());
        meter.report.entered += entries.len();
        if entries.len() < effort.shortlist() {
            return Start::All;
        }
        let walked = match options.strategy {
            Strategy::Both => effort.walked(listed(snapshot, allowed, &probes)),
            _ => 0,
        };
        Start::Shortlist { shortlist: Shortlist::new(snapshot, &self.estimator, entries, effort.shortlist()), walked }
    }

    /// The best estimates of one part.
    fn walk(&self, part: u32, start: &Start, effort: &Effort, meter: &mut Meter) -> Result<Walk> {
        let segment = &self.search.snapshot.parts[part as usize].segment;
        let scorer = &mut self.search.scorer(&self.estimator, part, Shut::Skipped);
        match (start, segment.links()) {
            (Start::Top, Some(links)) => {
                let scorer = &mut self.search.scorer(&self.estimator, part, Shut::PassedThrough);
                Ok(Walk::search(&links, effort.shortlist(), scorer))
            }
            (Start::Shortlist { shortlist, .. }, _) if segment.navigation().is_some() => {
                let mut walk = Walk::new(segment.len(), effort.shortlist());
                walk.offer(&shortlist.docs(part), scorer);
                Ok(walk)
            }
            _ => {
                let mut walk = Walk::new(segment.len(), effort.shortlist());
                scorer.offer_all(&mut walk, meter).map(|()| walk)
            }
        }
    }

    /// The best estimates, best first.
    fn estimate(&self, start: &Start, effort: &Effort, meter: &mut Meter) -> Result<Vec<Scored>> {
        let mut estimates = Vec::with_capacity(effort.shortlist());
        for (part, _) in self.search.allowed.parts() {
            let walk = self.walk(part, start, effort, meter)?;
            meter.report.estimated += walk.visits();
            self.estimator.merge_results(&walk, part, &mut estimates, effort.shortlist());
        }
        self.search.fuse(&self.estimator, &mut estimates);
        Ok(estimates)
    }

    /// Refines the best `estimates`, and the documents that the best of those link to.
    fn refine(
        &mut self,
        start: &Start,
        estimates: &[Scored],
        effort: &Effort,
        meter: &mut Meter,
    ) -> Result<Vec<Scored>> {
        let mut cutoff = Cutoff::new(self.refining(estimates, effort)?, self.search);
        let mut refined = self.refiner.run(&self.estimator, estimates, &mut cutoff, meter)?;
        let Start::Shortlist { walked: walked @ 1.., .. } = *start else { return Ok(refined) };
        let mut follower = Follower::new(self.search, &refined);
        while meter.has_time()? {
            Scored::keep_best(&mut refined, usize::MAX);
            let neighbours = follower.neighbours(&refined[..walked.min(refined.len())], &self.estimator);
            if neighbours.is_empty() {
                break;
            }
            meter.report.estimated += neighbours.len();
            refined.extend(self.refiner.run(&self.estimator, &neighbours, &mut cutoff, meter)?);
        }
        Ok(refined)
    }

    /// How far to go in refining `estimates`.
    ///
    /// Versions of one text have the same error in their estimates, so a run of them shows too little of how large errors
    /// get. They are known by their wider codes, and where they lead, every estimate is refined.
    fn refining(&self, estimates: &[Scored], effort: &Effort) -> Result<Extent> {
        let snapshot = self.search.snapshot;
        let extent = effort.refined(self.merged.len());
        let Some(usual) = snapshot.codec() else { return Ok(extent) };
        let mut versions = 0;
        for best in estimates.iter().take(USUAL_K) {
            versions += usize::from(snapshot.stored(best.address)?.codec.encoder.code_len() > usual.encoder.code_len());
        }
        Ok(if 2 * versions > USUAL_K { Extent { least: estimates.len(), ..extent } } else { extent })
    }

    /// How near one of the best documents came to being cut off by any of the lists.
    fn lateness(&self, witness: &Scored, start: &Start, estimates: &[Scored]) -> f32 {
        let by_estimate = (witness.place_in(estimates) + 1) as f32 / estimates.len() as f32;
        match start {
            Start::Shortlist { shortlist, .. }
                if self.search.snapshot.segment(witness.address).navigation().is_some() =>
            {
                by_estimate.max(shortlist.lateness(witness.address))
            }
            _ => by_estimate,
        }
    }
}

impl Rounds for Sets<'_> {
    /// A query that lies far from the cells would surely need a second round.
    fn first_ef(&self, effort: &Effort) -> usize {
        let factor = bounded(self.closeness).powf(-effort.fitted.start_power);
        (effort.ef as f32 * factor.clamp(START_FACTORS.0, START_FACTORS.1)) as usize
    }

    fn round(&mut self, effort: &Effort, finals: &mut Finals, meter: &mut Meter) -> Result<f32> {
        let start = self.start(effort, meter);
        let estimates = self.estimate(&start, effort, meter)?;
        // With gamma above 1, more than each lane's best vector counts, so candidates are only scored in full.
        let mut refined = match self.search.query.gamma {
            1 => self.refine(&start, &estimates, effort, meter)?,
            _ => estimates.clone(),
        };
        Scored::keep_best(&mut refined, usize::MAX);
        let finalists = finals.run(&refined, effort.finalists(), meter)?;

        let depth = witness_depth(effort.k);
        let mut best = finals.best(depth);
        best.extend(refined[finalists..].iter().take(depth - best.len()));
        let lateness = mean_lateness(&best, effort.k, |witness| self.lateness(witness, &start, &estimates));
        Ok(ListEvidence { lateness, closeness: self.closeness }.expected_misses(effort))
    }
}
