//! Upkeep and backups.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::reader::Reader;
use crate::watch::Watch;

#[pyfunction]
pub(crate) fn maintain(py: Python<'_>, reader: &Reader) -> PyResult<()> {
    let mut watch = Watch::new();
    let progress = watch.progress();
    watch.run(py, || reader.index.maintain(&progress))
}

#[pyfunction]
pub(crate) fn backup(py: Python<'_>, reader: &Reader, path: PathBuf) -> PyResult<()> {
    let mut watch = Watch::new();
    let progress = watch.progress();
    watch.run(py, || reader.index.backup(path, &progress))
}

#[pyfunction]
pub(crate) fn is_maintaining(reader: &Reader) -> bool {
    reader.index.is_maintaining()
}

#[pyfunction]
pub(crate) fn wind_down(py: Python<'_>, reader: &Reader) {
    py.detach(|| reader.index.wind_down());
}
