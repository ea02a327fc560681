//! One search, from a checked query to the best documents.

use mv_graph::{Neighbour, Walk};

use super::allowed::Allowed;
use super::cutoff::Cutoff;
use super::effort::Effort;
use super::entry::enter;
use super::estimate::{Estimator, SegmentScorer};
use super::merge::merge;
use super::{Hit, Query, Rescorer, Strategy};
use crate::error::require;
use crate::model::Router;
use crate::snapshot::{Address, Snapshot};
use crate::{Metric, Result};

/// Estimating this many times the usual entries costs what finding those entries would.
const ESTIMATE_ALL_FACTOR: usize = 6;
/// So few documents are scored in full in the time that routing takes.
const ALWAYS_SCANNED: usize = 64;
/// A query that proves too hard for its effort starts again with this many times as much.
const RETRY_FACTOR: usize = 4;
/// A walk among single vectors scores about this many for each that it keeps.
const VISITS_PER_RESULT: usize = 16;

/// `ef`, or a scan where it is so large a share of the documents that the earlier stages save less than they cost.
/// They save by skipping vectors, so short documents come to that sooner.
pub(crate) fn or_scan(ef: usize, documents: usize, snapshot: &Snapshot) -> usize {
    let length = snapshot.vectors() / snapshot.documents().max(1);
    if ef >= documents * length.clamp(16, 100) / 100 { usize::MAX } else { ef }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scored {
    pub(crate) score: f32,
    pub(crate) address: Address,
}

impl Scored {
    /// Keeps the best `count`, best first.
    pub(crate) fn keep_best(scored: &mut Vec<Self>, count: usize) {
        let order = |a: &Self, b: &Self| b.score.total_cmp(&a.score).then(a.address.cmp(&b.address));
        if count < scored.len() {
            scored.select_nth_unstable_by(count, order);
            scored.truncate(count);
        }
        scored.sort_unstable_by(order);
    }

    pub(crate) fn into_hits(scored: Vec<Self>, snapshot: &Snapshot, query: &Query) -> Result<Vec<Hit>> {
        let total_weight = query.total_weight().max(f32::MIN_POSITIVE);
        scored.iter().for_each(|Self { address, .. }| {
            mv_kernels::prefetch(snapshot.segment(*address).records().get(address.doc).get(..1).unwrap_or_default())
        });
        let hit = |Self { score, address }| {
            let segment = snapshot.segment(address);
            let record = segment.record(address.doc)?;
            let metadata = segment.metadata(address.doc, &record)?;
            require!(
                !score.is_infinite(),
                "the score of document {:?} overflows f32; scale the vectors or the weights down",
                record.id
            );
            Ok(Hit { id: record.id.to_owned(), score, normalized_score: score / total_weight, metadata })
        };
        scored.into_iter().map(hit).collect()
    }
}

pub(crate) struct Search<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) allowed: &'a Allowed<'a>,
    pub(crate) query: &'a Query<'a>,
    pub(crate) k: usize,
    /// From the number of allowed documents up, all of them are scored.
    pub(crate) ef: usize,
    pub(crate) strategy: Strategy,
}

impl Search<'_> {
    /// The best documents, and the effort that finding them came to.
    pub(crate) fn run(&self) -> Result<(Vec<Scored>, usize)> {
        if self.k == 0 || self.query.len() == 0 {
            return Ok((Vec::new(), self.ef));
        }
        let (mut rescorer, mut ef) = (Rescorer::new(self.snapshot, self.query), self.ef.max(self.k));
        let mut scored = loop {
            let Some(router) = self.snapshot.router().filter(|_| ef.max(ALWAYS_SCANNED) < self.allowed.count) else {
                break rescorer.score_all(self.allowed.addresses())?;
            };
            let found = match router.routes_points {
                true => Some(self.among_points(router, ef, &mut rescorer)?),
                false => self.among_sets(router, ef, &mut rescorer)?,
            };
            match found.filter(|found| found.len() >= self.k) {
                Some(found) => break found,
                None => ef = or_scan(ef * RETRY_FACTOR, self.allowed.count, self.snapshot),
            }
        };
        Scored::keep_best(&mut scored, self.k);
        Ok((scored, ef))
    }

    fn scorer<'s>(&'s self, estimator: &'s Estimator, part: usize, passes_through: bool) -> SegmentScorer<'s> {
        let routes = self.snapshot.parts[part].segment.routes();
        SegmentScorer { estimator, routes, mask: &self.allowed.masks[part], passes_through }
    }

    /// The best `count` of what `walk` finds in each part that has allowed documents, with estimates scaled by `unit`.
    fn best_of_parts(&self, count: usize, unit: f32, mut walk: impl FnMut(usize) -> Walk) -> Vec<Scored> {
        let mut found = Vec::new();
        for part in (0..self.snapshot.parts.len()).filter(|part| self.allowed.masks[*part].count > 0) {
            let scored = |Neighbour { node, score }| Scored {
                score: score * unit,
                address: Address { part: part as u32, doc: node },
            };
            found.extend(walk(part).results().take(count).map(scored));
        }
        if self.snapshot.parts.len() > 1 {
            Scored::keep_best(&mut found, count);
        }
        found
    }

    fn walk_from(&self, docs: &[u32], part: usize, ef: usize, scorer: &mut SegmentScorer) -> Walk {
        let mut walk = Walk::new(self.snapshot.parts[part].segment.len(), ef);
        walk.offer(docs, scorer);
        walk
    }

    fn among_points(&self, router: &Router, ef: usize, rescorer: &mut Rescorer) -> Result<Vec<Scored>> {
        let placed = router.space.place_query(&self.query.vectors);
        let estimator = Estimator::for_points(router, &placed.vectors, &self.query.weights);
        let extent = Effort::point_finalists(ef, self.k);
        let ef = ef.max(extent.least);
        let mut candidates = self.best_of_parts(ef, placed.factor * self.query.total_weight(), |part| {
            let (segment, mask) = (&self.snapshot.parts[part].segment, &self.allowed.masks[part]);
            let scorer = &mut self.scorer(&estimator, part, true);
            // A filter lengthens the walk by as much as it shortens the list of all matches.
            let visits = ef * VISITS_PER_RESULT * segment.len() / mask.count;
            match segment.links().filter(|_| visits < mask.count) {
                Some(links) => mv_kernels::active().vectorize(
                    #[inline(always)]
                    || Walk::search(&links, ef, scorer),
                ),
                None => self.walk_from(&mask.docs(), part, ef, scorer),
            }
        });
        rescorer.rescore(&mut candidates, &mut Cutoff::new(extent, self.k))?;
        Ok(candidates)
    }

    /// None if the query is too hard for this effort.
    fn among_sets(&self, router: &Router, ef: usize, rescorer: &mut Rescorer) -> Result<Option<Vec<Scored>>> {
        let documents: usize = self.snapshot.parts.iter().map(|part| part.segment.len()).sum();
        let selectivity = self.allowed.count as f32 / documents as f32;
        let effort = Effort::new(ef, self.k, selectivity);
        let place = |query: &Query| router.space.place_query(&query.vectors);
        let merged = merge(self.query, &place(self.query).vectors, effort.merge_budget);
        let (placed, is_l2) = (place(&merged), self.snapshot.options().metric == Metric::L2);

        let estimator = Estimator::new(router, &placed.vectors, &merged.weights, is_l2, &effort);
        let enter = |wanted| enter(self.snapshot, self.allowed, &estimator.probes(&effort), wanted);
        let navigates = self.strategy != Strategy::Graph && self.allowed.count > ESTIMATE_ALL_FACTOR * effort.entries;
        // Where all are estimated anyway, a short list still shows how the filter treats the nearest documents.
        let entries = if navigates {
            Some(enter(effort.entries))
        } else {
            (0.05..1.0).contains(&selectivity).then(|| enter(self.k))
        };
        // If it shuts those out, the best of the rest lie close together, and estimates tell them apart badly.
        if entries.as_ref().is_some_and(|entries| entries.selectivity < selectivity / 3.0) {
            return Ok(None);
        }
        let entries = entries.filter(|entries| navigates && entries.count >= effort.entries / 2);

        // Under L2 the table holds half of each similarity.
        let unit = placed.factor * merged.total_weight() * if is_l2 { 2.0 } else { 1.0 };
        let kept = effort.refined.most;
        let mut candidates = self.best_of_parts(kept, unit, |part| {
            let (segment, mask) = (&self.snapshot.parts[part].segment, &self.allowed.masks[part]);
            let links = segment.links().filter(|_| self.strategy != Strategy::Navigation);
            let entered = entries
                .as_ref()
                .filter(|_| segment.navigation().is_some())
                .map(|entries| (&entries.docs[part], entries.count));
            let scorer = &mut self.scorer(&estimator, part, self.strategy == Strategy::Graph);
            match (links, entered) {
                (Some(links), _) if self.strategy == Strategy::Graph => Walk::search(&links, kept, scorer),
                (_, None) => self.walk_from(&mask.docs(), part, kept, scorer),
                (links, Some((docs, all))) => {
                    let mut walk = self.walk_from(docs, part, kept, scorer);
                    links
                        .iter()
                        .for_each(|links| walk.expand(links, 0, (effort.reach * docs.len() + all / 2) / all, scorer));
                    walk
                }
            }
        });
        let mut last_stage = effort.refined;
        // With gamma above 1, more than each lane's best vector counts, so candidates are only rescored in full.
        if self.query.gamma == 1 {
            let mut cutoff = Cutoff::new(effort.refined, self.k);
            Rescorer::rough(self.snapshot, &merged).refine(&estimator, &mut candidates, &mut cutoff)?;
            if cutoff.fell_short() {
                return Ok(None);
            }
            Scored::keep_best(&mut candidates, effort.finalists.most);
            last_stage = effort.finalists;
        }
        let mut cutoff = Cutoff::new(last_stage, self.k);
        rescorer.rescore(&mut candidates, &mut cutoff)?;
        Ok((!cutoff.fell_short()).then_some(candidates))
    }
}
