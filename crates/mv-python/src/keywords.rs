//! The keywords of a search or of a batch.

use std::sync::Arc;

use mv_index::passages::{self, Marks, Per, TextHit};
use mv_index::{Index, KeywordStatistics, Keywords, SearchOptions};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::errors::{invalid, raise, warn};
use crate::hit::Hit;
use crate::request::{Optional, Request};

fn parse_statistics(json: &str) -> PyResult<KeywordStatistics> {
    serde_json::from_str(json).map_err(invalid)
}

fn statistics_json(statistics: mv_index::Result<KeywordStatistics>) -> PyResult<String> {
    serde_json::to_string(&statistics.map_err(raise)?).map_err(invalid)
}

/// The query and any words of one search, from its arguments.
pub(crate) fn one_query<'py>(
    query: &Bound<'py, PyAny>,
    keywords: Optional<'_, 'py>,
    weight: Option<f32>,
    dim: usize,
) -> PyResult<(Bound<'py, PyAny>, Option<Bound<'py, Words>>)> {
    static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if keywords.is_none() && weight.is_none() && !query.is_none() {
        return Ok((query.clone(), None));
    }
    CONVERT.import(query.py(), "mv_index._keywords", "one_query")?.call1((query, keywords, weight, dim))?.extract()
}

/// Owns what the [`Keywords`] of each query borrow.
#[pyclass(frozen, module = "mv_index._native")]
pub(crate) struct Words {
    texts: Vec<Arc<str>>,
    weight: f32,
    /// Empty unless the index is a shard.
    statistics: Vec<KeywordStatistics>,
}

#[pymethods]
impl Words {
    /// `statistics` has, for each query, those of every shard as JSON.
    #[new]
    #[pyo3(signature = (texts, weight, statistics=Vec::new()))]
    fn new(texts: Vec<String>, weight: Option<f32>, statistics: Vec<Vec<String>>) -> PyResult<Self> {
        let of_all = |shards: &Vec<String>| {
            let shards: Vec<_> = shards.iter().map(|json| parse_statistics(json)).collect::<PyResult<_>>()?;
            KeywordStatistics::of_all(&shards).map_err(raise)
        };
        let weight = weight.unwrap_or(Keywords::DEFAULT_WEIGHT);
        let texts: Vec<Arc<str>> = texts.into_iter().map(Arc::from).collect();
        texts.iter().try_for_each(|text| Keywords { weight, ..Keywords::new(text) }.validate()).map_err(raise)?;
        Ok(Self { texts, weight, statistics: statistics.iter().map(of_all).collect::<PyResult<_>>()? })
    }
}

impl Words {
    pub(crate) fn of_query(&self, at: usize) -> Option<Keywords<'_>> {
        Some(Keywords { text: self.texts.get(at)?, weight: self.weight, statistics: self.statistics.get(at) })
    }

    /// One shard's statistics for each query, as JSON.
    pub(crate) fn statistics(&self, index: &Index, queries: &[&[f32]], request: &Request) -> PyResult<Vec<String>> {
        let of_one = |(query, text): (&&[f32], &Arc<str>)| {
            statistics_json(request.with_options(|options| index.keyword_statistics(query, text, options)))
        };
        queries.iter().zip(&self.texts).map(of_one).collect()
    }

    /// A hit of the query at this position.
    pub(crate) fn hit(words: Option<&Self>, at: usize, hit: TextHit, marks: Option<Marks>) -> Hit {
        Hit::of_text(hit, marks, words.and_then(|words| words.texts.get(at)).cloned())
    }

    /// Searches for the queries from position `first` on.
    pub(crate) fn search(
        &self,
        index: &Index,
        queries: &[&[f32]],
        first: usize,
        options: &SearchOptions,
    ) -> mv_index::Result<Vec<Vec<Hit>>> {
        let keywords: Vec<Keywords> = (first..first + queries.len()).filter_map(|at| self.of_query(at)).collect();
        let lists = passages::search_with_keywords(index, queries, &keywords, options, Per::Text)?;
        let convert = |(found, at): (Vec<TextHit>, usize)| {
            found.into_iter().map(|hit| Self::hit(Some(self), at, hit, None)).collect()
        };
        Ok(lists.into_iter().zip(first..).map(convert).collect())
    }

    /// Tells if the index has no texts. A shard may well have none.
    pub(crate) fn advise(&self, py: Python<'_>, index: &Index) -> PyResult<()> {
        let advice = index.keyword_advice().map_err(raise)?.filter(|_| self.statistics.is_empty());
        advice.map_or(Ok(()), |advice| warn(py, advice))
    }
}
