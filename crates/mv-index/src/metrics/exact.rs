//! The true best documents, from the original vectors.

use std::collections::HashSet;

use super::Ranking;
use crate::error::require;
use crate::similarity::usim;
use crate::{Metric, Recall, Reference, Result};

/// Scores that differ by less than this share are a tie: f32 sums are no more exact.
const TIE: f32 = 1e-6;

fn least_tying(score: f32) -> f32 {
    score - TIE * score.abs()
}

/// Exact f32 search over documents that pass by in batches. It holds only each query's best.
#[derive(Clone, Debug)]
pub struct ExactSearch<'a> {
    queries: &'a [&'a [f32]],
    dim: usize,
    metric: Metric,
    pub(super) k: usize,
    /// The best `k` and one more, and whatever ties with the last of them.
    best: Vec<Ranking>,
}

impl<'a> ExactSearch<'a> {
    /// Starts a search for the best `k` of each query.
    pub fn new(queries: &'a [&'a [f32]], dim: usize, metric: Metric, k: usize) -> Result<Self> {
        require!(k > 0, "recall needs a k of at least 1");
        Ok(Self { queries, dim, metric, k, best: vec![Ranking::new(); queries.len()] })
    }

    /// Scores more documents, given as ids and vectors.
    pub fn add(&mut self, documents: &[(&str, &[f32])]) -> Result<()> {
        let vectors: Vec<&[f32]> = documents.iter().map(|(_, vectors)| *vectors).collect();
        for (query, best) in self.queries.iter().zip(&mut self.best) {
            if self.metric != Metric::L2 && query.iter().all(|x| *x == 0.0) || query.is_empty() {
                continue;
            }
            let scores = usim(query, &vectors, self.dim, self.metric, None, 1)?;
            let mut all: Vec<f32> = best.iter().map(|(_, score)| *score).chain(scores.iter().copied()).collect();
            let least = if all.len() <= self.k {
                f32::NEG_INFINITY
            } else {
                least_tying(*all.select_nth_unstable_by(self.k, |a, b| b.total_cmp(a)).1)
            };
            best.retain(|(_, score)| *score >= least);
            let entering = documents.iter().zip(scores).filter(|(_, score)| *score >= least);
            best.extend(entering.map(|((id, _), score)| ((*id).to_owned(), score)));
            best.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        Ok(())
    }

    /// Each query's best `k`, then one more in case a hit is to be ignored, then any that tie with that.
    pub fn rankings(&self) -> &[Ranking] {
        &self.best
    }

    /// The recall of `found`, one ranking for each query, which searches at `ef` gave. Empty queries are left out.
    pub fn recall(&self, found: &[Ranking], ef: Option<usize>) -> Recall {
        let share = |(best, found): (&Ranking, &Ranking)| {
            let least = least_tying(best[self.k.min(best.len()) - 1].1);
            let right: HashSet<&String> = best.iter().filter(|(_, score)| *score >= least).map(|(id, _)| id).collect();
            found.iter().take(self.k).filter(|(id, _)| right.contains(id)).count() as f64
                / self.k.min(best.len()) as f64
        };
        let shares: Vec<f64> = self.best.iter().zip(found).filter(|(best, _)| !best.is_empty()).map(share).collect();
        let count = shares.len().max(1) as f64;
        let mean = shares.iter().sum::<f64>() / count;
        let variance = shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        let margin = 1.96 * (variance / count).sqrt();
        let interval = ((mean - margin).max(0.0) as f32, (mean + margin).min(1.0) as f32);
        Recall { k: self.k, ef, recall: mean as f32, interval, queries: shares.len(), reference: Reference::Exact }
    }
}

#[test]
fn batches_merge_and_ties_count_as_right() {
    let queries: [&[f32]; 2] = [&[1.0], &[]];
    let mut exact = ExactSearch::new(&queries, 1, Metric::Dot, 2).unwrap();
    exact.add(&[("low", &[1.0]), ("tie", &[2.0])]).unwrap();
    exact.add(&[("twin", &[2.0]), ("top", &[-1.0, 3.0])]).unwrap();
    let recall = |ids: [&str; 2]| exact.recall(&[ids.map(|id| (id.into(), 0.0)).into(), vec![]], None).recall;
    assert_eq!([recall(["top", "twin"]), recall(["top", "tie"]), recall(["top", "low"])], [1.0, 1.0, 0.5]);
}
