//! Lines of JSON on standard error. A thread writes them, so that a slow reader holds up no request.

use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, SystemTime};

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use super::Record;
use crate::Logging;
use crate::problem::Cause;
use crate::system::lock;

/// Lines gather for so long, which spares a busy server's requests from waking the thread.
const BETWEEN_WRITES: Duration = Duration::from_millis(20);
/// While so much is unwritten, further lines are only counted.
const MAX_UNWRITTEN_BYTES: usize = 4 << 20;
const FLUSH_TIME: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Log {
    logging: Logging,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    pending: Mutex<Pending>,
    changed: Condvar,
}

#[derive(Default)]
struct Pending {
    lines: Vec<u8>,
    dropped: usize,
    /// Whether the thread has written all, and waits to be woken.
    is_idle: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    time: String,
    #[serde(flatten)]
    request: Option<Request<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
}

#[derive(Serialize)]
struct Request<'a> {
    operation: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Cause>,
    ms: f64,
}

fn write_line(lines: &mut Vec<u8>, request: Option<Request>, message: Option<&str>) {
    let time = DateTime::<Utc>::from(SystemTime::now()).to_rfc3339_opts(SecondsFormat::Millis, true);
    serde_json::to_writer(&mut *lines, &Line { time, request, message }).expect("a line's keys are strings");
    lines.push(b'\n');
}

impl Log {
    pub fn start(logging: Logging) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let log = Self { logging, shared: shared.clone() };
        std::thread::Builder::new().name("mv-log".into()).spawn(move || shared.keep_writing())?;
        Ok(log)
    }

    pub fn request(&self, record: &Record) {
        if self.logging == Logging::Requests || record.fault.is_some() {
            let Record { operation, status, cause, .. } = *record;
            let ms = record.started.elapsed().as_micros() as f64 / 1e3;
            let request = Request { operation, name: record.name.as_deref(), status, error: cause, ms };
            self.add(Some(request), record.fault.as_deref());
        }
    }

    pub fn event(&self, message: &str) {
        self.add(None, Some(message));
    }

    /// A panic's message may quote a text, so only its place is logged.
    pub fn take_over_panics(&self) {
        let log = self.clone();
        std::panic::set_hook(Box::new(move |panic| {
            log.event(&format!("panicked at {}", panic.location().map_or(String::new(), ToString::to_string)));
        }));
    }

    fn add(&self, request: Option<Request>, message: Option<&str>) {
        let mut pending = lock(&self.shared.pending);
        if pending.lines.len() >= MAX_UNWRITTEN_BYTES {
            pending.dropped += 1;
            return;
        }
        write_line(&mut pending.lines, request, message);
        if std::mem::take(&mut pending.is_idle) {
            self.shared.changed.notify_all();
        }
    }

    /// Waits a moment for all to be written.
    pub fn flush(&self) {
        let pending = lock(&self.shared.pending);
        drop(self.shared.changed.wait_timeout_while(pending, FLUSH_TIME, |pending| !pending.is_idle));
    }
}

impl Shared {
    fn keep_writing(&self) {
        loop {
            let mut pending = lock(&self.pending);
            if pending.lines.is_empty() {
                pending.is_idle = true;
                self.changed.notify_all();
                drop(self.changed.wait_while(pending, |pending| pending.is_idle));
                continue;
            }
            let Pending { mut lines, dropped, .. } = std::mem::take(&mut *pending);
            drop(pending);
            if dropped > 0 {
                write_line(
                    &mut lines,
                    None,
                    Some(&format!("{dropped} lines were dropped, since the log was not read")),
                );
            }
            let _ = io::stderr().write_all(&lines);
            std::thread::sleep(BETWEEN_WRITES);
        }
    }
}
