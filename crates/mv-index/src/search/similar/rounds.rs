//! A round of a search by the edge weight, among documents of several vectors.
//!
//! The navigation table gives the documents that share most with the query, and the graph's links lead on from the best
//! of those. All are [estimated both ways](super::estimate), and the best estimates are weighed in full.

use mv_graph::internal::Walk;

use super::estimate::{BothWays, WayBack};
use crate::Result;
use crate::constants::similar::{
    CELLS, ENTRIES, FEWER_DEVIATIONS, MISSES, MOST_LATENESS, MOST_LEADING, PROBES, SHORTLIST, WALKED,
};
use crate::model::Router;
use crate::search::effort::Effort;
use crate::search::entry::enter;
use crate::search::estimate::{Estimator, Shut};
use crate::search::finals::Finals;
use crate::search::judge::{ListEvidence, mean_lateness, witness_depth};
use crate::search::meter::Meter;
use crate::search::rounds::Rounds;
use crate::search::shortlist::Shortlist;
use crate::search::{Scored, Search};

/// Documents that are estimated between two looks at the clock, where all are.
const BETWEEN_READINGS: usize = 1024;

pub(in crate::search) struct Neighbours<'a> {
    search: &'a Search<'a>,
    estimator: Estimator<'a>,
    back: WayBack<'a>,
}

impl<'a> Neighbours<'a> {
    pub(in crate::search) fn new(search: &'a Search<'a>, router: &'a Router) -> Self {
        Self { search, estimator: Estimator::for_sets(router, search.query), back: WayBack::new(router, search.query) }
    }

    /// Opens the cells for this effort, and chooses `len` documents to estimate; none if all are to be.
    fn shortlist(&mut self, len: usize, effort: &Effort, meter: &mut Meter) -> Option<Shortlist> {
        let Search { snapshot, allowed, query, .. } = self.search;
        let breadth = effort.breadth(allowed.share);
        self.estimator.open_cells(CELLS * breadth, 0.0);
        self.back.read_table(&self.estimator);
        if allowed.count <= 2 * len {
            return None;
        }
        let mut probes = self.estimator.probes(PROBES * breadth);
        probes.retain(|probe| (probe.lane as usize).is_multiple_of(query.len().div_ceil(MOST_LEADING)));
        let entries = enter(snapshot, allowed, &probes, (ENTRIES * len as f32) as usize);
        meter.report.entered += entries.len();
        (entries.len() >= len).then(|| Shortlist::new(snapshot, &self.estimator, entries, len))
    }

    /// The best `len` estimates of one part.
    fn walk(&self, part: u32, shortlist: Option<&Shortlist>, len: usize, meter: &mut Meter) -> Result<Walk> {
        let segment = &self.search.snapshot.parts[part as usize].segment;
        let scorer =
            &mut BothWays { there: self.search.scorer(&self.estimator, part, Shut::Skipped), back: &self.back };
        let mut walk = Walk::new(segment.len(), len);
        if let Some(shortlist) = shortlist.filter(|_| segment.navigation().is_some()) {
            let docs = shortlist.docs(part);
            walk.offer(&docs, scorer);
            let walked = (WALKED * docs.len() as f32).ceil() as usize;
            segment.links().iter().for_each(|links| walk.expand(links, 0, walked, scorer));
            return Ok(walk);
        }
        for docs in scorer.there.mask.docs().chunks(BETWEEN_READINGS) {
            walk.offer(docs, scorer);
            if !meter.has_time()? {
                break;
            }
        }
        Ok(walk)
    }

    /// How near one of the best documents came to being cut off by any of the lists.
    fn lateness(&self, witness: &Scored, shortlist: Option<&Shortlist>, estimates: &[Scored]) -> f32 {
        let by_estimate = (witness.place_in(estimates) + 1) as f32 / estimates.len() as f32;
        let listed = shortlist.filter(|_| self.search.snapshot.segment(witness.address).navigation().is_some());
        listed.map_or(by_estimate, |shortlist| shortlist.lateness(witness.address).min(MOST_LATENESS).max(by_estimate))
    }
}

impl Rounds for Neighbours<'_> {
    fn round(&mut self, effort: &Effort, finals: &mut Finals, meter: &mut Meter) -> Result<f32> {
        let len = (SHORTLIST * effort.shortlist() as f32) as usize;
        let shortlist = self.shortlist(len, effort, meter);
        let mut estimates = Vec::with_capacity(len);
        for (part, _) in self.search.allowed.parts() {
            let walk = self.walk(part, shortlist.as_ref(), len, meter)?;
            meter.report.estimated += walk.visits();
            self.estimator.merge_results(&walk, part, &mut estimates, len);
        }
        let mut extent = effort.refined(self.search.query.len());
        extent.deviations -= FEWER_DEVIATIONS;
        finals.run(&estimates, extent, meter)?;

        let best = finals.best(witness_depth(effort.k));
        let lateness = mean_lateness(&best, effort.k, |witness| self.lateness(witness, shortlist.as_ref(), &estimates));
        Ok(MISSES * ListEvidence { lateness, closeness: 1.0 }.expected_misses(effort))
    }
}
