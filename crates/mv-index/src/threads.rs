//! A thread pool that survives `fork`.

use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `work` in the caller's Rayon pool if it is in one, and otherwise in this crate's.
///
/// Rayon's global pool has no threads in a forked child, where work given to it hangs. This one is made anew in each
/// process. `RAYON_NUM_THREADS` sets its size.
pub fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    if rayon::current_thread_index().is_some() {
        return work();
    }
    let pool = {
        let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        slot.take_if(|(process, _)| *process != std::process::id());
        let start = || ThreadPoolBuilder::new().build().expect("the system refused to start worker threads");
        slot.get_or_insert_with(|| (std::process::id(), Box::leak(Box::new(start())))).1
    };
    pool.install(work)
}
