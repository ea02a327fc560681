//! One search, from a query to the best documents.

use super::effort::Effort;
use super::estimate::Estimator;
use super::finals::Finals;
use super::groups::in_final_order;
use super::judge::{Verdict, verdict};
use super::meter::Meter;
use super::points::Points;
use super::query::Scoring;
use super::rounds::Rounds;
use super::sets::{Sets, merged_query};
use super::similar::Neighbours;
use super::{Outcome, Plan, Scored, Search, SearchOptions, SearchReport, scan_is_quicker};
use crate::Result;
use crate::constants::search::{EFFORT_PER_TIE, MOST_TIES};
use crate::model::Router;
use crate::snapshot::Address;

impl<'a> Search<'a> {
    /// The best documents, best first, and what finding them took.
    pub(crate) fn run(&self, plan: Plan) -> Result<(Vec<Scored>, SearchReport)> {
        let mut meter = Meter::start(self.options);
        let (best, outcome) = self.find(plan, &mut meter)?;
        Ok((best, meter.finish(outcome)))
    }

    /// The best `k` in their final order, and why it stopped.
    pub(super) fn find(&self, plan: Plan, meter: &mut Meter) -> Result<(Vec<Scored>, Outcome)> {
        let mut best = Vec::new();
        if self.options.k == 0 || self.query.len() == 0 {
            return Ok((best, Outcome::Settled));
        }
        let mut outcome = Outcome::Scanned;
        for router in self.generations() {
            outcome = outcome.min(self.in_passes(router, plan, &mut best, meter)?);
        }
        Ok((in_final_order(best, self.options.k, self.snapshot, self.allowed.groups())?, outcome))
    }

    /// The scores of all these documents, however long that takes.
    pub(crate) fn score_all(&self, addresses: &[Address]) -> Result<Vec<Scored>> {
        let mut meter = Meter::start(&SearchOptions { time_budget: None, ..*self.options });
        Ok(Finals::new(self).score_all(addresses, &mut meter)?.to_vec())
    }

    /// Adds to `best` the best `k` of the documents whose routes are from this router.
    ///
    /// Where a few groups crowd out the others, it takes their best documents, and searches again without those groups.
    fn in_passes(
        &self,
        router: Option<&Router>,
        plan: Plan,
        best: &mut Vec<Scored>,
        meter: &mut Meter,
    ) -> Result<Outcome> {
        let mut open = self.allowed.within(self.snapshot, |part| is_same(self.snapshot.router_of(part), router));
        let mut options = *self.options;
        let mut outcome = Outcome::Scanned;
        loop {
            let pass = &Search { allowed: &open, options: &options, ..*self };
            let mut finals = Finals::new(pass);
            outcome = outcome.min(pass.in_generation(router, plan, &mut finals, meter)?);
            let found = finals.finish()?;
            best.extend(&found);
            let Some(groups) = self.allowed.groups().filter(|_| finals.is_crowded() && found.len() < options.k) else {
                return Ok(outcome);
            };
            open.remove(&groups.members(&found));
            options.k -= found.len();
        }
    }

    /// The routers that made the allowed documents' routes; none stands for segments without routes.
    fn generations(&self) -> Vec<Option<&'a Router>> {
        let mut routers = Vec::new();
        for (part, _) in self.allowed.parts() {
            let router = self.snapshot.router_of(&self.snapshot.parts[part as usize]);
            if !routers.iter().any(|known| is_same(*known, router)) {
                routers.push(router);
            }
        }
        routers
    }

    /// Searches documents whose routes are all from one router.
    fn in_generation(
        &self,
        router: Option<&Router>,
        plan: Plan,
        finals: &mut Finals,
        meter: &mut Meter,
    ) -> Result<Outcome> {
        let Some((router, effort)) = router.zip(plan.first_round(self.snapshot, self.options)) else {
            return scan(finals, meter);
        };
        if self.scan_is_quicker(effort.ef) {
            scan(finals, meter)
        } else if router.routes_points {
            let estimator = Estimator::for_points(router, self.query);
            self.in_rounds(Points::new(self, &estimator), effort, finals, meter)
        } else if self.query.scoring == Scoring::EdgeWeight {
            self.in_rounds(Neighbours::new(self, router), effort, finals, meter)
        } else {
            let merged = merged_query(self.query, router, &effort);
            self.in_rounds(Sets::new(self, router, &merged), effort, finals, meter)
        }
    }

    fn in_rounds(
        &self,
        mut stages: impl Rounds,
        mut effort: Effort,
        finals: &mut Finals,
        meter: &mut Meter,
    ) -> Result<Outcome> {
        effort.ef = stages.first_ef(&effort).max(effort.k);
        while !self.scan_is_quicker(effort.ef) {
            let misses = stages.round(&effort, finals, meter)?;
            meter.report.rounds += 1;
            meter.report.ef = effort.ef;
            meter.report.expected_misses = misses;
            let by_codes = finals.misses_by_codes()?;
            match verdict(misses, by_codes, &effort) {
                Verdict::Settled if finals.len() < effort.k => break,
                Verdict::Settled if may_have_cut_ties(&stages, finals, &effort) && meter.has_time()? => {
                    effort.ef *= 2 * EFFORT_PER_TIE
                }
                Verdict::Settled => return Ok(Outcome::Settled),
                Verdict::GoOn(factor) if meter.has_time()? => effort.ef = (effort.ef as f32 * factor).ceil() as usize,
                // Out of time, a scan only fills up the hits.
                Verdict::GoOn(_) if finals.len() < effort.k => break,
                Verdict::GoOn(_) => return Ok(Outcome::OutOfTime),
            }
        }
        scan(finals, meter)
    }

    fn scan_is_quicker(&self, ef: usize) -> bool {
        scan_is_quicker(ef, self.allowed.count, self.snapshot)
    }
}

/// Whether so many documents tie for the last place that the round's lists may have held only some of them. A later page
/// would then skip those that come first by id. A search that was asked to be quick takes that chance.
fn may_have_cut_ties(stages: &impl Rounds, finals: &Finals, effort: &Effort) -> bool {
    let ties = finals.ties();
    ties > 1 && ties < MOST_TIES && ties > stages.room_for_ties(effort) && effort.leniency <= 1.0
}

fn is_same(a: Option<&Router>, b: Option<&Router>) -> bool {
    a.map(std::ptr::from_ref) == b.map(std::ptr::from_ref)
}

fn scan(finals: &mut Finals, meter: &mut Meter) -> Result<Outcome> {
    finals.scan(meter)?;
    if !meter.is_out_of_time() {
        meter.report.expected_misses = 0.0;
    }
    Ok(Outcome::Scanned)
}
