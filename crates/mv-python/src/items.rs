//! Counting, listing, updating and deleting, for `mv_index._items`.

use mv_index::{Item, Which};
use pyo3::prelude::*;
use pyo3::types::PyList;
use serde_json::{Map, Value};

use crate::errors::{count, in_range, invalid, raise};
use crate::json::{from_fields, from_json};
use crate::reader::Reader;
use crate::request::{Optional, borrowed, parse_filter, warn_of_filter};
use crate::writer::Writer;

/// So many items are still in the cache when they are converted.
const ITEMS_AT_ONCE: usize = 1024;

/// A parsed filter, or none.
#[pyclass(frozen, module = "mv_index._native")]
pub(crate) struct Condition(Option<mv_index::Filter>);

#[pymethods]
impl Condition {
    #[new]
    fn new(filter: Optional, params: Optional) -> PyResult<Self> {
        parse_filter(filter, params).map(Self)
    }

    /// For a call that found nothing.
    fn warn(&self, py: Python<'_>, reader: &Reader) -> PyResult<()> {
        warn_of_filter(py, &reader.index, self.0.as_ref())
    }

    fn count(&self, py: Python<'_>, reader: &Reader) -> PyResult<usize> {
        py.detach(|| reader.index.count(self.0.as_ref())).map_err(raise)
    }

    fn ids(&self, py: Python<'_>, reader: &Reader) -> PyResult<Vec<String>> {
        py.detach(|| reader.index.ids_where(self.0.as_ref())).map_err(raise)
    }

    fn items<'py>(
        &self,
        py: Python<'py>,
        reader: &Reader,
        after: Option<&str>,
        #[pyo3(from_py_with = in_range)] limit: Option<i64>,
    ) -> PyResult<Bound<'py, PyList>> {
        let limit = limit.map_or(Ok(usize::MAX), |limit| count("limit", limit))?;
        let mut items = py.detach(|| reader.index.items(self.0.as_ref(), after, limit)).map_err(raise)?;
        let (found, class) = (PyList::empty(py), py.import("mv_index._results")?.getattr("Item")?);
        loop {
            let part: mv_index::Result<Vec<Item>> = py.detach(|| items.by_ref().take(ITEMS_AT_ONCE).collect());
            let part = part.map_err(raise)?;
            if part.is_empty() {
                return Ok(found);
            }
            for Item { id, metadata, passages, .. } in part {
                found.append(class.call1((id, from_fields(py, &metadata)?, passages))?)?;
            }
            py.check_signals()?;
        }
    }

    /// Applies each pair of ids and JSON changes.
    fn update(
        &self,
        py: Python<'_>,
        writer: &mut Writer,
        updates: Vec<(Option<Vec<String>>, String)>,
    ) -> PyResult<usize> {
        let changes: Vec<_> = updates.iter().map(|(_, json)| parse_changes(json)).collect::<PyResult<_>>()?;
        let (writer, watch) = writer.open()?;
        let update = |((ids, _), changes): (&(Option<Vec<String>>, String), _)| {
            self.with_which(ids.as_deref(), |which| writer.update(which, changes))
        };
        watch.run(py, || updates.iter().zip(&changes).map(update).sum())
    }

    fn delete(&self, py: Python<'_>, writer: &mut Writer, ids: Option<Vec<String>>) -> PyResult<usize> {
        let (writer, watch) = writer.open()?;
        watch.run(py, || self.with_which(ids.as_deref(), |which| writer.delete_where(which)))
    }

    /// Refuses a change that would have neither ids nor a filter.
    fn require_choice(&self, has_ids: bool) -> PyResult<()> {
        Which::new(has_ids.then_some(&[]), self.0.as_ref()).map(drop).map_err(raise)
    }
}

impl Condition {
    fn with_which(
        &self,
        ids: Option<&[String]>,
        change: impl FnOnce(Which) -> mv_index::Result<usize>,
    ) -> mv_index::Result<usize> {
        change(Which::new(ids.map(borrowed).as_deref(), self.0.as_ref())?)
    }
}

fn parse_changes(json: &str) -> PyResult<Map<String, Value>> {
    serde_json::from_str(json).map_err(|error| invalid(format_args!("metadata: {error}")))
}

/// Refuses the changes that `update` would refuse for any document.
#[pyfunction]
pub(crate) fn check_changes(json: &str) -> PyResult<()> {
    mv_index::Writer::check_changes(&parse_changes(json)?).map_err(raise)
}

/// The field of a `group_by` as a filter names it, and for each JSON object the values that make its group.
#[pyfunction]
pub(crate) fn group_values<'py>(
    py: Python<'py>,
    field: &str,
    objects: Vec<String>,
) -> PyResult<(String, Bound<'py, PyAny>)> {
    let field = mv_index::filter::GroupField::new(field);
    Ok((field.to_string(), from_json(py, &objects.iter().map(|json| field.values_in(json)).collect())?))
}
