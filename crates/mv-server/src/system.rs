//! What is asked of the operating system.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(unix)]
use tokio::signal::unix::{self as signals, SignalKind};
#[cfg(windows)]
use tokio::signal::windows as signals;

/// Makes this thread, and those that it starts, give way to searches. It keeps a tenth of a busy core.
///
/// Only Linux has a priority for each thread.
pub(crate) fn give_way() {
    #[cfg(target_os = "linux")]
    {
        const NICENESS: i32 = 10;
        let _ = rustix::process::nice(NICENESS);
    }
}

/// The usual limit of 1,024 would leave indexes no files once many callers are connected.
pub(crate) fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        const WANTED: u64 = 10_240;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        if current.is_some_and(|current| current < WANTED) {
            let current = Some(maximum.map_or(WANTED, |maximum| maximum.min(WANTED)));
            let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
        }
    }
}

/// SIGTERM and Ctrl-C, which no longer end the process once this exists.
#[cfg(unix)]
pub(crate) struct StopSignals(signals::Signal, signals::Signal);
#[cfg(windows)]
pub(crate) struct StopSignals(signals::CtrlC, signals::CtrlBreak);

impl StopSignals {
    pub fn new() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(signals::signal(SignalKind::terminate())?, signals::signal(SignalKind::interrupt())?));
        #[cfg(windows)]
        return Ok(Self(signals::ctrl_c()?, signals::ctrl_break()?));
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}

/// A lock whose data stay sound even if a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
