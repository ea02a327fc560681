//! The stages of a search among documents of several vectors.

use mv_graph::Walk;

use super::cutoff::Cutoff;
use super::effort::{Effort, hardness};
use super::entry::enter;
use super::estimate::Estimator;
use super::merge::merge;
use super::shortlist::Shortlist;
use super::{Query, Rescorer, Scored, Search, Strategy, or_scan};
use crate::Result;
use crate::model::Router;

/// Beside its vectors, estimating a document costs as much as this many more.
const ESTIMATE_OVERHEAD: usize = 30;
/// Finding a document for the shortlist costs as much as estimating this many vectors.
const SHORTLIST_COST: usize = 1000;

/// Which documents a walk starts from.
enum Start {
    Shortlist(Shortlist),
    /// So few are allowed that all are estimated.
    All,
    /// The graph's own entry point.
    Top,
}

impl Search<'_> {
    /// None if the query is too hard for this effort.
    pub(super) fn among_sets(
        &self,
        router: &Router,
        ef: usize,
        rescorer: &mut Rescorer,
    ) -> Result<Option<Vec<Scored>>> {
        let merged =
            merge(self.query, &router.space.place_query(&self.query.vectors).vectors, Effort::merge_budget(ef));
        let placed = router.space.place_query(&merged.vectors);
        let mut estimator = Estimator::for_sets(router, &placed.vectors, &merged.weights);
        let hardness = hardness(estimator.closeness(&merged.weights), &merged.weights, self.query.gamma);
        let ef = (ef as f32 * hardness) as usize;
        if or_scan(ef, self.allowed.count, self.snapshot) == usize::MAX {
            return rescorer.score_all(self.allowed.addresses()).map(Some);
        }
        let effort = Effort::new(ef, self.k, self.snapshot.documents(), self.allowed.share);
        estimator.open_cells(&effort);

        let Some(start) = self.start(&estimator, &effort) else { return Ok(None) };
        // Under L2 the table holds half of each similarity.
        let unit = placed.factor * merged.total_weight() * if router.space.is_l2 { 2.0 } else { 1.0 };
        let candidates =
            self.best_of_parts(effort.refined.most, unit, |part| self.walk(part, &start, &estimator, &effort));
        if matches!(&start, Start::Shortlist(shortlist) if shortlist.fell_short(self.snapshot, &candidates, self.k)) {
            return Ok(None);
        }
        self.rescore(candidates, &merged, &estimator, &effort, rescorer)
    }

    /// None if a filter shuts out the documents nearest to the query. The best of the rest then lie close together,
    /// and estimates tell them apart badly.
    fn start(&self, estimator: &Estimator, effort: &Effort) -> Option<Start> {
        if self.strategy == Strategy::Graph {
            return Some(Start::Top);
        }
        let estimate_cost = self.snapshot.mean_length().min(SHORTLIST_COST / 4) + ESTIMATE_OVERHEAD;
        let navigates = self.allowed.count * estimate_cost > effort.shortlist * SHORTLIST_COST;
        if !navigates && !(0.05..1.0).contains(&self.allowed.share) {
            return Some(Start::All);
        }
        // Where all are estimated anyway, a few entries still show how the filter treats the nearest documents.
        let wanted = if navigates { effort.entries } else { self.k };
        let probes = estimator.probes(effort);
        let entries = enter(self.snapshot, self.allowed, &probes, wanted);
        if entries.allowed_share < self.allowed.share / 3.0 {
            return None;
        }
        Some(match navigates && entries.docs.len() >= effort.shortlist {
            true => Start::Shortlist(Shortlist::new(self.snapshot, estimator, entries.docs, effort.shortlist)),
            false => Start::All,
        })
    }

    fn walk(&self, part: usize, start: &Start, estimator: &Estimator, effort: &Effort) -> Walk {
        let (segment, kept) = (&self.snapshot.parts[part].segment, effort.refined.most);
        let scorer = &mut self.scorer(estimator, part, matches!(start, Start::Top));
        match (start, segment.links()) {
            (Start::Top, Some(links)) => Walk::search(&links, kept, scorer),
            (Start::Shortlist(Shortlist { docs, .. }), links) if segment.navigation().is_some() => {
                let mut walk = self.walk_from(&docs[part], part, kept, scorer);
                if let Some(links) = links.filter(|_| self.strategy == Strategy::Both) {
                    let reach = (effort.reach * docs[part].len() + effort.shortlist / 2) / effort.shortlist;
                    walk.expand(&links, 0, reach, scorer);
                }
                walk
            }
            _ => self.walk_from(&self.allowed.masks[part].docs(), part, kept, scorer),
        }
    }

    /// None if a stage reached its limit among candidates that still had a fair chance.
    fn rescore(
        &self,
        mut candidates: Vec<Scored>,
        merged: &Query,
        estimator: &Estimator,
        effort: &Effort,
        rescorer: &mut Rescorer,
    ) -> Result<Option<Vec<Scored>>> {
        let mut cutoff = Cutoff::new(effort.refined, self.k);
        // With gamma above 1, more than each lane's best vector counts, so candidates are only rescored in full.
        if self.query.gamma == 1 {
            Rescorer::rough(self.snapshot, merged).refine(estimator, &mut candidates, &mut cutoff)?;
            if cutoff.fell_short() {
                return Ok(None);
            }
            Scored::keep_best(&mut candidates, effort.finalists.most);
            cutoff = Cutoff::new(effort.finalists, self.k);
        }
        rescorer.rescore(&mut candidates, &mut cutoff)?;
        Ok((!cutoff.fell_short()).then_some(candidates))
    }
}
