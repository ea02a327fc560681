//! A model on its own, for `mv_index._model`.

use std::path::PathBuf;
use std::sync::Arc;

use mv_index::text::{self, EncodedText, Length, LoadOptions, Precision, Ranked};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::errors::{count, in_range, invalid, warn};
use crate::watch::Watch;

/// A loaded ColBERT checkpoint.
#[pyclass(frozen, module = "mv_index._native")]
pub(crate) struct Model(pub(crate) Arc<text::Model>);

/// The fields of `mv_index.Ranked`.
type RankedFields = (usize, f32, f32, usize, String);

pub(crate) fn length(passage_tokens: Option<i64>, truncate: Option<i64>) -> PyResult<Length> {
    match (passage_tokens, truncate) {
        (None, None) => Ok(Length::Split),
        (Some(tokens), None) => Ok(Length::SplitAt(count("passage_tokens", tokens)?)),
        (None, Some(tokens)) => Ok(Length::Truncate(count("truncate", tokens)?)),
        (Some(_), Some(_)) => Err(invalid("give passage_tokens or truncate, not both")),
    }
}

impl Model {
    fn queries(&self, py: Python<'_>, texts: &[String]) -> PyResult<Vec<EncodedText>> {
        let mut watch = Watch::new();
        let progress = watch.progress();
        let queries = watch.run(py, || text::encode_queries(&self.0, texts, &progress))?;
        text::truncation_note(&self.0, queries.iter()).map_or(Ok(()), |note| warn(py, &note))?;
        Ok(queries)
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, name_or_folder: PathBuf, precision: Option<&str>) -> PyResult<Self> {
        let precision =
            precision.map(str::parse::<Precision>).transpose().map_err(|error| invalid(error.to_string()))?;
        let options = LoadOptions { precision, ..LoadOptions::default() };
        let mut watch = Watch::new();
        let progress = watch.progress();
        watch.run(py, || text::load_model_with(name_or_folder, &options, &progress)).map(Self)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn identity(&self) -> &str {
        self.0.identity()
    }

    #[getter]
    fn precision(&self) -> &str {
        self.0.precision().name()
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }

    #[getter]
    fn max_tokens(&self) -> usize {
        self.0.max_tokens()
    }

    #[getter]
    fn passage_tokens(&self) -> usize {
        self.0.passage_tokens()
    }

    fn encode_queries<'py>(&self, py: Python<'py>, texts: Vec<String>) -> PyResult<Vec<Bound<'py, PyArray1<f32>>>> {
        Ok(self.queries(py, &texts)?.into_iter().map(|query| PyArray1::from_vec(py, query.vectors)).collect())
    }

    fn encode_documents<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<String>,
        #[pyo3(from_py_with = in_range)] passage_tokens: Option<i64>,
        #[pyo3(from_py_with = in_range)] truncate: Option<i64>,
    ) -> PyResult<Vec<Bound<'py, PyArray1<f32>>>> {
        let length = length(passage_tokens, truncate)?;
        let mut watch = Watch::new();
        let progress = watch.progress();
        let documents = watch.run(py, || text::encode_documents(&self.0, &texts, length, &progress))?;
        Ok(documents.into_iter().map(|vectors| PyArray1::from_vec(py, vectors)).collect())
    }

    fn rerank(
        &self,
        py: Python<'_>,
        question: String,
        texts: Vec<String>,
        #[pyo3(from_py_with = in_range)] k: Option<i64>,
        #[pyo3(from_py_with = in_range)] passage_tokens: Option<i64>,
        #[pyo3(from_py_with = in_range)] truncate: Option<i64>,
    ) -> PyResult<Vec<RankedFields>> {
        let length = length(passage_tokens, truncate)?;
        let k = k.map_or(Ok(texts.len()), |k| count("k", k))?;
        let query = self.queries(py, &[question])?.remove(0);
        let mut watch = Watch::new();
        let progress = watch.progress();
        let ranked = watch.run(py, || text::rerank(&self.0, &query, &texts, length, &progress))?;
        let fields = |Ranked { position, hit, .. }| (position, hit.score, hit.normalized_score, hit.passage, hit.text);
        Ok(ranked.into_iter().take(k).map(fields).collect())
    }
}
