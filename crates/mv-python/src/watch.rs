//! Long calls: they give up the GIL, obey Ctrl-C, and show progress on a terminal.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mv_index::{Progress, Stage};
use pyo3::prelude::*;

use crate::errors::raise;

const POLL: Duration = Duration::from_millis(50);
/// Work that ends sooner than this shows nothing.
const QUIET: Duration = Duration::from_millis(500);

fn check_signals() -> PyResult<()> {
    Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))
}

/// Runs work that changes nothing and cannot be stopped. After Ctrl-C it is left to finish unseen.
pub(crate) fn run_abandonable<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> mv_index::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (running, ended) = channel::<()>();
    let worker = std::thread::Builder::new().spawn(move || (work(), running).0)?;
    py.detach(move || {
        while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            check_signals()?;
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(raise)
    })
}

#[derive(Default)]
struct Shared {
    cancelled: AtomicBool,
    /// The stage, or none while documents are taken in; then how much is done, and of what total.
    step: Mutex<(Option<Stage>, usize, usize)>,
}

impl Shared {
    fn report(&self, stage: Option<Stage>, done: usize, total: usize) -> bool {
        *self.step.lock().unwrap_or_else(PoisonError::into_inner) = (stage, done, total);
        !self.cancelled.load(Relaxed)
    }
}

/// Follows one piece of long work, which may take several calls.
pub(crate) struct Watch {
    shared: Arc<Shared>,
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Watch {
    pub(crate) fn new() -> Self {
        Self { shared: Arc::default(), started: Instant::now(), bar: None }
    }

    pub(crate) fn progress(&self) -> Progress {
        let shared = self.shared.clone();
        Progress::new(move |stage, done, total| shared.report(Some(stage), done, total))
    }

    pub(crate) fn report_added(&mut self, done: usize, total: usize) {
        self.shared.report(None, done, total);
        self.draw();
    }

    /// Runs `work` on another thread, since Python handles signals only on its main one, which this may be.
    pub(crate) fn run<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce() -> mv_index::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| {
            std::thread::scope(|scope| {
                let (running, ended) = channel::<()>();
                let worker = std::thread::Builder::new().spawn_scoped(scope, move || (work(), running).0)?;
                while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    check_signals().inspect_err(|_| self.shared.cancelled.store(true, Relaxed))?;
                    self.draw();
                }
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(raise)
            })
        })
    }

    fn draw(&mut self) {
        if self.started.elapsed() < QUIET {
            return;
        }
        // The bar hides itself unless standard error is a terminal.
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg:12} {wide_bar} {elapsed}").expect("the template is valid");
            ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
        });
        let (stage, done, total) = *self.shared.step.lock().unwrap_or_else(PoisonError::into_inner);
        bar.update(|state| {
            state.set_len(total.max(1) as u64);
            state.set_pos(done.min(total) as u64);
        });
        bar.set_message(stage.map_or_else(|| format!("adding {done}"), |stage| stage.to_string()));
    }
}
