//! What one search is asked, which all its stages look at.

use mv_graph::internal::Scorer;

use super::estimate::{Estimator, SegmentScorer, Shut};
use super::{Allowed, Query, Scored, SearchOptions};
use crate::Result;
use crate::constants::keywords::MATCHES_PER_CANDIDATE;
use crate::constants::search::{CROWDED_FROM, USUAL_K};
use crate::model::{Route, Stored};
use crate::snapshot::{Address, Snapshot};

/// The rank down to which the best documents are evidence. Fewer than the usual k say too little.
pub(crate) fn judged_rank(k: usize) -> usize {
    k.max(USUAL_K)
}

#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) allowed: &'a Allowed<'a>,
    pub(crate) query: &'a Query<'a>,
    pub(crate) options: &'a SearchOptions<'a>,
    /// The documents that a trial query was made from. Their links would lead a walk straight to its goal.
    pub(crate) sources: &'a [Address],
}

impl<'a> Search<'a> {
    /// How many of the best documents one pass looks at, to find the best `k` among them.
    pub(super) fn depth(&self) -> usize {
        self.allowed.groups().map_or(self.options.k, |_| judged_rank(self.options.k).saturating_mul(CROWDED_FROM))
    }

    pub(super) fn scorer<'s>(&'s self, estimator: &'s Estimator, part: u32, shut: Shut) -> SegmentScorer<'s> {
        let routes = self.snapshot.parts[part as usize].segment.routes();
        SegmentScorer { estimator, routes, mask: &self.allowed.masks[part as usize], shut }
    }

    /// The estimates of some documents, without any bonus. Those of one part should come together.
    pub(super) fn estimate(&self, estimator: &Estimator, addresses: &[Address]) -> Vec<Scored> {
        let mut estimates = Vec::with_capacity(addresses.len());
        for in_part in addresses.chunk_by(|a, b| a.part == b.part) {
            let docs: Vec<u32> = in_part.iter().map(|address| address.doc).collect();
            let mut scores = vec![0.0; docs.len()];
            self.scorer(estimator, in_part[0].part, Shut::PassedThrough).score(&docs, &mut scores);
            let estimate = |(&address, score): (&Address, f32)| Scored { score: score * estimator.unit(), address };
            estimates.extend(in_part.iter().zip(scores).map(estimate));
        }
        estimates
    }

    /// A document's route, if it has a sound one that lists its vectors.
    #[inline]
    pub(super) fn route(&self, address: Address) -> Option<Route<'a>> {
        let part = &self.snapshot.parts[address.part as usize];
        let router = self.snapshot.router_of(part).filter(|router| !router.routes_points)?;
        router.read(part.segment.routes().get(address.doc))
    }

    /// A damaged route can name rows that its document lacks.
    #[inline]
    pub(super) fn check_rows(&self, address: Address, rows: &[u32], stored: &Stored) -> Result<()> {
        let last = rows.iter().fold(0, |last, row| last.max(*row));
        if (last as usize) < stored.rows() { Ok(()) } else { Err(self.snapshot.segment(address).damaged(address.doc)) }
    }

    /// Adds the best matches of any keywords to the vectors' `estimates`, and gives all their bonus. Best come first.
    pub(super) fn fuse(&self, estimator: &Estimator, estimates: &mut Vec<Scored>) {
        let Some(bonus) = self.query.bonus else { return };
        let count = (estimates.len() as f32 * MATCHES_PER_CANDIDATE) as usize;
        let count = count.max(self.depth());
        let mut matches = self.allowed.best_matches(bonus, count);
        Scored::keep_best(&mut matches, count);
        let mut addresses: Vec<Address> = matches.iter().map(|found| found.address).collect();
        addresses.sort_unstable();
        estimates.extend(self.estimate(estimator, &addresses));
        estimates.sort_unstable_by_key(|estimate| estimate.address);
        estimates.dedup_by_key(|estimate| estimate.address);
        estimates.iter_mut().for_each(|estimate| estimate.score += bonus.of(estimate.address));
        Scored::keep_best(estimates, usize::MAX);
    }
}
