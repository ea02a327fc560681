//! A search result.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};
use serde_json::Value;

use crate::arrays::from_json;

/// A document that a search found.
#[pyclass(frozen, module = "mv_index")]
pub(crate) struct Hit {
    /// The document's id.
    #[pyo3(get)]
    id: String,
    /// Its MaxSim (or USim) with the query, from its stored codes. Higher is better.
    #[pyo3(get)]
    score: f32,
    /// The score over the query's total weight, which compares across queries. For unit vectors it is about -1 to 1.
    #[pyo3(get)]
    normalized_score: f32,
    stored: Option<Value>,
    converted: PyOnceLock<Py<PyAny>>,
}

impl From<mv_index::Hit> for Hit {
    fn from(mv_index::Hit { id, score, normalized_score, metadata, .. }: mv_index::Hit) -> Self {
        Self { id, score, normalized_score, stored: metadata, converted: PyOnceLock::new() }
    }
}

pub(crate) fn hits(found: Vec<mv_index::Hit>) -> Vec<Hit> {
    found.into_iter().map(Hit::from).collect()
}

#[pymethods]
impl Hit {
    #[new]
    #[pyo3(signature = (id, score, normalized_score, metadata=None))]
    fn new(py: Python<'_>, id: String, score: f32, normalized_score: f32, metadata: Option<Py<PyAny>>) -> Self {
        let converted = PyOnceLock::new();
        converted.get_or_init(py, || metadata.unwrap_or_else(|| py.None()));
        Self { id, score, normalized_score, stored: None, converted }
    }

    /// The dict that the document was added with, or None.
    #[getter]
    fn metadata(&self, py: Python<'_>) -> PyResult<&Py<PyAny>> {
        let convert = || self.stored.as_ref().map_or(Ok(py.None()), |value| from_json(py, value).map(Bound::unbind));
        self.converted.get_or_try_init(py, convert)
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
        let id = (&self.id).into_pyobject(py)?.repr()?;
        Ok(format!("Hit(id={id}, score={:?}, metadata={})", self.score, self.metadata(py)?.bind(py).repr()?))
    }
}

impl Hit {
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (&self.id, self.score, self.normalized_score, self.metadata(py)?).into_pyobject(py)
    }
}
