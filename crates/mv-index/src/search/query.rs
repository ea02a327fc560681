//! A checked query.

use std::borrow::Cow;

use super::bonus::Bonus;
use crate::document::{Gap, clean, given_row};
use crate::error::require;
use crate::limits::{MAX_MAGNITUDE, MAX_QUERY_VECTORS};
use crate::model::{Codec, PreparedQuery};
use crate::snapshot::Address;
use crate::{IndexOptions, Metric, Result};

/// What a document's score is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scoring {
    Usim,
    /// The query is a document too. Its weights are equal, and add up to one.
    EdgeWeight,
}

#[derive(Clone)]
pub(crate) struct Query<'a> {
    pub(crate) vectors: Cow<'a, [f32]>,
    pub(crate) weights: Vec<f32>,
    pub(crate) gamma: usize,
    pub(crate) scoring: Scoring,
    pub(crate) gaps: Vec<Gap>,
    /// What its keywords add.
    pub(crate) bonus: Option<&'a Bonus>,
}

impl<'a> Query<'a> {
    pub(crate) fn new(
        vectors: &'a [f32],
        weights: Option<&[f32]>,
        gamma: usize,
        options: &IndexOptions,
    ) -> Result<Self> {
        require!(gamma > 0, "gamma must be at least 1");
        let cleaned =
            clean(vectors, options.dim, options.metric, MAX_QUERY_VECTORS).map_err(|error| error.about("the query"))?;
        let (given, kept) = (vectors.len() / options.dim, cleaned.vectors.len() / options.dim);
        let weights = match weights {
            None => vec![1.0; kept],
            Some(weights) => {
                require!(weights.len() == given, "the query has {given} vectors but {} weights", weights.len());
                for weight in weights {
                    require!(
                        (0.0..=MAX_MAGNITUDE).contains(weight),
                        "a weight must be from 0 to {MAX_MAGNITUDE:e}, not {weight}"
                    );
                }
                (0..kept).map(|row| weights[given_row(row, &cleaned.gaps)]).collect()
            }
        };
        // A sum that overflows is noticed in its hit, but dot products could overflow both ways and lose a document.
        let largest_score = weights.iter().sum::<f32>() * cleaned.magnitude * options.dim as f32 * MAX_MAGNITUDE;
        require!(
            options.metric != Metric::Dot || largest_score.is_finite(),
            "the query's scores could overflow f32; scale its vectors or its weights down"
        );
        Ok(Self { vectors: cleaned.vectors, weights, gamma, scoring: Scoring::Usim, gaps: cleaned.gaps, bonus: None })
    }

    /// A MaxSim query of vectors that are already clean.
    pub(crate) fn weighted(vectors: impl Into<Cow<'a, [f32]>>, weights: Vec<f32>) -> Self {
        Self { vectors: vectors.into(), weights, gamma: 1, scoring: Scoring::Usim, gaps: Vec::new(), bonus: None }
    }

    pub(crate) fn len(&self) -> usize {
        self.weights.len()
    }

    pub(crate) fn dim(&self) -> usize {
        self.vectors.len() / self.len()
    }

    pub(crate) fn total_weight(&self) -> f32 {
        self.weights.iter().sum()
    }

    /// What a score is divided by to compare across queries.
    pub(crate) fn norm(&self) -> f32 {
        let keywords_alone = self.bonus.filter(|_| self.len() == 0);
        keywords_alone.map_or_else(|| self.total_weight(), Bonus::ceiling).max(f32::MIN_POSITIVE)
    }

    #[inline]
    pub(crate) fn bonus_of(&self, address: Address) -> f32 {
        self.bonus.map_or(0.0, |bonus| bonus.of(address))
    }

    /// Whether only each query vector's best match counts.
    #[inline]
    pub(crate) fn is_maxsim(&self) -> bool {
        self.scoring == Scoring::Usim && self.gamma == 1
    }

    /// The score of a document's codes, for which `prepared` is this query made ready.
    #[inline]
    pub(crate) fn score(&self, codec: &Codec, prepared: &mut PreparedQuery, codes: &[u8]) -> f32 {
        // Between two single vectors, both ways are the same.
        let are_points = || self.len() == 1 && codes.len() == codec.encoder.code_len();
        match (self.scoring, self.gamma) {
            (Scoring::EdgeWeight, _) if !are_points() => codec.edge_weight(prepared, codes),
            (_, 1) => codec.maxsim(prepared, &self.weights, codes, None),
            (_, gamma) => codec.usim(prepared, &self.weights, codes, gamma),
        }
    }
}

/// The queries that have any vectors, of which there must be one.
pub(crate) fn usable_queries<'a>(queries: &[&'a [f32]], options: &IndexOptions) -> Result<Vec<Query<'a>>> {
    let check = |(at, query): (usize, &&'a [f32])| {
        Query::new(query, None, 1, options).map_err(|error| error.about(format_args!("query {at}")))
    };
    let mut usable: Vec<Query> = queries.iter().enumerate().map(check).collect::<Result<_>>()?;
    usable.retain(|query| query.len() > 0);
    require!(!usable.is_empty(), "at least one query with vectors is needed");
    Ok(usable)
}

/// The weighted mean of rows; zero if the weights are.
pub(crate) fn weighted_mean(vectors: &[f32], weights: &[f32]) -> Vec<f32> {
    let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    let mut mean = vec![0.0; vectors.len() / weights.len()];
    for (vector, weight) in vectors.chunks_exact(mean.len()).zip(weights) {
        let share = weight / total;
        mean.iter_mut().zip(vector).for_each(|(mean, x)| *mean += share * x);
    }
    mean
}
