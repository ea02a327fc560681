//! Texts in and passages out, for `mv_index._text`.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use mv_index::text::{self, Length, Per, Text, TextHit};
use numpy::PyArray1;
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::arrays::from_json;
use crate::errors::{count, invalid, raise};
use crate::reader::Reader;
use crate::request::Request;
use crate::watch::Watch;
use crate::writer::Writer;

/// A loaded ColBERT checkpoint.
#[pyclass(frozen, module = "mv_index._native")]
pub(crate) struct Model(Arc<text::Model>);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, name_or_folder: PathBuf) -> PyResult<Self> {
        let mut watch = Watch::new();
        let progress = watch.progress();
        watch.run(py, || text::load_model(name_or_folder, &progress)).map(Self)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }
}

/// An index with its model.
#[pyclass(frozen, module = "mv_index._native")]
pub(crate) struct TextIndex(text::TextIndex);

/// Python counts characters where Rust counts bytes.
fn hit_json(hit: TextHit, words: &[Range<usize>]) -> Value {
    let at = |byte: usize| hit.text[..byte].chars().count();
    let highlights: Vec<_> = words.iter().map(|word| (at(word.start), at(word.end))).collect();
    json!([hit.id, hit.score, hit.normalized_score, hit.metadata, hit.passage, hit.text, highlights])
}

#[pymethods]
impl TextIndex {
    #[new]
    fn new(py: Python<'_>, reader: &Reader, model: Option<&Model>) -> PyResult<Self> {
        let (index, mut watch) = (reader.index.clone(), Watch::new());
        let progress = watch.progress();
        let open = || match model {
            Some(model) => text::TextIndex::with_model(index, model.0.clone()),
            None => text::TextIndex::open(index, &progress),
        };
        watch.run(py, open).map(Self)
    }

    /// Adds `(id, text, metadata as JSON)`, and says how many passages that made.
    fn add(
        &self,
        py: Python<'_>,
        writer: &mut Writer,
        texts: Vec<(String, String, Option<String>)>,
        passage_tokens: Option<i64>,
        truncate: Option<i64>,
    ) -> PyResult<usize> {
        let length = match (passage_tokens, truncate) {
            (None, None) => Length::Split,
            (Some(tokens), None) => Length::SplitAt(count("passage_tokens", tokens)?),
            (None, Some(tokens)) => Length::Truncate(count("truncate", tokens)?),
            (Some(_), Some(_)) => return Err(invalid("give passage_tokens or truncate, not both")),
        };
        let parse = |(id, text, json): (String, String, Option<String>)| {
            let metadata = json.as_deref().map(serde_json::from_str).transpose();
            let metadata = metadata.map_err(|error| crate::writer::bad_metadata(&id, &error))?;
            Ok(Text { id, text, metadata: metadata.unwrap_or_default() })
        };
        let (writer, watch) = writer.open()?;
        let progress = watch.progress();
        Ok(watch.run(py, || self.0.add_to(writer, texts.into_iter().map(parse), length, &progress))?.passages)
    }

    fn encode_query<'py>(&self, py: Python<'py>, question: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.encode_query(question)).map_err(raise)?.vectors))
    }

    fn search<'py>(&self, py: Python<'py>, questions: Vec<String>, request: &Request) -> PyResult<Bound<'py, PyAny>> {
        let mut watch = Watch::new();
        let progress = watch.progress();
        let queries = watch.run(py, || self.0.encode_queries(&questions, &progress))?;
        let mut lists = Vec::new();
        for query in &queries {
            let marked = |hit: TextHit| self.0.highlights(query, &hit).map(|words| hit_json(hit, &words));
            let search = || -> mv_index::Result<Value> {
                let found = request.with_options(|options| self.0.search(query, options, Per::Text))?;
                found.into_iter().map(marked).collect()
            };
            lists.push(py.detach(search).map_err(raise)?);
            watch.report_count("searching", lists.len(), queries.len());
            py.check_signals()?;
        }
        from_json(py, &lists.into())
    }
}
