//! What scores depend on besides the document.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::constants::keywords::{MOST_DEVIATIONS, SATURATION, SOUGHT_HOLDERS};
use crate::error::require;

/// What one search with keywords needs to know of all documents.
///
/// An index finds its own. Shards that are given [those of all](KeywordStatistics::of_all) score as one index would.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KeywordStatistics {
    pub(super) texts: u64,
    /// In all texts together.
    pub(super) terms: u64,
    /// For each term that is asked for, how many texts hold it.
    pub(super) holders: Vec<u64>,
    /// The standard deviation of the USim of the query, if there is one.
    pub(crate) spread: f32,
}

impl KeywordStatistics {
    /// Those of several indexes together, each from [`Index::keyword_statistics`](crate::Index::keyword_statistics)
    /// for the same search.
    pub fn of_all(parts: &[Self]) -> Result<Self> {
        let asked = parts.first().map_or(0, |first| first.holders.len());
        parts.iter().try_for_each(|part| part.require_terms(asked))?;
        let sum = |count: &dyn Fn(&Self) -> u64| parts.iter().map(count).fold(0, u64::saturating_add);
        let spreads: Vec<f32> = parts.iter().map(|part| part.spread).filter(|spread| *spread > 0.0).collect();
        Ok(Self {
            texts: sum(&|part| part.texts),
            terms: sum(&|part| part.terms),
            holders: (0..asked).map(|at| sum(&|part| part.holders[at])).collect(),
            spread: spreads.iter().sum::<f32>() / spreads.len().max(1) as f32,
        })
    }

    pub(super) fn require_terms(&self, asked: usize) -> Result<()> {
        require!(self.holders.len() == asked, "the statistics are of other keywords");
        Ok(())
    }

    pub(super) fn mean_length(&self) -> f32 {
        self.terms.max(1) as f32 / self.texts.max(1) as f32
    }

    /// The inverse document frequency of a term with so many holders, as Lucene has it. Zero for one that none holds.
    pub(super) fn rarity(&self, holders: u64) -> f32 {
        let others = self.texts.saturating_sub(holders);
        if holders == 0 { 0.0 } else { ((others as f64 + 0.5) / (holders as f64 + 0.5)).ln_1p() as f32 }
    }

    /// The standard deviation of BM25 over the texts, if terms of these weights fell into them once each and by chance.
    pub(super) fn deviation(&self, weights: &[f32]) -> f32 {
        let variance_of = |(holders, weight): (&u64, &f32)| {
            let chance = (holders.saturating_sub(SOUGHT_HOLDERS) as f32 / self.texts.max(1) as f32).min(1.0);
            chance * (1.0 - chance) * (weight / (1.0 + SATURATION)).powi(2)
        };
        let variance: f32 = self.holders.iter().zip(weights).map(variance_of).sum();
        variance.sqrt().max(weights.iter().sum::<f32>() / MOST_DEVIATIONS)
    }
}
