//! Counting a search's work, and watching its time.

use std::time::{Duration, Instant};

use super::{Outcome, SearchReport};
use crate::{Progress, Result, SearchOptions, Stage};

/// The clock is read after about this many comparisons of two vectors, which take some tens of microseconds.
const WORK_BETWEEN_READINGS: usize = 1 << 14;
/// A search that ends sooner never calls its `Progress`.
const BETWEEN_CALLBACKS: Duration = Duration::from_millis(25);

pub(crate) struct Meter<'a> {
    pub(crate) report: SearchReport,
    started: Instant,
    budget: Option<Duration>,
    progress: Option<&'a Progress>,
    next_callback: Duration,
    work_since_reading: usize,
}

impl<'a> Meter<'a> {
    pub(crate) fn start(options: &SearchOptions<'a>) -> Self {
        Self {
            report: SearchReport::default(),
            started: Instant::now(),
            budget: options.time_budget,
            progress: options.progress,
            next_callback: BETWEEN_CALLBACKS,
            work_since_reading: 0,
        }
    }

    /// Whether the search may do so many more comparisons. If not, it is marked as cut short.
    #[inline]
    pub(crate) fn allows(&mut self, work: usize) -> Result<bool> {
        self.work_since_reading += work;
        if self.work_since_reading < WORK_BETWEEN_READINGS { Ok(!self.is_out_of_time()) } else { self.has_time() }
    }

    /// The same for work of any size.
    pub(crate) fn has_time(&mut self) -> Result<bool> {
        self.work_since_reading = 0;
        let elapsed = self.started.elapsed();
        if let Some(progress) = self.progress.filter(|_| elapsed >= self.next_callback) {
            self.next_callback = elapsed + BETWEEN_CALLBACKS;
            progress.report(Stage::Searching, 0, 0)?;
        }
        if self.budget.is_some_and(|budget| elapsed >= budget) {
            self.report.outcome = Outcome::OutOfTime;
        }
        Ok(!self.is_out_of_time())
    }

    /// The report of a search that stopped for this reason, unless its time ran out.
    pub(crate) fn finish(self, outcome: Outcome) -> SearchReport {
        SearchReport { outcome: outcome.max(self.report.outcome), ..self.report }
    }

    #[inline]
    pub(crate) fn is_out_of_time(&self) -> bool {
        self.report.outcome == Outcome::OutOfTime
    }
}
