//! Committing a writer's changes, and seeing to the upkeep that they make due.

use super::draft::{Draft, Tuning};
use super::policy::{Duty, Goal, Step, is_upkeep_due};
use super::staging::Staged;
use super::worker::Worker;
use crate::Result;
use crate::constants::upkeep::MAX_NEGLECT;
use crate::threads::in_write_pool;

pub(crate) struct Commit<'a> {
    pub(crate) worker: &'a Worker,
    pub(crate) tuning: Option<Tuning>,
    /// Whether a compaction follows, which does all upkeep.
    pub(crate) compacting: bool,
}

impl Commit<'_> {
    pub(crate) fn run(self, mut draft: Draft, staged: Staged) -> Result<()> {
        let progress = draft.progress.clone();
        let is_overdue = draft.note_neglect(self.worker);
        let duty = in_write_pool(|| self.finish(&mut draft, &staged))?;
        drop(staged);
        draft.commit()?;
        if self.compacting {
            return Ok(());
        }
        // The changes are durable, so a failure from here on is not theirs. `maintain` meets it again, and reports it.
        if duty == Duty::Caller {
            let _ = self.worker.in_foreground(&progress, |upkeep| upkeep.reach(Goal::Finish));
        }
        self.worker.wake();
        if is_overdue {
            self.worker.wind_down();
        }
        Ok(())
    }

    fn finish(&self, draft: &mut Draft, staged: &Staged) -> Result<Duty> {
        self.tuning.iter().try_for_each(|tuning| draft.tune(tuning))?;
        let duty = draft.finish(staged, if self.compacting { Goal::Compact } else { Goal::Finish })?;
        let snapshot = &draft.snapshot;
        let is_uncalibrated = snapshot.state.upkeep.calibrated_router != snapshot.router_number();
        if self.tuning.is_some() && is_uncalibrated && !snapshot.parts.is_empty() {
            draft.run(&Step::Calibrate, &staged.originals())?;
        }
        Ok(duty)
    }
}

impl Draft {
    /// Counts the commits whose processes ended before their upkeep did, and says whether this one must wait for it.
    pub(super) fn note_neglect(&mut self, worker: &Worker) -> bool {
        let neglected = &mut self.snapshot.state.upkeep.neglected;
        if !is_upkeep_due(&self.base) {
            *neglected = 0;
        } else if worker.is_unattended() {
            *neglected = neglected.saturating_add(1);
        }
        let is_overdue = *neglected >= MAX_NEGLECT;
        if is_overdue {
            *neglected = 0;
        }
        is_overdue
    }
}
