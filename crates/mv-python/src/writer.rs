//! A transaction, which `mv_index.Index` drives.

use mv_index::pooling::Pooled;
use mv_index::{Error, Metric, passages, with_text};
use pyo3::prelude::*;
use serde_json::Value;

use crate::arrays::with_documents;
use crate::errors::{count, in_range, invalid};
use crate::reader::Reader;
use crate::watch::Watch;

/// Holds the index's write lock until it is committed or closed.
#[pyclass(module = "mv_index._native")]
pub(crate) struct Writer {
    open: Option<(mv_index::Writer, Watch)>,
    dim: usize,
    metric: Metric,
    /// Whether an id may stand for a text, whose later passages go when it is replaced or deleted.
    has_texts: bool,
    added: usize,
    process: u32,
}

pub(crate) fn bad_metadata(id: &str, error: &serde_json::Error) -> Error {
    Error::Invalid(format!("document {id:?}: its metadata: {error}"))
}

/// A document's metadata as the index takes it.
fn stored_metadata(id: &str, json: Option<&str>, text: Option<&str>) -> mv_index::Result<Option<Value>> {
    let metadata = json.map(serde_json::from_str).transpose().map_err(|error| bad_metadata(id, &error))?;
    let Some(text) = text else { return Ok(metadata) };
    with_text(metadata, text).map(Some).map_err(|error| Error::Invalid(format!("document {id:?}: {error}")))
}

impl Writer {
    pub(crate) fn open(&mut self) -> PyResult<&mut (mv_index::Writer, Watch)> {
        let is_ours = self.process == std::process::id();
        self.open.as_mut().filter(|_| is_ours).ok_or_else(|| invalid("this write has ended, or is another process's"))
    }
}

#[pymethods]
impl Writer {
    #[new]
    fn new(py: Python<'_>, reader: &Reader, has_texts: bool) -> PyResult<Self> {
        let mut watch = Watch::new();
        let progress = watch.progress();
        let writer = watch.run(py, || reader.index.writer(progress))?;
        let (dim, metric) = (reader.dim, reader.options.metric);
        Ok(Self { open: Some((writer, watch)), dim, metric, has_texts, added: 0, process: std::process::id() })
    }

    /// Adds one chunk, with each document's metadata as JSON and its text. `total` is for the progress bar; zero if unknown.
    fn add(
        &mut self,
        py: Python<'_>,
        ids: Vec<String>,
        chunk: Vec<Bound<'_, PyAny>>,
        fields: Vec<(Option<String>, Option<String>)>,
        #[pyo3(from_py_with = in_range)] pool_factor: i64,
        total: usize,
    ) -> PyResult<()> {
        self.added += ids.len();
        let (dim, metric, added, factor) = (self.dim, self.metric, self.added, count("pool_factor", pool_factor)?);
        let (has_texts, (writer, watch)) = (self.has_texts, self.open()?);
        let mut add_all = |documents: &[&[f32]]| {
            let named: Vec<_> = ids.iter().map(String::as_str).zip(documents.iter().copied()).collect();
            for ((id, vectors), (json, text)) in ids.iter().zip(Pooled::all(&named, dim, metric, factor)?).zip(&fields)
            {
                let metadata = stored_metadata(id, json.as_deref(), text.as_deref())?;
                if has_texts {
                    passages::delete(writer, id)?;
                }
                writer.add_pooled(id, &vectors, metadata.as_ref())?;
            }
            Ok(())
        };
        with_documents(&chunk, |documents| watch.run(py, || add_all(documents)))?;
        watch.report_count("adding", added, total);
        Ok(())
    }

    fn compact(&mut self) -> PyResult<()> {
        self.open().map(|(writer, _)| writer.compact())
    }

    fn tune(&mut self, py: Python<'_>, queries: Vec<Bound<'_, PyAny>>, target_recall: Option<f32>) -> PyResult<()> {
        let (writer, watch) = self.open()?;
        with_documents(&queries, |queries| watch.run(py, || writer.tune(queries, target_recall)))
    }

    fn commit(&mut self, py: Python<'_>) -> PyResult<()> {
        self.open()?;
        self.open.take().map_or(Ok(()), |(writer, mut watch)| watch.run(py, || writer.commit()))
    }

    /// Gives up whatever is not committed.
    fn close(&mut self) {
        // A forked child must not unlock the index, or remove the files that its parent is writing.
        if self.process != std::process::id() {
            std::mem::forget(self.open.take());
        }
        self.open = None;
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.close();
    }
}
