//! Weighing keywords against a query's vectors, and searching by keywords alone.

use super::bonus::Bonus;
use super::groups::in_final_order;
use super::page::{Pages, Ranking};
use super::{Query, Rescorer, Scored};
use crate::constants::keywords::{SPREAD_DOCUMENTS, SPREAD_OUTLIERS, SPREAD_SPAN};
use crate::keywords::Lookup;
use crate::snapshot::{Address, Snapshot};
use crate::{KeywordStatistics, Keywords, Result};

/// Where the best matches fall into too few groups, so many times as many are looked at.
const DEEPENING: usize = 8;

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
            let matches = allowed.best_matches(self.bonus, depth);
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
