//! What a search did.

use std::sync::{Mutex, PoisonError};

/// Why a search stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// Its evidence showed that it had looked far enough.
    #[default]
    Settled,
    /// It scored the stored codes of every document that it may return.
    Scanned,
    /// Its time budget ran out. The hits are the best that it had found.
    OutOfTime,
}

/// The work of a search. A document counts each time that a stage works on it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SearchReport {
    /// Why it stopped.
    pub outcome: Outcome,
    /// How many rounds it took, each with more effort than the one before. A scan is none.
    pub rounds: usize,
    /// The effort of its last round.
    pub ef: usize,
    /// The share of a scan's hits that it reckons to have missed, from the evidence of its last round.
    pub expected_misses: f32,
    /// Documents that entered through the navigation table.
    pub entered: usize,
    /// Documents whose score was estimated from their routes.
    pub estimated: usize,
    /// Documents scored on the few vectors that were likely to matter.
    pub refined: usize,
    /// Documents scored in full.
    pub rescored: usize,
}

/// Collects the report of a call; see [`SearchOptions::log`](crate::SearchOptions::log).
///
/// Over several searches, as in a batch, the counts add up, and the other fields are those of the hardest.
#[derive(Debug, Default)]
pub struct SearchLog(Mutex<SearchReport>);

impl SearchLog {
    /// What has been logged.
    pub fn report(&self) -> SearchReport {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, report: &SearchReport) {
        let mut total = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *total = SearchReport {
            outcome: total.outcome.max(report.outcome),
            rounds: total.rounds + report.rounds,
            ef: total.ef.max(report.ef),
            expected_misses: total.expected_misses.max(report.expected_misses),
            entered: total.entered + report.entered,
            estimated: total.estimated + report.estimated,
            refined: total.refined + report.refined,
            rescored: total.rescored + report.rescored,
        };
    }
}
