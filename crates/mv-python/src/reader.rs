//! The reading half of `mv_index.Index`, which inherits these methods so that a search runs no Python code.

#![expect(clippy::too_many_arguments, reason = "these are Python's keyword arguments")]

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use mv_index::passages::passage_id;
use mv_index::{Index, IndexOptions, SearchOptions, parse_mode, take_text};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::arrays::{Array, with_documents};
use crate::errors::{count, counting_from, in_range, raise};
use crate::hit::{Hit, hits};
use crate::json::from_json;
use crate::keywords::{Words, one_query};
use crate::request::{Optional, Request, borrowed, id_list};
use crate::watch::{Watch, run_abandonable};

/// A batch is searched in parts that grow until one takes this long. Progress is shown between them.
const PART_TIME: Duration = Duration::from_millis(100);

#[pyfunction]
pub(crate) fn create(
    py: Python<'_>,
    path: PathBuf,
    #[pyo3(from_py_with = in_range)] dim: i64,
    metric: &str,
    mode: &str,
    preset: &str,
    encoder: Option<&str>,
    target_recall: Option<f32>,
    seed: u64,
    model: Option<(String, String)>,
) -> PyResult<()> {
    let mut options = IndexOptions::new(count("dim", dim)?);
    options.metric = metric.parse().map_err(raise)?;
    options.mode = parse_mode(mode).map_err(raise)?;
    options.preset = preset.parse().map_err(raise)?;
    options.encoder = encoder.map(str::parse).transpose().map_err(raise)?;
    options.target_recall = target_recall;
    options.seed = seed;
    (options.model, options.model_identity) = model.unzip();
    py.detach(|| Index::create(path, options)).map(drop).map_err(raise)
}

/// The native base of `Index`.
#[pyclass(frozen, subclass, module = "mv_index._native")]
pub(crate) struct Reader {
    pub(crate) index: Index,
    /// The vectors' dimension.
    #[pyo3(get)]
    pub(crate) dim: usize,
    /// As they were when the index was opened.
    pub(crate) options: IndexOptions,
}

fn query_vectors<'py>(reader: &Bound<'py, Reader>, query: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    let encoded = query.is_instance_of::<PyString>().then(|| reader.call_method1("encode_query", (query,)));
    Array::vectors(encoded.transpose()?.as_ref().unwrap_or(query), reader.get().dim, "the query")
}

#[pymethods]
impl Reader {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let index = py.detach(|| Index::open(path)).map_err(raise)?;
        Ok(Self { dim: index.dim(), options: index.options().map_err(raise)?, index })
    }

    /// The index's folder.
    #[getter]
    fn path(&self) -> &Path {
        self.index.path()
    }

    /// "dot", "cosine" or "l2".
    #[getter]
    fn metric(&self) -> String {
        self.options.metric.to_string()
    }

    /// The name of the model that the index was created with, or None.
    #[getter]
    fn model(&self) -> Option<&str> {
        self.options.model.as_deref()
    }

    fn __len__(&self) -> PyResult<usize> {
        self.index.len().map_err(raise)
    }

    fn __contains__(&self, id: &Bound<'_, PyAny>) -> PyResult<bool> {
        id.extract().map_or(Ok(false), |id| self.index.contains(id).map_err(raise))
    }

    fn _document_ids(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        py.detach(|| self.index.ids()).map_err(raise)
    }

    /// Reads every file, and checks its checksum and the index's invariants. CorruptIndexError names a damaged file.
    fn check(&self, py: Python<'_>) -> PyResult<()> {
        let index = self.index.clone();
        run_abandonable(py, move || index.check())
    }

    /// The best `k` documents for a query, best first.
    ///
    /// query: `(n, dim)` vectors, one `(dim,)` vector, or a question, which needs a model. None searches by
    ///     keywords alone. With a question or keywords, each text comes once, by its best passage.
    /// ef: the effort: more is slower and finds more. None is the tuned value.
    /// filter: a condition on metadata, such as "year >= ? AND tag IN ('a', 'b')", with one of `params` for each `?`.
    /// subset: the ids to search among. Unknown ones are ignored, and an empty list finds nothing.
    /// weights: one for each query vector.
    /// gamma: each query vector scores the mean of this many best matches.
    /// exact: scores every document's stored codes.
    /// keywords: words whose BM25 adds to the score. True takes the question's own.
    /// keyword_weight: how much they count where the vectors count 1; by default 0.1.
    /// group_by: a field. The result is the best hit of each of the `k` best groups of documents with the same value.
    /// after: the last hit of a search with the same query and options. The result is the next page.
    /// time_budget: seconds, after which the search returns the best that it has found.
    /// report: makes the result a `Reported` list, whose `report` tells what the search did. A time budget does too.
    #[pyo3(signature = (
        query, k=10, ef=None, filter=None, subset=None, weights=None, gamma=1, exact=false, *, params=None,
        keywords=None, keyword_weight=None, group_by=None, after=None, time_budget=None, report=false
    ))]
    fn search<'py>(
        slf: &Bound<'py, Self>,
        query: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = in_range)] k: i64,
        #[pyo3(from_py_with = in_range)] ef: Option<i64>,
        filter: Optional,
        subset: Optional,
        weights: Optional,
        #[pyo3(from_py_with = in_range)] gamma: i64,
        exact: bool,
        params: Optional,
        keywords: Optional<'_, 'py>,
        keyword_weight: Option<f32>,
        group_by: Option<String>,
        after: Optional,
        time_budget: Option<f64>,
        report: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = slf.py();
        let request =
            Request::new(k, ef, filter, subset, weights, gamma, exact, params, time_budget, report, group_by, after)?;
        let (query, words) = one_query(query, keywords, keyword_weight, slf.get().dim)?;
        if query.is_instance_of::<PyString>() {
            let request = Bound::new(py, request)?;
            let lists = slf.call_method1("_search_texts", ([query], &request, words))?;
            return request.get().with_report(lists.get_item(0)?);
        }
        let (index, query, words) = (&slf.get().index, query_vectors(slf, &query)?, words.as_ref().map(Bound::get));
        let query = query.floats();
        let search = |options: &SearchOptions| match words {
            Some(words) => words.search(index, &[&query], 0, options).map(|mut lists| lists.remove(0)),
            None => index.search(&query, options).map(hits),
        };
        let found = py.detach(|| request.with_options(search)).map_err(raise)?;
        request.advise(py, index, std::slice::from_ref(&found))?;
        words.iter().try_for_each(|words| words.advise(py, index))?;
        request.with_report(found.into_pyobject(py)?)
    }

    /// The documents with these ids, each once, best first. An unknown id raises UnknownIdError.
    #[pyo3(signature = (query, ids, *, weights=None, gamma=1))]
    fn rerank<'py>(
        slf: &Bound<'py, Self>,
        query: &Bound<'py, PyAny>,
        ids: &Bound<'py, PyAny>,
        weights: Optional,
        #[pyo3(from_py_with = in_range)] gamma: i64,
    ) -> PyResult<Vec<Hit>> {
        let (request, ids) =
            (Request::new(0, None, None, None, weights, gamma, false, None, None, false, None, None)?, id_list(ids)?);
        let (index, query) = (&slf.get().index, query_vectors(slf, query)?);
        let query = query.floats();
        let rerank = || request.with_options(|options| index.rerank(&query, &borrowed(&ids), options));
        slf.py().detach(rerank).map(hits).map_err(raise)
    }

    #[pyo3(signature = (chunks, request, words=None))]
    fn _search_batch(
        &self,
        chunks: &Bound<'_, PyAny>,
        request: &Request,
        words: Option<&Words>,
    ) -> PyResult<Vec<Vec<Hit>>> {
        let (py, mut found, mut watch) = (chunks.py(), Vec::new(), Watch::new());
        let index = self.index.pinned().map_err(raise)?;
        let progress = watch.progress();
        let mut part_size = 4 * mv_index::in_pool(rayon::current_num_threads);
        for chunk in chunks.try_iter()? {
            with_documents(&chunk?.extract::<Vec<_>>()?, |mut queries| {
                while let Some(part) = queries.split_off(..part_size.min(queries.len())).filter(|part| !part.is_empty())
                {
                    let (started, first) = (Instant::now(), found.len());
                    let search = |options: &SearchOptions| {
                        let options = &SearchOptions { progress: Some(&progress), ..*options };
                        match words {
                            Some(words) => words.search(&index, part, first, options),
                            None => Ok(index.search_batch(part, options)?.into_iter().map(hits).collect()),
                        }
                    };
                    let lists = watch.run(py, || request.with_options(search).map_err(counting_from(first)))?;
                    found.extend(lists);
                    if part.len() == part_size && started.elapsed() < PART_TIME {
                        part_size *= 4;
                    }
                    watch.report_count("searching", found.len(), 0);
                    py.check_signals()?;
                }
                Ok(())
            })?;
        }
        request.advise(py, &index, &found)?;
        words.iter().try_for_each(|words| words.advise(py, &index))?;
        Ok(found)
    }

    fn _explain<'py>(slf: &Bound<'py, Self>, query: &Bound<'py, PyAny>, id: &str) -> PyResult<Vec<(usize, f32)>> {
        let (index, query) = (&slf.get().index, query_vectors(slf, query)?);
        let query = query.floats();
        let matches = slf.py().detach(|| index.explain(&query, id)).map_err(raise)?;
        Ok(matches.iter().map(|best| (best.position, best.score)).collect())
    }

    fn _similarity_map<'py>(
        slf: &Bound<'py, Self>,
        query: &Bound<'py, PyAny>,
        id: &str,
        #[pyo3(from_py_with = in_range)] passage: i64,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (index, query) = (&slf.get().index, query_vectors(slf, query)?);
        let (query, id) = (query.floats(), passage_id(id, count("passage", passage)?));
        let map = slf.py().detach(|| index.similarity_map(&query, &id)).map_err(raise)?;
        PyArray1::from_vec(slf.py(), map.values).reshape([map.query_rows, map.document_rows])
    }

    fn _get<'py>(&self, py: Python<'py>, id: &str) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let Some(mut document) = py.detach(|| self.index.get(id)).map_err(raise)? else { return Ok(None) };
        let shape = [document.vectors.len() / self.dim, self.dim];
        let vectors = PyArray1::from_vec(py, document.vectors).reshape(shape)?;
        let text = take_text(&mut document.metadata);
        (vectors, from_json(py, &document.metadata.unwrap_or_default())?, text).into_pyobject(py).map(Some)
    }

    fn _measure_recall<'py>(
        &self,
        py: Python<'py>,
        queries: Vec<Bound<'py, PyAny>>,
        #[pyo3(from_py_with = in_range)] k: i64,
        #[pyo3(from_py_with = in_range)] ef: Option<i64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (k, ef, mut watch) = (count("k", k)?, ef.map(|ef| count("ef", ef)).transpose()?, Watch::new());
        let progress = watch.progress();
        let measure = |queries: &[&[f32]]| watch.run(py, || self.index.measure_recall(queries, k, ef, &progress));
        from_json(py, &with_documents(&queries, measure)?.to_json())
    }

    fn _keyword_statistics(
        &self,
        py: Python<'_>,
        queries: Vec<Bound<'_, PyAny>>,
        request: &Request,
        words: &Words,
    ) -> PyResult<Vec<String>> {
        with_documents(&queries, |queries| py.detach(|| words.statistics(&self.index, queries, request)))
    }

    fn _info<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        from_json(py, &self.index.info().map_err(raise)?.to_json())
    }
}
