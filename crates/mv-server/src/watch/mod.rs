//! What the operator sees: the log, metrics, and live recall.

mod auditor;
mod log;
mod metrics;

use std::time::Instant;

pub(crate) use auditor::Auditor;
pub(crate) use log::Log;
pub(crate) use metrics::{Exposition, Metrics};

use crate::problem::{Cause, Problem};

/// As nginx logs a request whose caller left before the answer.
const CALLER_LEFT: u16 = 499;

/// All that is kept of a request. Of what the caller sent, that is only the name of an index or a backup.
pub(crate) struct Record {
    started: Instant,
    pub operation: &'static str,
    pub name: Option<String>,
    pub status: u16,
    cause: Option<Cause>,
    /// Only for a fault of the server's, since other messages quote the request.
    fault: Option<String>,
}

impl Record {
    pub fn start() -> Self {
        Self { started: Instant::now(), operation: "none", name: None, status: CALLER_LEFT, cause: None, fault: None }
    }

    pub fn failed(&mut self, problem: &Problem) {
        self.cause = Some(problem.error);
        self.fault = problem.error.status().is_server_error().then(|| problem.for_the_log());
    }
}
