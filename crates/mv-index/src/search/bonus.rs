//! What keywords add to each document's score.
//!
//! The bonus is known before the search starts, and does not depend on what that finds. So every stage can add it, and
//! a document scores the same on any page and under any filter.

use mv_graph::internal::Scorer;

use super::estimate::{Estimator, Shut};
use super::groups::in_final_order;
use super::page::{Pages, Ranking};
use super::{Allowed, Query, Rescorer, Scored, Search};
use crate::constants::keywords::{MATCHES_PER_CANDIDATE, SPREAD_DOCUMENTS, SPREAD_OUTLIERS, SPREAD_SPAN};
use crate::keywords::{Bm25, Lookup};
use crate::snapshot::{Address, Snapshot};
use crate::{KeywordStatistics, Keywords, Result};

/// Scores that are compared with a threshold at once.
const BLOCK: usize = 16;
/// Where the best matches fall into too few groups, so many times as many are looked at.
const DEEPENING: usize = 8;

pub(crate) struct Bonus {
    bm25: Bm25,
    /// From BM25 to the units of USim; 1 where there is no query to join it with.
    factor: f32,
}

impl Bonus {
    pub(crate) fn new(snapshot: &Snapshot, query: &Query, keywords: &Keywords) -> Result<Self> {
        let Keywords { weight, statistics, .. } = *keywords;
        let lookup = Lookup::new(snapshot, keywords)?;
        let statistics = statistics.cloned().map_or_else(|| keyword_statistics(snapshot, &lookup, query), Ok)?;
        let bm25 = lookup.score(&statistics)?;
        // Where the vectors tell no documents apart, any unit leaves the order to the keywords.
        let spread = if statistics.spread > 0.0 { statistics.spread } else { 1.0 };
        let is_fused = query.len() > 0 && bm25.ceiling > 0.0;
        let factor = if is_fused { weight * spread / bm25.deviation } else { 1.0 };
        // An infinite one would turn a BM25 of zero into NaN.
        Ok(Self { factor: factor.min(f32::MAX), bm25 })
    }

    #[inline]
    pub(crate) fn of(&self, Address { part, doc }: Address) -> f32 {
        self.bm25.scores[part as usize].get(doc as usize).map_or(0.0, |score| self.factor * score)
    }

    /// See [`Bm25::ceiling`].
    pub(crate) fn ceiling(&self) -> f32 {
        self.bm25.ceiling
    }

    /// At least the `count` allowed documents with the highest BM25, and all that tie with them, in no order.
    fn best(&self, allowed: &Allowed, count: usize) -> Vec<Scored> {
        let (mut best, mut least, mut room) = (Vec::new(), f32::MIN_POSITIVE, count.saturating_mul(2));
        for (part, mask) in allowed.parts() {
            for (block, first) in self.bm25.scores[part as usize].chunks(BLOCK).zip((0..).step_by(BLOCK)) {
                // Not `any`, whose early exit would keep this from being one comparison.
                if !block.iter().fold(false, |found, score| found | (*score >= least)) {
                    continue;
                }
                let better = block.iter().zip(first..).filter(|(score, doc)| **score >= least && mask.has(*doc));
                best.extend(better.map(|(&score, doc)| Scored { score, address: Address { part, doc } }));
                if best.len() > room {
                    least = best.select_nth_unstable_by(count, |a, b| b.score.total_cmp(&a.score)).1.score;
                    best.retain(|kept| kept.score >= least);
                    room = 2 * best.len();
                }
            }
        }
        best
    }
}

/// A search by BM25 alone.
pub(super) struct KeywordRanking<'a> {
    pub(super) pages: Pages<'a>,
    pub(super) bonus: &'a Bonus,
}

impl Ranking for KeywordRanking<'_> {
    fn best(&mut self, count: usize) -> Result<Vec<Scored>> {
        let Pages { snapshot, allowed } = self.pages;
        let mut depth = count;
        loop {
            let matches = self.bonus.best(allowed, depth);
            let are_all = matches.len() < depth;
            let best = in_final_order(matches, count, snapshot, allowed.groups())?;
            if are_all || best.len() == count {
                return Ok(best);
            }
            depth = depth.saturating_mul(DEEPENING);
        }
    }

    fn score_all(&mut self, addresses: &[Address]) -> Result<Vec<Scored>> {
        let scored = addresses.iter().map(|&address| Scored { score: self.bonus.of(address), address });
        Ok(scored.filter(|scored| scored.score > 0.0).collect())
    }
}

pub(crate) fn keyword_statistics(snapshot: &Snapshot, lookup: &Lookup, query: &Query) -> Result<KeywordStatistics> {
    let mut statistics = lookup.statistics()?;
    if query.len() > 0 {
        statistics.spread = spread(snapshot, query)?;
    }
    Ok(statistics)
}

/// About the standard deviation of a query's scores. It is taken on the same documents however segments divide them.
fn spread(snapshot: &Snapshot, query: &Query) -> Result<f32> {
    let mut sample = Vec::new();
    for (live, part) in snapshot.parts.iter().zip(0..) {
        let docs = live.live_docs().take(SPREAD_DOCUMENTS);
        sample.extend(docs.map(|doc| (live.segment.hashes()[doc as usize], Address { part, doc })));
    }
    sample.sort_unstable();
    let mut rescorer = Rescorer::rough(snapshot, query);
    let score = |(_, address)| Ok(Scored { score: rescorer.score(&snapshot.stored(address)?), address });
    let mut scored: Vec<Scored> = sample.into_iter().take(SPREAD_DOCUMENTS).map(score).collect::<Result<_>>()?;
    Scored::keep_best(&mut scored, usize::MAX);
    let outliers = scored.len() * SPREAD_OUTLIERS / SPREAD_DOCUMENTS;
    let [highest, .., lowest] = scored[outliers..scored.len() - outliers] else { return Ok(0.0) };
    Ok((highest.score - lowest.score) / SPREAD_SPAN)
}

impl Search<'_> {
    /// Adds the best matches of any keywords to the vectors' `estimates`, and gives all their bonus. Best come first.
    pub(super) fn fuse(&self, estimator: &Estimator, estimates: &mut Vec<Scored>) {
        let Some(bonus) = self.query.bonus else { return };
        let count = (estimates.len() as f32 * MATCHES_PER_CANDIDATE) as usize;
        let count = count.max(self.depth());
        let mut matches = bonus.best(self.allowed, count);
        Scored::keep_best(&mut matches, count);
        matches.sort_unstable_by_key(|found| found.address);
        for in_part in matches.chunk_by(|a, b| a.address.part == b.address.part) {
            let docs: Vec<u32> = in_part.iter().map(|found| found.address.doc).collect();
            let mut scores = vec![0.0; docs.len()];
            self.scorer(estimator, in_part[0].address.part, Shut::PassedThrough).score(&docs, &mut scores);
            let estimate = |(found, score): (&Scored, f32)| Scored { score: score * estimator.unit(), ..*found };
            estimates.extend(in_part.iter().zip(scores).map(estimate));
        }
        estimates.sort_unstable_by_key(|estimate| estimate.address);
        estimates.dedup_by_key(|estimate| estimate.address);
        estimates.iter_mut().for_each(|estimate| estimate.score += bonus.of(estimate.address));
        Scored::keep_best(estimates, usize::MAX);
    }
}
