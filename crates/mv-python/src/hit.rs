//! A search result.

use std::ops::Range;
use std::sync::Arc;

use mv_index::passages::{Location, Marks, TextHit};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};
use serde_json::Value;

use crate::json::from_json;

/// In the order of the constructor.
const FIELDS: [&str; 9] =
    ["id", "score", "normalized_score", "metadata", "passage", "text", "highlights", "snippet", "location"];

/// Characters of a text, as Python counts them.
type Span = (usize, usize);

/// A document or a text that a search found. `dict(hit)` and `hit.to_dict()` give its fields as plain values.
#[pyclass(frozen, mapping, module = "mv_index")]
pub(crate) struct Hit {
    /// The id of the document or the text.
    #[pyo3(get)]
    id: String,
    /// Its MaxSim (or USim) with the query, and any bonus for keywords; or its BM25 alone. Higher is better.
    #[pyo3(get)]
    score: f32,
    /// The score over the query's total weight, which compares across queries. For unit vectors it is about -1 to 1.
    #[pyo3(get)]
    normalized_score: f32,
    /// The passage's place among its text's passages, from 0.
    #[pyo3(get)]
    passage: usize,
    /// The passage, or the text that the vectors were added with. Empty if there is neither.
    #[pyo3(get)]
    text: String,
    stored: Option<Value>,
    converted: PyOnceLock<Py<PyAny>>,
    /// Marking takes as long as searching, so it waits until a mark is asked for.
    unmarked: Option<Box<Unmarked>>,
    shown: PyOnceLock<Shown>,
}

struct Unmarked {
    hit: TextHit,
    /// Those of a question.
    marks: Option<Marks>,
    keywords: Option<Arc<str>>,
}

#[derive(Default)]
struct Shown {
    highlights: Vec<Span>,
    snippet: Span,
    location: Option<Py<PyAny>>,
}

impl Unmarked {
    fn show(&self, py: Python<'_>) -> PyResult<Shown> {
        let Self { hit, marks, keywords } = self;
        let marks = marks.clone().unwrap_or_else(|| Marks::plain(hit)).with_keywords(hit, keywords.as_deref());
        let snippet = in_characters(&hit.text, &[marks.snippet])[0];
        let location = marks.location.map(|location| python_location(py, location)).transpose()?;
        Ok(Shown { highlights: in_characters(&hit.text, &marks.highlights), snippet, location })
    }
}

/// `ranges` are bytes of the text, in order.
fn in_characters(text: &str, ranges: &[Range<usize>]) -> Vec<Span> {
    let (mut bytes, mut characters) = (0, 0);
    let mut advance = |to: usize| {
        characters += text[bytes..to].chars().count();
        bytes = to;
        characters
    };
    ranges.iter().map(|range| (advance(range.start), advance(range.end))).collect()
}

fn python_location(py: Python<'_>, Location { path, line, passage, highlights, .. }: Location) -> PyResult<Py<PyAny>> {
    let highlights: Vec<_> = highlights.iter().map(|bytes| (bytes.start, bytes.end)).collect();
    let fields = (path, line, passage.start, passage.end, highlights);
    Ok(py.import("mv_index._text")?.call_method1("Location", fields)?.unbind())
}

impl From<mv_index::Hit> for Hit {
    fn from(mut hit: mv_index::Hit) -> Self {
        let as_text = hit.text().is_some().then(|| TextHit::from(hit.clone()));
        mv_index::take_text(&mut hit.metadata);
        let mv_index::Hit { id, score, normalized_score, metadata, .. } = hit;
        Self {
            id,
            score,
            normalized_score,
            passage: as_text.as_ref().map_or(0, |hit| hit.passage),
            text: as_text.as_ref().map(|hit| hit.text.clone()).unwrap_or_default(),
            stored: metadata,
            converted: PyOnceLock::new(),
            unmarked: as_text.map(|hit| Box::new(Unmarked { hit, marks: None, keywords: None })),
            shown: PyOnceLock::new(),
        }
    }
}

pub(crate) fn hits(found: Vec<mv_index::Hit>) -> Vec<Hit> {
    found.into_iter().map(Hit::from).collect()
}

impl Hit {
    /// A hit of a search with words: a question, which has given these marks, or keywords, or both.
    pub(crate) fn of_text(mut hit: TextHit, marks: Option<Marks>, keywords: Option<Arc<str>>) -> Self {
        Self {
            id: std::mem::take(&mut hit.id),
            score: hit.score,
            normalized_score: hit.normalized_score,
            passage: hit.passage,
            text: hit.text.clone(),
            stored: Some(std::mem::take(&mut hit.metadata).into()),
            converted: PyOnceLock::new(),
            unmarked: Some(Box::new(Unmarked { hit, marks, keywords })),
            shown: PyOnceLock::new(),
        }
    }

    fn shown(&self, py: Python<'_>) -> PyResult<&Shown> {
        self.shown.get_or_try_init(py, || self.unmarked.as_ref().map_or(Ok(Shown::default()), |hit| hit.show(py)))
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let Self { id, score, normalized_score, passage, text, .. } = self;
        let Shown { highlights, snippet, location } = self.shown(py)?;
        (id, score, normalized_score, self.metadata(py)?, passage, text, highlights, snippet, location)
            .into_pyobject(py)
    }
}

#[pymethods]
impl Hit {
    #[new]
    #[pyo3(signature = (
        id, score, normalized_score, metadata=None, passage=0, text=String::new(), highlights=Vec::new(),
        snippet=(0, 0), location=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keyword arguments")]
    fn new(
        py: Python<'_>,
        id: String,
        score: f32,
        normalized_score: f32,
        metadata: Option<Py<PyAny>>,
        passage: usize,
        text: String,
        highlights: Vec<Span>,
        snippet: Span,
        location: Option<Py<PyAny>>,
    ) -> Self {
        let (converted, shown) = (PyOnceLock::new(), PyOnceLock::new());
        converted.get_or_init(py, || metadata.unwrap_or_else(|| py.None()));
        shown.get_or_init(py, || Shown { highlights, snippet, location });
        Self { id, score, normalized_score, passage, text, stored: None, converted, unmarked: None, shown }
    }

    /// The dict that it was added with. Without one, None from a search by vectors alone, and otherwise empty.
    #[getter]
    fn metadata(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        let convert = || self.stored.as_ref().map_or(Ok(py.None()), |value| from_json(py, value).map(Bound::unbind));
        self.converted.get_or_try_init(py, convert)
    }

    /// The words that a question or keywords matched, as `text[start:end]`, in order.
    #[getter]
    fn highlights(&self, py: Python<'_>) -> PyResult<&Vec<Span>> {
        Ok(&self.shown(py)?.highlights)
    }

    /// A short stretch around the best of them, likewise.
    #[getter]
    fn snippet(&self, py: Python<'_>) -> PyResult<Span> {
        Ok(self.shown(py)?.snippet)
    }

    /// For a text from a file, a `Location`.
    #[getter]
    fn location(&self, py: Python<'_>) -> PyResult<&Option<Py<PyAny>>> {
        Ok(&self.shown(py)?.location)
    }

    /// All its fields, as values that `json.dumps` takes.
    fn to_dict<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        slf.py().get_type::<PyDict>().call1((slf,))
    }

    /// The names of its fields.
    fn keys(&self) -> [&'static str; FIELDS.len()] {
        FIELDS
    }

    fn __getitem__<'py>(slf: &Bound<'py, Self>, name: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        match name.extract::<&str>().ok().filter(|name| FIELDS.contains(name)) {
            None => Err(PyKeyError::new_err(name.clone().unbind())),
            Some("location") if slf.get().location(slf.py())?.is_some() => {
                slf.getattr("location")?.call_method0("to_dict")
            }
            Some(field) => slf.getattr(field),
        }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
        Ok((py.get_type::<Self>(), self.fields(py)?))
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.fields(py)?.eq(other.fields(py)?)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        (&self.id, self.score).into_pyobject(py)?.hash()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let quoted = |text: &str| text.into_pyobject(py)?.repr();
        let text = if self.text.is_empty() { String::new() } else { format!(", text={}", quoted(&self.text)?) };
        let (id, metadata) = (quoted(&self.id)?, self.metadata(py)?.bind(py).repr()?);
        Ok(format!("Hit(id={id}, score={:?}, metadata={metadata}{text})", self.score))
    }
}
