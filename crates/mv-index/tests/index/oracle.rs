//! Scores and rankings by their definitions, in f64.

use std::collections::HashSet;

use mv_index::{Document, Hit, Index, Metric, SearchOptions};

#[derive(Clone, Copy, Debug)]
pub struct Oracle {
    pub dim: usize,
    pub metric: Metric,
}

impl Oracle {
    pub fn dot(dim: usize) -> Self {
        Self { dim, metric: Metric::Dot }
    }

    fn sim(self, a: &[f32], b: &[f32]) -> f64 {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>();
        match self.metric {
            Metric::Dot => dot(a, b),
            Metric::Cosine => dot(a, b) / (dot(a, a) * dot(b, b)).sqrt(),
            Metric::L2 => 2.0 * dot(a, b) - dot(a, a) - dot(b, b),
        }
    }

    /// The vectors must hold no padding.
    pub fn usim(self, query: &[f32], document: &[f32], options: &SearchOptions) -> f64 {
        let term = |(row, q): (usize, &[f32])| {
            let sims = document.chunks(self.dim).map(|d| self.sim(q, d));
            let mean = if options.gamma == 1 {
                sims.fold(f64::MIN, f64::max)
            } else {
                let mut sims: Vec<f64> = sims.collect();
                sims.sort_by(|a, b| b.total_cmp(a));
                sims.truncate(options.gamma);
                sims.iter().sum::<f64>() / sims.len() as f64
            };
            mean * options.weights.map_or(1.0, |weights| weights[row].into())
        };
        query.chunks(self.dim).enumerate().map(term).sum()
    }

    /// The share of `hits` that belong among the best k of `documents`; ties count. It also asserts what every search
    /// owes: min(k, matches) distinct documents of these, best first, with their metadata.
    #[track_caller]
    pub fn judge(self, hits: &[Hit], documents: &[Document], query: &[f32], options: &SearchOptions) -> f64 {
        assert_eq!(hits.len(), options.k.min(documents.len()));
        assert_eq!(hits.iter().map(|hit| &hit.id).collect::<HashSet<_>>().len(), hits.len());
        assert!(hits.is_sorted_by(|a, b| a.score >= b.score));
        let scores: Vec<f64> = documents.iter().map(|document| self.usim(query, &document.vectors, options)).collect();
        let Some(last) = hits.len().checked_sub(1) else { return 1.0 };
        let least = *scores.clone().select_nth_unstable_by(last, |a, b| b.total_cmp(a)).1;
        let is_right = |hit: &&Hit| {
            let at = documents.iter().position(|document| document.id == hit.id).expect("a hit is not allowed");
            assert_eq!(hit.metadata, documents[at].metadata);
            scores[at] >= least - 1e-5 * least.abs()
        };
        hits.iter().filter(is_right).count() as f64 / hits.len() as f64
    }

    #[track_caller]
    pub fn recall(self, index: &Index, documents: &[Document], queries: &[Vec<f32>], options: &SearchOptions) -> f64 {
        let judge = |query: &Vec<f32>| self.judge(&index.search(query, options).unwrap(), documents, query, options);
        queries.iter().map(judge).sum::<f64>() / queries.len() as f64
    }
}
