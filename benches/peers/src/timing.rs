//! CPU time, which other programs on the machine disturb less than the clock.

use cpu_time::ProcessTime;

/// Rivals take turns so many times, and each one's best time stands.
pub const ROUNDS: usize = 5;

/// What `work` gives, and the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = ProcessTime::now();
    let outcome = work();
    (outcome, start.elapsed().as_secs_f64())
}
