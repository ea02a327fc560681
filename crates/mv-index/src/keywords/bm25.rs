//! The BM25 of every document that holds a keyword.

use super::asked::asked_terms;
use super::inverted::Totals;
use super::{KeywordStatistics, Keywords};
use crate::constants::keywords::{LENGTH_PENALTY, SATURATION};
use crate::snapshot::{Part, Snapshot};
use crate::storage::terms::{Posting, Postings};
use crate::{Error, Result};

/// What one part has of the terms that are asked for.
struct PartTerms<'a> {
    part: &'a Part,
    lengths: &'a [u32],
    /// With the deleted documents.
    totals: Totals,
    postings: Vec<Postings<'a>>,
}

impl<'a> PartTerms<'a> {
    fn find<'t>(part: &'a Part, asked: impl Iterator<Item = &'t String>) -> Result<Self> {
        let (terms, totals) = part.segment.inverted.of(&part.segment)?;
        let postings = asked.map(|term| terms.postings(term).ok_or_else(|| damaged(part))).collect::<Result<_>>()?;
        Ok(Self { part, lengths: terms.lengths, totals, postings })
    }

    /// Adds its live documents.
    fn count_in(&self, statistics: &mut KeywordStatistics) -> Result<()> {
        let deleted = Totals::of(self.part.deleted().into_iter().filter_map(|doc| self.lengths.get(doc as usize)));
        statistics.texts += self.totals.texts - deleted.texts;
        statistics.terms += self.totals.terms - deleted.terms;
        for (holders, postings) in statistics.holders.iter_mut().zip(&self.postings) {
            if deleted.texts == 0 {
                *holders += u64::from(postings.documents);
                continue;
            }
            let count_if_live = |Posting { doc, .. }| {
                *holders += u64::from(self.part.is_live(doc));
                Some(())
            };
            postings.try_for_each(count_if_live).ok_or_else(|| damaged(self.part))?;
        }
        Ok(())
    }

    fn score(&self, weights: &[f32], mean_length: f32) -> Result<Vec<f32>> {
        if self.postings.iter().all(|postings| postings.documents == 0) {
            return Ok(Vec::new());
        }
        let fixed_cost = SATURATION * (1.0 - LENGTH_PENALTY);
        let cost_per_term = SATURATION * LENGTH_PENALTY / mean_length;
        let mut scores = vec![0.0; self.lengths.len()];
        for (postings, weight) in self.postings.iter().zip(weights) {
            let add = |Posting { doc, count }| {
                let cost = fixed_cost + cost_per_term * *self.lengths.get(doc as usize)? as f32;
                scores[doc as usize] += weight * count as f32 / (count as f32 + cost);
                Some(())
            };
            postings.try_for_each(add).ok_or_else(|| damaged(self.part))?;
        }
        Ok(scores)
    }
}

fn damaged(part: &Part) -> Error {
    part.segment.frame.damaged("its terms are unreadable")
}

/// Keywords, looked up in one version of an index.
pub(crate) struct Lookup<'a> {
    /// How often each term is asked for.
    repeats: Vec<u32>,
    parts: Vec<PartTerms<'a>>,
}

/// The scores of keywords.
pub(crate) struct Bm25 {
    /// For each part, that of each document, deleted or not. Empty where none holds a keyword.
    pub(crate) scores: Vec<Vec<f32>>,
    /// What a text would near if it held every keyword very often.
    pub(crate) ceiling: f32,
    /// Their standard deviation over all texts.
    pub(crate) deviation: f32,
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot, keywords: &Keywords) -> Result<Self> {
        keywords.validate()?;
        let asked = asked_terms(keywords.text);
        let parts = snapshot.parts.iter().map(|part| PartTerms::find(part, asked.keys())).collect::<Result<_>>()?;
        Ok(Self { repeats: asked.into_values().collect(), parts })
    }

    /// Of the live documents, and without a spread. A filter does not change them, and so changes no score.
    pub(crate) fn statistics(&self) -> Result<KeywordStatistics> {
        let mut statistics = KeywordStatistics { holders: vec![0; self.repeats.len()], ..Default::default() };
        self.parts.iter().try_for_each(|part| part.count_in(&mut statistics))?;
        Ok(statistics)
    }

    pub(crate) fn score(&self, statistics: &KeywordStatistics) -> Result<Bm25> {
        statistics.require_terms(self.repeats.len())?;
        let weigh = |(holders, repeats): (&u64, &u32)| statistics.rarity(*holders) * *repeats as f32;
        let weights: Vec<f32> = statistics.holders.iter().zip(&self.repeats).map(weigh).collect();
        let scores = self.parts.iter().map(|part| part.score(&weights, statistics.mean_length()));
        Ok(Bm25 {
            scores: scores.collect::<Result<_>>()?,
            ceiling: weights.iter().sum(),
            deviation: statistics.deviation(&weights),
        })
    }
}
