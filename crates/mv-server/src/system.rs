//! What is asked of the operating system.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::net::TcpStream;
#[cfg(unix)]
use tokio::signal::unix::{self as signals, SignalKind};
#[cfg(windows)]
use tokio::signal::windows as signals;

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Makes this thread, and those that it starts, give way to searches. It keeps a thirtieth of a busy core.
/// With a tenth, its turns fall on more than one search in a hundred.
///
/// Only Linux has a priority for each thread.
pub(crate) fn give_way() {
    #[cfg(target_os = "linux")]
    {
        const NICENESS: i32 = 15;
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

/// Has Linux end a connection whose caller stops reading, which frees its answer.
pub(crate) fn give_up_on_stalls(connection: &TcpStream) {
    #[cfg(target_os = "linux")]
    {
        const LONGEST_STALL: std::time::Duration = std::time::Duration::from_secs(60);
        let _ = socket2::SockRef::from(connection).set_tcp_user_timeout(Some(LONGEST_STALL));
    }
    #[cfg(not(target_os = "linux"))]
    let _ = connection;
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
