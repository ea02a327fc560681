//! Searching.

use std::sync::Arc;

use mv_index::text::{self, Per, TextHit};
use mv_index::{Index, Keywords, SearchLog, SearchOptions, parse_time_budget};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::asked::Asked;
use crate::call::Call;
use crate::limits::{MAX_BATCH_HITS, MAX_IDS, MAX_K, MAX_QUERIES};
use crate::problem::{Cause, Result, require};
use crate::store::Served;
use crate::watch::Auditor;
use crate::wire::{self, Cursor, Hit, List, Query, Report, Showing, slices};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Without one, keywords alone are searched for.
    query: Option<Query>,
    keywords: Option<Words>,
    /// How much BM25 counts where the vectors' score counts 1.
    #[schemars(range(min = 0))]
    keyword_weight: Option<f64>,
    /// How many hits to give, if as many match. The default is 10.
    #[schemars(range(max = MAX_K))]
    #[serde(default, deserialize_with = "wire::whole")]
    k: Option<usize>,
    /// A condition on metadata, such as `year >= ?`.
    filter: Option<String>,
    /// A value for each `?` in the filter.
    params: Option<Vec<Value>>,
    /// Keeps only these ids.
    subset: Option<List<String, MAX_IDS>>,
    /// Gives the best hit of each of the `k` best groups: the documents with one value in this field.
    group_by: Option<String>,
    after: Option<Cursor>,
    /// The effort, in place of the one that keeps the index's target recall.
    #[serde(default, deserialize_with = "wire::whole")]
    ef: Option<usize>,
    /// Scores every document.
    exact: Option<bool>,
    /// A weight for each of the query's vectors.
    #[serde(default, deserialize_with = "wire::floats")]
    weights: Option<Vec<f32>>,
    /// Each query vector scores the mean of its `gamma` best matches. The default is 1, which is MaxSim.
    #[schemars(range(min = 1))]
    #[serde(default, deserialize_with = "wire::whole")]
    gamma: Option<usize>,
    /// After so many seconds the search gives the best that it has found, with a report.
    #[schemars(range(min = 0))]
    time_budget: Option<f64>,
    /// Also says what the search did.
    report: Option<bool>,
    /// Gives every passage that is among the best, in place of the best one of each text.
    passages: Option<bool>,
    /// Marks the words that matched, and gives a snippet.
    highlights: Option<bool>,
    /// One of the server's models, for a text query to an index that has none of its own.
    model: Option<String>,
}

/// Words to search the documents' texts for, by BM25. `true` stands for the question's own.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "keywords must be a string or a boolean")]
enum Words {
    Given(String),
    OfQuestion(bool),
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report>,
    /// Such as why a filter cannot match, or that the question was cut.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Search {
    fn words(&self) -> Result<Option<String>> {
        match (&self.keywords, &self.query) {
            (Some(Words::Given(words)), _) | (Some(Words::OfQuestion(true)), Some(Query::Text(words))) => {
                Ok(Some(words.clone()))
            }
            (Some(Words::OfQuestion(true)), _) => {
                Err(Cause::Invalid.because("keywords can be true only if the query is a text"))
            }
            (_, None) => Err(Cause::Invalid.because("give a query, keywords or both")),
            (_, Some(_)) => Ok(None),
        }
    }

    /// `index` is one version of the one that is `served`.
    fn run(self, call: &Call, served: &Arc<Served>, index: &Index) -> Result<Found> {
        call.go_on()?;
        let words = self.words()?;
        let weight = self.keyword_weight.map_or(Keywords::DEFAULT_WEIGHT, |weight| weight as f32);
        let filter = wire::filter(&self.filter, &self.params)?;
        let subset = self.subset.as_deref().map(slices);
        let after = self.after.map(Cursor::into_after);
        let log = SearchLog::default();
        let options = SearchOptions {
            ef: self.ef,
            filter: filter.as_ref(),
            subset: subset.as_deref(),
            keywords: words.as_deref().map(|words| Keywords { weight, ..Keywords::new(words) }),
            group_by: self.group_by.as_deref(),
            after: after.as_ref(),
            weights: self.weights.as_deref(),
            gamma: self.gamma.unwrap_or(1),
            exact: self.exact == Some(true),
            time_budget: self.time_budget.map(parse_time_budget).transpose()?,
            log: Some(&log),
            progress: Some(&call.progress),
            ..SearchOptions::top(wire::k(self.k)?)
        };
        let per = if self.passages == Some(true) { Per::Passage } else { Per::Text };
        let asked = match self.query {
            Some(query) => Asked::new(call, index, query, self.model.as_deref())?,
            None => Asked::Vectors(Vec::new()),
        };

        let watched = call.state.auditor.as_ref().map(Auditor::watch);
        let hits = text::search(index, &[asked.vectors()], &options, per)?.remove(0);
        if let Some(watched) = watched {
            watched.succeeded(served, asked.vectors(), &options);
        }

        let mut warnings = advice(index, &options, &hits)?;
        warnings.extend(asked.warning());
        let show = |hit: TextHit| {
            let is_marked = self.highlights == Some(true) && !hit.text.is_empty();
            let showing = if is_marked {
                Showing::Marked(asked.marks(&hit)?.with_keywords(&hit, words.as_deref()))
            } else {
                Showing::Plain
            };
            call.go_on().map(|()| Hit::new(hit, showing))
        };
        let report = (self.report == Some(true) || self.time_budget.is_some()).then(|| log.report().into());
        Ok(Found { hits: hits.into_iter().map(show).collect::<Result<_>>()?, report, warnings })
    }
}

/// What may explain hits that are not as the caller expects.
pub fn advice(index: &Index, options: &SearchOptions, hits: &[TextHit]) -> Result<Vec<String>> {
    let mut advice = Vec::new();
    if let Some(filter) = options.filter.filter(|_| hits.is_empty()) {
        advice.extend(index.filter_advice(filter)?);
    }
    if let Some(field) = options.group_by {
        advice.extend(index.group_advice(field)?);
    }
    if options.keywords.is_some() {
        advice.extend(index.keyword_advice()?.map(String::from));
    }
    Ok(advice)
}

pub fn one(call: &Call, search: Search) -> Result<Found> {
    let served = call.served()?;
    search.run(call, &served, &served.index.pinned()?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    searches: List<Search, MAX_QUERIES>,
}

#[derive(Serialize, JsonSchema)]
pub struct BatchFound {
    /// One for each search, in order.
    results: Vec<Found>,
}

pub fn batch(call: &Call, batch: Batch) -> Result<BatchFound> {
    let hits = batch.searches.iter().map(|search| wire::k(search.k)).sum::<Result<usize>>()?;
    require!(hits <= MAX_BATCH_HITS, Invalid, "the searches ask for {hits} hits, and the limit is {MAX_BATCH_HITS}");
    let served = call.served()?;
    let index = served.index.pinned()?;
    // Loading a model is parallel work under a lock, which a thread must not meet again in a search that it picks up.
    if batch.searches.iter().any(|search| matches!(search.query, Some(Query::Text(_))) && search.model.is_none()) {
        call.state.models.text_index(&index, None, &call.progress)?;
    }
    let run = |(at, search): (usize, Search)| {
        search.run(call, &served, &index).map_err(|problem| problem.about(format_args!("search {at}")))
    };
    Ok(BatchFound { results: batch.searches.0.into_par_iter().enumerate().map(run).collect::<Result<_>>()? })
}
