//! One search, from a checked query to the best documents.

use mv_graph::{Neighbour, Walk};

use super::allowed::Allowed;
use super::estimate::{Estimator, SegmentScorer};
use super::{Query, Rescorer, Scored, Strategy};
use crate::Result;
use crate::model::Router;
use crate::snapshot::{Address, Part, Snapshot};

/// So few documents are scored in full in the time that routing takes.
const ALWAYS_SCANNED: usize = 64;
/// A query that proves too hard for its effort starts again with this many times as much.
const RETRY_FACTOR: usize = 4;

/// `ef`, or a scan where it is so large a share of the documents that the earlier stages save less than they cost.
/// They save by skipping vectors, so short documents come to that sooner.
pub(crate) fn or_scan(ef: usize, documents: usize, snapshot: &Snapshot) -> usize {
    if ef >= documents * snapshot.mean_length().clamp(16, 100) / 100 { usize::MAX } else { ef }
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
        let (mut scored, mut reached) = (Vec::new(), 0);
        let generation = |part| self.snapshot.router_of(part).map(std::ptr::from_ref);
        for (at, part) in self.snapshot.parts.iter().enumerate() {
            if self.snapshot.parts[..at].iter().all(|earlier| generation(earlier) != generation(part)) {
                let router = self.snapshot.router_of(part).map(std::ptr::from_ref);
                let is_its = |part: &Part| self.snapshot.router_of(part).map(std::ptr::from_ref) == router;
                let allowed = &self.allowed.within(self.snapshot, is_its);
                let (found, ef) = Search { allowed, ..*self }.in_generation(self.snapshot.router_of(part))?;
                scored.extend(found);
                reached = reached.max(ef);
            }
        }
        Scored::keep_best(&mut scored, self.k);
        Ok((scored, reached))
    }

    /// The same where one router made the routes of all allowed documents.
    fn in_generation(&self, router: Option<&Router>) -> Result<(Vec<Scored>, usize)> {
        let (mut rescorer, mut ef) = (Rescorer::new(self.snapshot, self.query), self.ef.max(self.k));
        let mut scored = loop {
            let Some(router) = router.filter(|_| ef.max(ALWAYS_SCANNED) < self.allowed.count) else {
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

    pub(super) fn scorer<'s>(
        &'s self,
        estimator: &'s Estimator,
        part: usize,
        passes_through: bool,
    ) -> SegmentScorer<'s> {
        let routes = self.snapshot.parts[part].segment.routes();
        SegmentScorer { estimator, routes, mask: &self.allowed.masks[part], passes_through }
    }

    /// The best `count` of what `walk` finds in each part that has allowed documents, with estimates scaled by `unit`.
    pub(super) fn best_of_parts(&self, count: usize, unit: f32, mut walk: impl FnMut(usize) -> Walk) -> Vec<Scored> {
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

    pub(super) fn walk_from(&self, docs: &[u32], part: usize, ef: usize, scorer: &mut SegmentScorer) -> Walk {
        let mut walk = Walk::new(self.snapshot.parts[part].segment.len(), ef);
        walk.offer(docs, scorer);
        walk
    }
}
