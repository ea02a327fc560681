//! Running steps of upkeep beside other writers. Only installing one takes the write lock.

use std::sync::Arc;

use super::draft::{Draft, Tuning};
use super::policy::{Goal, next_step};
use super::steps::{Calibrated, Outcome, Site};
use crate::calibrate::Originals;
use crate::latest::Latest;
use crate::snapshot::Snapshot;
use crate::storage::lock::{Lock, Role};
use crate::threads::in_own_pool;
use crate::{FORMAT_VERSION, Progress, Result};

#[derive(PartialEq)]
pub(crate) enum Stepped {
    Once,
    NothingIsDue,
}

pub(crate) struct Upkeep<'a> {
    pub(crate) latest: &'a Arc<Latest>,
    pub(crate) threads: usize,
    pub(crate) progress: &'a Progress,
}

impl Upkeep<'_> {
    /// Prepares and commits the next step towards `goal`. Nobody else prepares one while the upkeep lock is held.
    pub(crate) fn step(&self, _held: &Lock, goal: Goal) -> Result<Stepped> {
        let before = self.latest.reload(None)?;
        if before.state.format < FORMAT_VERSION {
            self.begin()?.commit()?;
            return Ok(Stepped::Once);
        }
        let Some(step) = next_step(&before, goal) else { return Ok(Stepped::NothingIsDue) };
        let site = Site { folder: &self.latest.folder, role: Role::Upkeep, snapshot: &before, progress: self.progress };
        let outcome = in_own_pool(self.threads, || Outcome::prepare(&step, &site, &Originals::new()))?;
        let mut draft = self.begin()?;
        outcome.install(&before, &mut draft)?;
        draft.commit()?;
        Ok(Stepped::Once)
    }

    fn begin(&self) -> Result<Draft> {
        Draft::begin(self.latest, self.progress.clone())
    }

    fn lock(&self) -> Result<Lock> {
        self.latest.folder.lock(Role::Upkeep, self.progress)
    }

    fn reach(&self, held: &Lock, goal: Goal) -> Result<()> {
        while self.step(held, goal)? == Stepped::Once {}
        Ok(())
    }

    pub(crate) fn finish(&self) -> Result<()> {
        self.reach(&self.lock()?, Goal::Finish)
    }

    pub(crate) fn compact(&self) -> Result<()> {
        // A step that was under way may hold deleted documents, so the segments are counted once it has ended.
        let held = self.lock()?;
        self.reach(&held, Goal::Compact { through: self.latest.reload(None)?.state.last_file })
    }

    /// Calibrates on the user's queries, and then commits them together with the result.
    pub(crate) fn tune(&self, tuning: &Tuning) -> Result<()> {
        let mut before = Snapshot::clone(&*self.latest.reload(None)?);
        let options = &mut before.state.options;
        options.target_recall = tuning.target_recall.or(options.target_recall);
        let calibrate = || Calibrated::prepare(&before, &tuning.queries.0, &Originals::new(), self.progress);
        let calibrated = before.router().map(|_| in_own_pool(self.threads, calibrate)).transpose()?;
        let mut draft = self.begin()?;
        draft.tune(tuning)?;
        if let Some(calibrated) = calibrated.filter(|_| draft.snapshot.router().is_some()) {
            calibrated.install(&before, &mut draft);
        }
        draft.commit()
    }
}
