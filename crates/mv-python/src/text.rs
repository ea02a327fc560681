//! Texts in and passages out, for `mv_index._text`.

use std::path::PathBuf;

use mv_index::SearchOptions;
use mv_index::text::{self, Per, Question, SyncOptions, Text, TextHit};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::errors::{count, in_range, raise, warn};
use crate::hit::Hit;
use crate::json::from_json;
use crate::keywords::Words;
use crate::model::{Model, length};
use crate::reader::Reader;
use crate::request::Request;
use crate::watch::Watch;
use crate::writer::Writer;

/// An index with its model.
#[pyclass(frozen, module = "mv_index._native")]
pub(crate) struct TextIndex(text::TextIndex);

/// The keyword arguments of `Index.sync`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SyncArguments {
    include: Vec<String>,
    exclude: Vec<String>,
    gitignore: bool,
    follow_links: bool,
    max_file_bytes: Option<i64>,
    passage_tokens: Option<i64>,
}

impl SyncArguments {
    fn into_options(self) -> PyResult<SyncOptions> {
        let mut options = SyncOptions::default();
        options.passage_tokens = self.passage_tokens.map(|tokens| count("passage_tokens", tokens)).transpose()?;
        let selection = &mut options.selection;
        selection.include = self.include;
        selection.exclude = self.exclude;
        selection.obey_gitignore = self.gitignore;
        selection.follow_links = self.follow_links;
        if let Some(bytes) = self.max_file_bytes {
            selection.max_file_bytes = count("max_file_bytes", bytes)? as u64;
        }
        Ok(options)
    }
}

/// Returns the report, and the index with its model if that is loaded by now.
#[pyfunction]
pub(crate) fn sync<'py>(
    py: Python<'py>,
    reader: &Reader,
    loaded: Option<&TextIndex>,
    folder: PathBuf,
    arguments: SyncArguments,
) -> PyResult<(Bound<'py, PyAny>, Option<TextIndex>)> {
    let (index, options, mut watch) = (&reader.index, arguments.into_options()?, Watch::new());
    let (progress, mut loaded) = (watch.progress(), loaded.map(|loaded| loaded.0.clone()));
    let with_model = || {
        let texts = loaded.take().map_or_else(|| text::TextIndex::open(index.clone(), &progress), Ok)?;
        Ok(loaded.insert(texts).clone())
    };
    let synced = watch.run(py, || text::sync(index, folder, &options, with_model, &progress))?;
    Ok((from_json(py, &synced.to_json())?, loaded.map(TextIndex)))
}

impl TextIndex {
    fn warn_of_truncation(&self, py: Python<'_>, questions: &[Question]) -> PyResult<()> {
        self.0.truncation_note(questions).map_or(Ok(()), |note| warn(py, &note))
    }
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
        #[pyo3(from_py_with = in_range)] passage_tokens: Option<i64>,
        #[pyo3(from_py_with = in_range)] truncate: Option<i64>,
        #[pyo3(from_py_with = in_range)] pool_factor: i64,
    ) -> PyResult<usize> {
        let length = length(passage_tokens, truncate)?;
        let parse = |(id, text, json): (String, String, Option<String>)| {
            let metadata = json.as_deref().map(serde_json::from_str).transpose();
            let metadata = metadata.map_err(|error| crate::writer::bad_metadata(&id, &error))?;
            Ok(Text { id, text, metadata: metadata.unwrap_or_default() })
        };
        let (writer, watch) = writer.open()?;
        let progress = watch.progress();
        let index = self.0.clone().with_pool_factor(count("pool_factor", pool_factor)?);
        Ok(watch.run(py, || index.add_to(writer, texts.into_iter().map(parse), length, &progress))?.passages)
    }

    fn encode_query<'py>(&self, py: Python<'py>, question: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let question = py.detach(|| self.0.encode_query(question)).map_err(raise)?;
        self.warn_of_truncation(py, std::slice::from_ref(&question))?;
        Ok(PyArray1::from_slice(py, &question.vectors))
    }

    fn search(
        &self,
        py: Python<'_>,
        questions: Vec<String>,
        request: &Request,
        words: Option<&Words>,
    ) -> PyResult<Vec<Vec<Hit>>> {
        let mut watch = Watch::new();
        let progress = watch.progress();
        let queries = watch.run(py, || self.0.encode_queries(&questions, &progress))?;
        self.warn_of_truncation(py, &queries)?;
        let (texts, mut lists) = (self.0.pinned().map_err(raise)?, Vec::new());
        for (at, query) in queries.iter().enumerate() {
            let keywords = words.and_then(|words| words.of_query(at));
            let marked = |hit: TextHit| texts.marks(query, &hit).map(|marks| Words::hit(words, at, hit, Some(marks)));
            let search = || -> mv_index::Result<Vec<Hit>> {
                let find =
                    |options: &SearchOptions| texts.search(query, &SearchOptions { keywords, ..*options }, Per::Text);
                let found = request.with_options(find)?;
                found.into_iter().map(marked).collect()
            };
            lists.push(py.detach(search).map_err(raise)?);
            watch.report_count("searching", lists.len(), queries.len());
            py.check_signals()?;
        }
        request.advise(py, self.0.index(), &lists)?;
        words.iter().try_for_each(|words| words.advise(py, self.0.index()))?;
        Ok(lists)
    }
}
