//! The thread on which a handle does upkeep. It exists only while some is due.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::policy::{Goal, Scope, is_upkeep_due};
use super::upkeep::Upkeep;
use crate::constants::upkeep::{REST_AFTER_FAILURE, WIND_DOWN_TIME};
use crate::latest::Latest;
use crate::storage::lock::Role;
use crate::threads::{PerProcess, thread_count};
use crate::{Error, Progress, Result, Stage};

pub(crate) struct Worker {
    latest: Arc<Latest>,
    /// A forked child has no thread of its parent's.
    shared: PerProcess<Arc<Shared>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    is_running: bool,
    /// Whether a commit has come since the thread last looked for work.
    is_woken: bool,
    /// When it stops starting steps.
    deadline: Option<Instant>,
    failed_at: Option<Instant>,
}

impl State {
    fn is_resting(&self) -> bool {
        self.failed_at.is_some_and(|failed| failed.elapsed() < REST_AFTER_FAILURE)
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(self: Arc<Self>, latest: &Arc<Latest>, threads: usize) {
        loop {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.catch_up(latest, threads)));
            let mut state = self.state();
            if !matches!(outcome, Ok(Ok(()) | Err(Error::Cancelled))) {
                state.failed_at = Some(Instant::now());
            }
            if !std::mem::take(&mut state.is_woken) || state.is_resting() || state.is_late() {
                state.is_running = false;
                state.deadline = None;
                return self.ended.notify_all();
            }
        }
    }

    /// Ends early if someone else is at it. They look for more work after they give up the lock.
    fn catch_up(self: &Arc<Self>, latest: &Arc<Latest>, threads: usize) -> Result<()> {
        let shared = self.clone();
        // The thread that waits for this one may itself hold the write lock, through another handle.
        let progress = Progress::new(move |stage, _, _| stage != Stage::Waiting || !shared.state().is_late());
        let upkeep = Upkeep { latest, threads, progress: &progress };
        while !self.state().is_late() && is_upkeep_due(&*latest.snapshot()?) {
            let Some(lock) = latest.folder.try_lock(Role::Upkeep)? else { break };
            upkeep.step(&lock, Goal::KeepUp, &Scope::All)?;
            lock.hand_over();
        }
        Ok(())
    }
}

impl Worker {
    pub(crate) fn new(latest: Arc<Latest>) -> Self {
        Self { latest, shared: PerProcess::new() }
    }

    fn shared(&self) -> &Arc<Shared> {
        self.shared.get(|_| Arc::default())
    }

    pub(crate) fn is_running(&self) -> bool {
        self.shared().state().is_running
    }

    /// Whether neither this handle nor any other is seeing to upkeep.
    pub(crate) fn is_unattended(&self) -> bool {
        let is_idle = !self.is_running() && !self.shared().state().is_resting();
        is_idle && self.latest.folder.try_lock(Role::Upkeep).is_ok_and(|lock| lock.is_some())
    }

    /// Starts the thread if upkeep is due.
    pub(crate) fn wake(&self) {
        if !self.latest.snapshot().is_ok_and(|snapshot| is_upkeep_due(&snapshot)) {
            return;
        }
        // Searches and writes keep the other half.
        let threads = thread_count().div_ceil(2);
        let mut state = self.shared().state();
        if state.is_running {
            state.is_woken = true;
        } else if !state.is_resting() {
            let (shared, latest) = (self.shared().clone(), self.latest.clone());
            let thread = std::thread::Builder::new().name("mv-upkeep".into());
            state.is_running = thread.spawn(move || shared.run(&latest, threads)).is_ok();
        }
    }

    /// Does upkeep on the caller's thread, with all cores.
    pub(crate) fn in_foreground(&self, progress: &Progress, work: impl FnOnce(&Upkeep) -> Result<()>) -> Result<()> {
        work(&Upkeep { latest: &self.latest, threads: thread_count(), progress })?;
        self.shared().state().failed_at = None;
        self.wake();
        Ok(())
    }

    pub(crate) fn maintain(&self, progress: &Progress) -> Result<()> {
        self.latest.require_in_place()?;
        self.in_foreground(progress, |upkeep| upkeep.reach(Goal::Finish))
    }

    pub(crate) fn wind_down(&self) {
        let mut state = self.shared().state();
        while state.is_running {
            state.deadline.get_or_insert_with(|| Instant::now() + WIND_DOWN_TIME);
            state = self.shared().ended.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.wind_down();
    }
}
