//! Long calls: they give up the GIL, obey Ctrl-C, and show progress on a terminal.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mv_index::{Progress, Stage};
use pyo3::prelude::*;

use crate::errors::raise;
use crate::signals::check_signals;

const POLL: Duration = Duration::from_millis(50);
/// Work that ends sooner than this shows nothing.
const QUIET: Duration = Duration::from_millis(500);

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

/// What the work is doing.
#[derive(Clone, Copy)]
enum Step {
    Stage(Stage),
    /// A loop of this package's own, shown as this word and a count.
    Counting(&'static str),
}

#[derive(Default)]
struct Shared {
    cancelled: AtomicBool,
    /// With how much is done, and of what total.
    step: Mutex<Option<(Step, usize, usize)>>,
}

impl Shared {
    fn report(&self, step: Step, done: usize, total: usize) -> bool {
        *self.step.lock().unwrap_or_else(PoisonError::into_inner) = Some((step, done, total));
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
        Progress::new(move |stage, done, total| shared.report(Step::Stage(stage), done, total))
    }

    pub(crate) fn report_count(&mut self, doing: &'static str, done: usize, total: usize) {
        self.shared.report(Step::Counting(doing), done, total);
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
        let latest = *self.shared.step.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((step, done, total)) = latest.filter(|_| self.started.elapsed() >= QUIET) else { return };
        // The bar hides itself unless standard error is a terminal.
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg:12} {wide_bar} {elapsed}").expect("the template is valid");
            ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
        });
        bar.update(|state| {
            state.set_len(total.max(1) as u64);
            state.set_pos(done.min(total) as u64);
        });
        bar.set_message(match step {
            Step::Stage(stage) => stage.to_string(),
            Step::Counting(doing) => format!("{doing} {done}"),
        });
    }
}
