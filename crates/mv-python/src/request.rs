//! The arguments that searches share.

use mv_index::{After, Filter, Index, SearchLog, SearchOptions, parse_time_budget};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde_json::Value;

use crate::arrays::{Array, inputs};
use crate::errors::{count, in_range, invalid, raise, warn, wrong_type};
use crate::json::from_json;
use crate::signals::INTERRUPTIBLE;

/// An argument that may be None.
pub(crate) type Optional<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

pub(crate) fn id_list(ids: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
    inputs!(ids.py(), "as_ids").call1((ids,))?.extract()
}

pub(crate) fn borrowed(ids: &[String]) -> Vec<&str> {
    ids.iter().map(String::as_str).collect()
}

pub(crate) fn weight_list(weights: Optional) -> PyResult<Option<Vec<f32>>> {
    weights.map(|weights| Ok(Array::new(weights, "weights")?.floats().into_owned())).transpose()
}

pub(crate) fn parse_filter(filter: Optional, params: Optional) -> PyResult<Option<Filter>> {
    let params: Vec<Value> = match params {
        Some(params) => {
            let json: String = inputs!(params.py(), "params_json").call1((params,))?.extract()?;
            serde_json::from_str(&json).map_err(|error| invalid(format_args!("params: {error}")))?
        }
        None => Vec::new(),
    };
    let Some(filter) = filter else {
        return if params.is_empty() { Ok(None) } else { Err(invalid("params were given without a filter")) };
    };
    let text = filter.cast::<PyString>().map_err(|_| wrong_type("filter must be a string, such as \"year = ?\""))?;
    let text = text.to_str().map_err(|_| invalid("the filter holds half of a surrogate pair"))?;
    Filter::parse(text, &params).map(Some).map_err(raise)
}

/// For a call that found nothing.
pub(crate) fn warn_of_filter(py: Python<'_>, index: &Index, filter: Option<&Filter>) -> PyResult<()> {
    let Some(filter) = filter else { return Ok(()) };
    py.detach(|| index.filter_advice(filter)).map_err(raise)?.iter().try_for_each(|advice| warn(py, advice))
}

fn parse_after(hit: &Bound<'_, PyAny>) -> PyResult<After> {
    let json: String = inputs!(hit.py(), "after_json").call1((hit,))?.extract()?;
    After::from_json(&serde_json::from_str(&json).map_err(invalid)?).map_err(raise)
}

/// Owns what [`SearchOptions`] borrows.
#[pyclass(frozen, module = "mv_index._native")]
pub(crate) struct Request {
    plain: SearchOptions<'static>,
    filter: Option<Filter>,
    subset: Option<Vec<String>>,
    group_by: Option<String>,
    after: Option<After>,
    weights: Option<Vec<f32>>,
    /// None unless the hits are to carry a report.
    log: Option<SearchLog>,
}

#[pymethods]
impl Request {
    #[new]
    #[pyo3(signature = (
        k, ef, filter, subset, weights, gamma, exact, params, time_budget=None, report=false, group_by=None, after=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keyword arguments")]
    pub(crate) fn new(
        #[pyo3(from_py_with = in_range)] k: i64,
        #[pyo3(from_py_with = in_range)] ef: Option<i64>,
        filter: Optional,
        subset: Optional,
        weights: Optional,
        #[pyo3(from_py_with = in_range)] gamma: i64,
        exact: bool,
        params: Optional,
        time_budget: Option<f64>,
        report: bool,
        group_by: Option<String>,
        after: Optional,
    ) -> PyResult<Self> {
        let (ef, gamma) = (ef.map(|ef| count("ef", ef)).transpose()?, count("gamma", gamma)?);
        let time_budget = time_budget.map(parse_time_budget).transpose().map_err(raise)?;
        let log = (report || time_budget.is_some()).then(SearchLog::default);
        let plain = SearchOptions { ef, gamma, exact, time_budget, ..SearchOptions::top(count("k", k)?) };
        let (filter, subset) = (parse_filter(filter, params)?, subset.map(id_list).transpose()?);
        let after = after.map(parse_after).transpose()?;
        Ok(Self { filter, subset, group_by, after, weights: weight_list(weights)?, plain, log })
    }

    /// The results, as a list that has the report if one is wanted.
    pub(crate) fn with_report<'py>(&self, results: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let Some(log) = &self.log else { return Ok(results) };
        let py = results.py();
        py.import("mv_index._results")?.call_method1("reported", (results, from_json(py, &log.report().to_json())?))
    }
}

impl Request {
    /// Tells of a field to group by that no document has, and after a search that `found` none, of its filter's faults.
    pub(crate) fn advise<T>(&self, py: Python<'_>, index: &Index, found: &[Vec<T>]) -> PyResult<()> {
        if let Some(field) = &self.group_by {
            py.detach(|| index.group_advice(field)).map_err(raise)?.iter().try_for_each(|advice| warn(py, advice))?;
        }
        warn_of_filter(py, index, self.filter.as_ref().filter(|_| found.iter().all(Vec::is_empty)))
    }

    pub(crate) fn with_options<T>(&self, work: impl FnOnce(&SearchOptions) -> T) -> T {
        let subset = self.subset.as_deref().map(borrowed);
        let (filter, weights) = (self.filter.as_ref(), self.weights.as_deref());
        work(&SearchOptions {
            filter,
            subset: subset.as_deref(),
            group_by: self.group_by.as_deref(),
            after: self.after.as_ref(),
            weights,
            log: self.log.as_ref(),
            progress: Some(&INTERRUPTIBLE),
            ..self.plain
        })
    }
}
