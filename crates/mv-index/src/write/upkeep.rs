//! Running steps of upkeep beside other writers. Only installing one takes the write lock.

use std::sync::Arc;

use super::draft::{Draft, Tuning};
use super::policy::{Goal, Scope, Step, next_step};
use super::steps::{Calibrated, Outcome, Site};
use crate::calibrate::Originals;
use crate::latest::Latest;
use crate::snapshot::Snapshot;
use crate::storage::lock::{Lock, Role};
use crate::threads::in_own_pool;
use crate::{Progress, Result};

pub(crate) struct Upkeep<'a> {
    pub(crate) latest: &'a Arc<Latest>,
    pub(crate) threads: usize,
    pub(crate) progress: &'a Progress,
}

impl Upkeep<'_> {
    /// Prepares and commits the next step towards `goal`, if one is due. The caller holds the upkeep lock.
    pub(crate) fn step(&self, _held: &Lock, goal: Goal, scope: &Scope) -> Result<Option<Step>> {
        let before = self.latest.reload(None)?;
        let Some(step) = next_step(&before, goal, scope) else { return Ok(None) };
        let site = Site { folder: &self.latest.folder, role: Role::Upkeep, snapshot: &before, progress: self.progress };
        let outcome = in_own_pool(self.threads, || Outcome::prepare(&step, &site, &Originals::new()))?;
        let mut draft = self.begin()?;
        outcome.install(&before, &mut draft)?;
        draft.snapshot.state.upkeep.neglected = 0;
        draft.commit()?;
        Ok(Some(step))
    }

    fn begin(&self) -> Result<Draft> {
        Draft::begin(self.latest, self.progress.clone())
    }

    /// Takes steps until none is due. Beside other writers it ends once the files that it found are seen to.
    pub(crate) fn reach(&self, goal: Goal) -> Result<()> {
        let held = self.latest.folder.lock(Role::Upkeep, self.progress)?;
        loop {
            let found = self.latest.reload(None)?;
            let (scope, first_commit) = (Scope::files_of(&found), found.state.commits);
            drop(found);
            let mut steps = 0;
            while let Some(step) = self.step(&held, goal, &scope)? {
                steps += 1;
                if matches!(step, Step::Calibrate) {
                    break;
                }
            }
            if steps == 0 || self.latest.snapshot()?.state.commits != first_commit.wrapping_add(steps) {
                return Ok(());
            }
        }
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
        if let Some(calibrated) = calibrated {
            calibrated.install(&before, &mut draft);
        }
        draft.commit()
    }
}
