//! Thread pools, and state that survives `fork`.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `work` in the caller's Rayon pool if it is in one, and otherwise in this crate's.
///
/// Rayon's global pool has no threads in a forked child, where work given to it hangs. This one is made anew in each
/// process. `RAYON_NUM_THREADS` sets its size.
pub fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: PerProcess<ThreadPool> = PerProcess::new();
    if rayon::current_thread_index().is_some() { work() } else { POOL.get(|_| start_pool(0)).install(work) }
}

/// Runs parallel work while the write lock is held, in a pool apart, so that searches do not queue behind a build.
pub(crate) fn in_write_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: PerProcess<ThreadPool> = PerProcess::new();
    match rayon::current_thread_index() {
        None => POOL.get(|_| start_pool(0)).install(work),
        Some(_) => in_own_pool(rayon::current_num_threads(), work),
    }
}

/// How many threads parallel work has when it is called from here.
pub(crate) fn thread_count() -> usize {
    match rayon::current_thread_index() {
        None => in_write_pool(rayon::current_num_threads),
        Some(_) => rayon::current_num_threads(),
    }
}

/// Runs `work` in a new pool, which nothing else queues in.
///
/// A worker of another pool takes that pool's jobs while it waits, and one of those could wait for a lock that the
/// caller holds. So the caller waits for a plain thread.
pub(crate) fn in_own_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = start_pool(threads);
    std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Zero threads are Rayon's default number.
fn start_pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().expect("the system refused to start worker threads")
}

/// A value that each process makes for itself.
///
/// It is a chain from a process's ancestors down to itself. Following it takes no lock, so a fork cannot copy one held.
pub(crate) struct PerProcess<T>(OnceLock<Box<Link<T>>>);

struct Link<T> {
    process: u32,
    value: T,
    children: PerProcess<T>,
}

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// `make` is given the value of the nearest ancestor that made one.
    pub(crate) fn get(&self, make: impl Fn(Option<&T>) -> T) -> &T {
        let (process, mut chain, mut inherited) = (std::process::id(), self, None);
        loop {
            let link =
                chain.0.get_or_init(|| Box::new(Link { process, value: make(inherited), children: Self::new() }));
            if link.process == process {
                return &link.value;
            }
            inherited = Some(&link.value);
            chain = &link.children;
        }
    }
}
