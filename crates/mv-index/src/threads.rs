//! A thread pool that survives `fork`.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `work` in the caller's Rayon pool if it is in one, and otherwise in this crate's.
///
/// Rayon's global pool has no threads in a forked child, where work given to it hangs. This one is made anew in each
/// process. `RAYON_NUM_THREADS` sets its size.
pub fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static FIRST: OnceLock<Pool> = OnceLock::new();
    if rayon::current_thread_index().is_some() { work() } else { Pool::of_this_process(&FIRST).install(work) }
}

/// Runs `work` in a pool for writes alone, so that batches of searches do not queue behind a build.
pub(crate) fn in_write_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static FIRST: OnceLock<Pool> = OnceLock::new();
    Pool::of_this_process(&FIRST).install(work)
}

/// A chain from a process's ancestors down to itself. It takes no lock to follow, so a fork cannot copy one held.
struct Pool {
    process: u32,
    threads: ThreadPool,
    child: OnceLock<Box<Pool>>,
}

impl Pool {
    fn of_this_process(first: &OnceLock<Self>) -> &ThreadPool {
        let mut pool = first.get_or_init(Self::start);
        while pool.process != std::process::id() {
            pool = pool.child.get_or_init(|| Box::new(Self::start()));
        }
        &pool.threads
    }

    fn start() -> Self {
        let threads = ThreadPoolBuilder::new().build().expect("the system refused to start worker threads");
        Self { process: std::process::id(), threads, child: OnceLock::new() }
    }
}
