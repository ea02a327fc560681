//! Scoring documents that the caller names.

use std::collections::HashSet;

use mv_index::text::{TextHit, passage_ids};
use mv_index::{Error, Index, SearchOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::asked::Asked;
use super::search::Found;
use crate::call::Call;
use crate::limits::{MAX_ANSWER_NUMBERS, MAX_DOCUMENTS};
use crate::problem::{Cause, Result, require};
use crate::wire::{self, Hit, List, Query, Showing, slices};

fn passages_of(index: &Index, id: &str) -> Result<Vec<String>> {
    let passages = Some(passage_ids(index, id)?).filter(|passages| !passages.is_empty());
    Ok(passages.ok_or_else(|| Error::UnknownId(id.to_owned()))?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reranking {
    query: Query,
    /// Each is given once, and a text with its best passage. All must exist.
    ids: List<String, MAX_DOCUMENTS>,
    /// A weight for each of the query's vectors.
    #[serde(default, deserialize_with = "wire::floats")]
    weights: Option<Vec<f32>>,
    /// Each query vector scores the mean of its `gamma` best matches.
    #[schemars(range(min = 1))]
    #[serde(default, deserialize_with = "wire::whole")]
    gamma: Option<usize>,
    /// One of the server's models, for a text query to an index that has none of its own.
    model: Option<String>,
}

pub fn rerank(call: &Call, reranking: Reranking) -> Result<Found> {
    let Reranking { query, ids, weights, gamma, model } = reranking;
    let index = call.served()?.index.pinned()?;
    let asked = Asked::new(call, &index, query, model.as_deref())?;
    let ids: HashSet<&String> = ids.iter().collect();
    let passages = ids.iter().map(|id| passages_of(&index, id)).collect::<Result<Vec<_>>>()?.concat();
    let options = SearchOptions { weights: weights.as_deref(), gamma: gamma.unwrap_or(1), ..SearchOptions::top(0) };
    let ranked = index.rerank(asked.vectors(), &slices(&passages), &options)?.into_iter().map(TextHit::from);
    let mut seen = HashSet::new();
    let hits = ranked.filter(|hit| seen.insert(hit.id.clone())).map(|hit| Hit::new(hit, Showing::Plain)).collect();
    Ok(Found { hits, report: None, warnings: Vec::from_iter(asked.warning()) })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    query: Query,
    id: String,
    /// Which passage of a text, as a hit names it. The default is 0.
    #[serde(default, deserialize_with = "wire::whole")]
    passage: Option<usize>,
    /// One of the server's models, for a text query to an index that has none of its own.
    model: Option<String>,
}

impl Comparison {
    /// Calls `compare` with the query's vectors and the passage's id.
    fn run<T>(self, call: &Call, compare: impl FnOnce(&Index, &[f32], &str) -> mv_index::Result<T>) -> Result<T> {
        let index = call.served()?.index.pinned()?;
        let (passages, number) = (passages_of(&index, &self.id)?, self.passage.unwrap_or(0));
        let missing = || Cause::UnknownId.because(format!("{:?} has no passage {number}", self.id));
        let passage = passages.get(number).ok_or_else(missing)?;
        let asked = Asked::new(call, &index, self.query, self.model.as_deref())?;
        let rows = asked.vectors().len() / index.dim();
        let pairs = rows.saturating_mul(index.similarity_map(&[], passage)?.document_rows);
        require!(
            pairs <= MAX_ANSWER_NUMBERS,
            Invalid,
            "that compares {pairs} pairs, and the limit is {MAX_ANSWER_NUMBERS}"
        );
        Ok(compare(&index, asked.vectors(), passage)?)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    /// One for each of the query's vectors. Their scores add up to the document's.
    matches: Vec<Match>,
}

#[derive(Serialize, JsonSchema)]
struct Match {
    /// The row in the document as that was added.
    position: usize,
    score: f32,
}

pub fn explain(call: &Call, comparison: Comparison) -> Result<Explanation> {
    let matches = comparison.run(call, Index::explain)?;
    Ok(Explanation {
        matches: matches.iter().map(|best| Match { position: best.position, score: best.score }).collect(),
    })
}

#[derive(Serialize, JsonSchema)]
pub struct SimilarityMap {
    /// For each of the query's vectors, its similarity with each row of the document as that was added.
    similarities: Vec<Vec<f32>>,
}

pub fn similarity_map(call: &Call, comparison: Comparison) -> Result<SimilarityMap> {
    let map = comparison.run(call, Index::similarity_map)?;
    Ok(SimilarityMap { similarities: map.rows().map(<[f32]>::to_vec).collect() })
}
