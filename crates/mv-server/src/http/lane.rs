//! Where calls wait and run. Each kind of work has a queue and threads of its own, so none waits for another kind.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore, oneshot};

use crate::Config;
use crate::limits::MAX_SEARCH_BYTES;
use crate::problem::{Cause, Problem, Result};
use crate::system::{cores, give_way, lock};

/// A lane holds bodies of so many times the largest one's size, and as much again of answers that are not yet read.
const BODIES_HELD: usize = 4;
/// Bodies are counted in units of so many bytes, since a semaphore counts in 32 bits.
const UNIT_BYTES: usize = 1024;
/// Answers up to this size are bounded by the number of connections, and never refused. All those of writes are.
const SMALL_ANSWER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Health and metrics, which must answer under any load.
    Status,
    /// Single searches and look-ups.
    Search,
    /// Reads that take all cores: batches, and encoding many texts.
    Bulk,
    Write,
    /// Work on a whole index.
    Upkeep,
}

impl Lane {
    const ALL: [Self; 5] = [Self::Status, Self::Search, Self::Bulk, Self::Write, Self::Upkeep];

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn changes_files(self) -> bool {
        matches!(self, Self::Write | Self::Upkeep)
    }

    /// How many calls run at once.
    pub fn turns(self) -> usize {
        match self {
            // Twice the cores, so that a few long searches do not hold up the quick ones.
            Self::Search => 2 * cores(),
            Self::Bulk | Self::Write => 4,
            Self::Status | Self::Upkeep => 2,
        }
    }

    /// How many more wait.
    fn waiting(self) -> usize {
        match self {
            Self::Search | Self::Write => 256,
            Self::Status | Self::Bulk => 64,
            Self::Upkeep => 16,
        }
    }

    fn places(self) -> usize {
        self.turns() + self.waiting()
    }
}

pub(crate) struct Queue {
    lane: Lane,
    pub max_body: usize,
    pub time_limit: Duration,
    places: Arc<Semaphore>,
    units: usize,
    body_units: Arc<Semaphore>,
    answer_units: Arc<Semaphore>,
    turns: Arc<Semaphore>,
    /// Each running call has a pool to itself. In a shared one, a thread that holds an index's lock could pick up a
    /// call that waits for it.
    idle_pools: Arc<Mutex<Vec<Arc<ThreadPool>>>>,
    /// Writes to one index line up here, in order, and leave the other turns to other indexes.
    lines: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

/// A call's place in a lane, and the room for its body.
pub(crate) struct Ticket {
    _place: OwnedSemaphorePermit,
    room: OwnedSemaphorePermit,
    pub deadline: Instant,
}

struct HeldAnswer {
    answer: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for HeldAnswer {
    fn as_ref(&self) -> &[u8] {
        &self.answer
    }
}

fn overloaded<E>(_: E) -> Problem {
    Cause::Overloaded.because("too many calls of this kind are under way; try again shortly")
}

/// Runs `work` on this thread, without holding up any other connection.
fn in_place<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::CurrentThread => work(),
        _ => tokio::task::block_in_place(work),
    }
}

impl Ticket {
    /// Makes room for a body of this size in all.
    pub fn make_room(&mut self, bytes: usize) -> Result<()> {
        let missing = bytes.div_ceil(UNIT_BYTES).saturating_sub(self.room.num_permits());
        let missing = u32::try_from(missing).map_err(overloaded)?;
        let more = self.room.semaphore().clone().try_acquire_many_owned(missing).map_err(overloaded)?;
        self.room.merge(more);
        Ok(())
    }

    async fn wait_for<T>(&self, turn: impl Future<Output = T>) -> Result<T> {
        tokio::time::timeout_at(self.deadline.into(), turn).await.map_err(|_| Problem::timed_out())
    }
}

impl Queue {
    fn new(lane: Lane, config: &Config) -> Self {
        let semaphore = |permits: usize| Arc::new(Semaphore::new(permits));
        let units = BODIES_HELD * config.max_body.div_ceil(UNIT_BYTES);
        Self {
            lane,
            max_body: if lane == Lane::Search { config.max_body.min(MAX_SEARCH_BYTES) } else { config.max_body },
            time_limit: if lane.changes_files() { config.write_timeout } else { config.timeout },
            places: semaphore(lane.places()),
            units,
            body_units: semaphore(units),
            answer_units: semaphore(units),
            turns: semaphore(lane.turns()),
            idle_pools: Arc::default(),
            lines: Mutex::default(),
        }
    }

    /// Refuses at once if the lane is full.
    pub fn enter(&self) -> Result<Ticket> {
        Ok(Ticket {
            _place: self.places.clone().try_acquire_owned().map_err(overloaded)?,
            room: self.body_units.clone().try_acquire_many_owned(0).map_err(overloaded)?,
            deadline: Instant::now() + self.time_limit,
        })
    }

    /// Waits for a turn, and runs `job`, which is about the `index` of this name. Once started, it runs to its end.
    pub async fn run<T: Send + 'static>(
        &self,
        ticket: Ticket,
        index: &str,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let job = || catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|_| Err(Problem::panicked()));
        let line = if self.lane == Lane::Write { Some(ticket.wait_for(self.line_up(index)).await?) } else { None };
        let turn = ticket.wait_for(self.turns.clone().acquire_owned()).await?;
        if matches!(self.lane, Lane::Status | Lane::Search) {
            return in_place(job);
        }
        let (pool, idle_pools) = (self.pool()?, self.idle_pools.clone());
        let (sender, receiver) = oneshot::channel();
        pool.clone().spawn(move || {
            let outcome = job();
            lock(&idle_pools).push(pool);
            drop((turn, line, ticket));
            let _ = sender.send(outcome);
        });
        receiver.await.unwrap_or_else(|_| Err(Problem::panicked()))
    }

    /// Counts a large answer until its caller has read it. One that is larger than all the room takes all.
    pub fn hold(&self, answer: Vec<u8>) -> Result<Bytes> {
        if answer.len() <= SMALL_ANSWER_BYTES {
            return Ok(answer.into());
        }
        let units = u32::try_from(answer.len().div_ceil(UNIT_BYTES).min(self.units)).map_err(overloaded)?;
        let room = self.answer_units.clone().try_acquire_many_owned(units).map_err(overloaded)?;
        Ok(Bytes::from_owner(HeldAnswer { answer, _room: room }))
    }

    async fn line_up(&self, index: &str) -> OwnedMutexGuard<()> {
        let line = {
            let mut lines = lock(&self.lines);
            lines.retain(|_, line| line.strong_count() > 0);
            let line = lines.get(index).and_then(Weak::upgrade).unwrap_or_default();
            lines.insert(index.to_owned(), Arc::downgrade(&line));
            line
        };
        line.lock_owned().await
    }

    fn pool(&self) -> Result<Arc<ThreadPool>> {
        if let Some(pool) = lock(&self.idle_pools).pop() {
            return Ok(pool);
        }
        let name = format!("mv-{}", self.lane.name());
        let pool = ThreadPoolBuilder::new().thread_name(move |_| name.clone()).start_handler(|_| give_way());
        pool.build().map(Arc::new).map_err(overloaded)
    }
}

pub(crate) struct Lanes([Queue; Lane::ALL.len()]);

impl Lanes {
    pub fn new(config: &Config) -> Self {
        Self(Lane::ALL.map(|lane| Queue::new(lane, config)))
    }

    pub fn queue(&self, lane: Lane) -> &Queue {
        &self.0[lane as usize]
    }

    /// Counts each lane's calls, waiting and running, whenever it is called.
    pub fn counter(&self) -> impl Fn() -> Vec<(String, usize)> + Send + Sync + 'static {
        let lanes: Vec<_> =
            self.0.iter().map(|queue| (queue.lane, queue.lane.places(), queue.places.clone())).collect();
        move || lanes.iter().map(|(lane, all, free)| (lane.name(), all - free.available_permits())).collect()
    }

    /// Waits until every call that has a place has ended.
    pub async fn emptied(&self) {
        for queue in &self.0 {
            let _ = queue.places.acquire_many(queue.lane.places() as u32).await;
        }
    }
}
