//! Ctrl-C, and other signals that Python has handlers for.

use std::cell::Cell;
use std::sync::LazyLock;

use mv_index::Progress;
use pyo3::prelude::*;

pub(crate) fn check_signals() -> PyResult<()> {
    Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))
}

thread_local! {
    /// What a signal's handler raised during a search on this thread.
    static INTERRUPTION: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Cancels a long search on the calling thread at Ctrl-C. Most searches are too short to be worth a thread.
pub(crate) static INTERRUPTIBLE: LazyLock<Progress> =
    LazyLock::new(|| Progress::new(|_, _, _| check_signals().map_err(|error| INTERRUPTION.set(Some(error))).is_ok()));

/// The exception that [`INTERRUPTIBLE`] has cancelled a search for.
pub(crate) fn interruption() -> Option<PyErr> {
    INTERRUPTION.take()
}
