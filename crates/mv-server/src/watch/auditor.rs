//! The thread that checks searches for live recall, as often as its share of the CPU allows.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use mv_index::SearchOptions;
use mv_index::metrics::Replay;
use prometheus_client::metrics::counter::Counter;

use crate::store::Served;
use crate::system::give_way;

/// Checks earn this share of the CPU time that the server uses,
const SHARE_OF_CPU_TIME: f64 = 0.015;
/// and this share of the time that passes, so that a quiet server has a figure too.
const SHARE_OF_ALL_TIME: f64 = 0.001;
/// The most that they can save up, and what they start with.
const MOST_SAVED_SECONDS: f64 = 0.25;
const BETWEEN_RECKONINGS: Duration = Duration::from_millis(50);

type Case = (Arc<Served>, Replay);

pub(crate) struct Auditor {
    wants_case: Arc<AtomicBool>,
    cases: Sender<Case>,
    pub cpu_seconds: Counter<f64>,
}

/// A search under way. Whether it is checked is settled before it runs, or slow ones would be chosen more often.
pub(crate) struct Watched<'a> {
    auditor: &'a Auditor,
    is_chosen: bool,
}

impl Auditor {
    pub fn start() -> io::Result<Self> {
        let (cases, received) = channel();
        let auditor = Self { wants_case: Arc::default(), cases, cpu_seconds: Counter::default() };
        let (wants_case, cpu_seconds) = (auditor.wants_case.clone(), auditor.cpu_seconds.clone());
        std::thread::Builder::new()
            .name("mv-audit".into())
            .spawn(move || audit(&wants_case, &received, &cpu_seconds))?;
        Ok(auditor)
    }

    pub fn watch(&self) -> Watched<'_> {
        Watched { auditor: self, is_chosen: self.wants_case.load(Relaxed) && self.wants_case.swap(false, Relaxed) }
    }
}

impl Watched<'_> {
    pub fn succeeded(mut self, served: &Arc<Served>, query: &[f32], options: &SearchOptions) {
        served.live.note(query);
        if let Some(replay) = self.is_chosen.then(|| Replay::of(query, options)).flatten() {
            self.is_chosen = false;
            let _ = self.auditor.cases.send((served.clone(), replay));
        }
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        if self.is_chosen {
            self.auditor.wants_case.store(true, Relaxed);
        }
    }
}

fn audit(wants_case: &AtomicBool, cases: &Receiver<Case>, cpu_seconds: &Counter<f64>) {
    give_way();
    let (started, cpu_at_start, own_at_start) = (Instant::now(), ProcessTime::now(), ThreadTime::now());
    let mut budget = Budget::default();
    loop {
        let spent = own_at_start.elapsed().as_secs_f64();
        cpu_seconds.inc_by(spent - cpu_seconds.get());
        if !budget.allows_a_check(started.elapsed().as_secs_f64(), cpu_at_start.elapsed().as_secs_f64(), spent) {
            std::thread::sleep(BETWEEN_RECKONINGS);
            continue;
        }
        wants_case.store(true, Relaxed);
        let Ok((served, replay)) = cases.recv() else { return };
        // A fault in the index shows in the searches themselves.
        let _ = catch_unwind(AssertUnwindSafe(|| served.live.check(&served.index, &replay)));
    }
}

#[derive(Default)]
struct Budget {
    /// What was earned while the savings were full.
    forfeited: f64,
}

impl Budget {
    /// All are seconds since the start: of the clock, of the server's CPU time, and of that which checks took.
    fn allows_a_check(&mut self, elapsed: f64, cpu_time: f64, spent: f64) -> bool {
        let earned = SHARE_OF_CPU_TIME * cpu_time + SHARE_OF_ALL_TIME * elapsed;
        self.forfeited = self.forfeited.max(earned - spent);
        MOST_SAVED_SECONDS + earned - self.forfeited > spent
    }
}

#[test]
fn a_busy_server_spends_under_two_percent_on_checks_even_after_a_long_rest() {
    let (rest, check) = (86_400.0, 0.005);
    let (mut budget, mut spent) = (Budget::default(), 0.0);
    // Ten minutes at half a core, in steps of ten milliseconds.
    for step in 0..60_000 {
        let busy = f64::from(step) / 100.0;
        if budget.allows_a_check(rest + busy, busy / 2.0 + spent, spent) {
            spent += check;
        }
    }
    assert!((0.015..0.02).contains(&(spent / 300.0)), "{spent}");
}
