//! Exact scores, with no index.

use mv_index::similarity;
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{Array, with_documents};
use crate::errors::{count, counting_from, in_range, raise};
use crate::request::{Optional, weight_list};

#[pyfunction]
pub(crate) fn usim<'py>(
    query: &Bound<'py, PyAny>,
    chunks: &Bound<'py, PyAny>,
    dim: usize,
    metric: &str,
    weights: Optional,
    #[pyo3(from_py_with = in_range)] gamma: i64,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let (py, query) = (query.py(), Array::vectors(query, dim, "the query")?);
    let (query, weights) = (query.floats(), weight_list(weights)?);
    let (metric, gamma) = (metric.parse().map_err(raise)?, count("gamma", gamma)?);
    let score = |documents: &[&[f32]]| similarity::usim(&query, documents, dim, metric, weights.as_deref(), gamma);
    let mut scores = Vec::new();
    for chunk in chunks.try_iter()? {
        scores.extend(with_documents(&chunk?.extract::<Vec<_>>()?, |documents| {
            py.detach(|| score(documents)).map_err(counting_from(scores.len())).map_err(raise)
        })?);
    }
    Ok(PyArray1::from_vec(py, scores))
}

/// The weight of a graph edge between two documents: `(usim(u, v) / len(u) + usim(v, u) / len(v)) / 2`.
///
/// With a `shortlist`, clusters of each side's vectors meet only that many of the other's: quicker, and never higher.
#[pyfunction]
#[pyo3(signature = (u, v, *, metric="dot", shortlist=None))]
pub(crate) fn edge_weight(
    u: &Bound<'_, PyAny>,
    v: &Bound<'_, PyAny>,
    metric: &str,
    #[pyo3(from_py_with = in_range)] shortlist: Option<i64>,
) -> PyResult<f32> {
    let (py, dim) = (u.py(), Array::new(u, "the first document")?.dim());
    let (u, v) = (Array::vectors(u, dim, "the first document")?, Array::vectors(v, dim, "the second document")?);
    let (u, v, metric) = (u.floats(), v.floats(), metric.parse().map_err(raise)?);
    let shortlist = shortlist.map(|shortlist| count("shortlist", shortlist)).transpose()?;
    let weigh = || match shortlist {
        Some(shortlist) => similarity::accelerated_edge_weight(&u, &v, dim, metric, shortlist),
        None => similarity::edge_weight(&u, &v, dim, metric),
    };
    py.detach(weigh).map_err(raise)
}
