//! The effort that default searches start with.

use rayon::prelude::*;

use super::scores::mean_and_interval;
use super::trial::Candidates;
use super::{Calibration, Originals, QuerySource, Recall, Reference, Trial};
use crate::constants::calibration::{
    DOCUMENTS_PER_TRIAL, EF_STEP, FIRST_TRIALS, KS, SETTLED_AT_ONCE, SHORT_OF_CEILING, TRIALS, TRIALS_AT_LARGE_K,
};
use crate::constants::search::{FIRST_ROUND_SHARE, LEAST_START};
use crate::search::{Plan, scan_is_quicker};
use crate::snapshot::Snapshot;
use crate::{Outcome, Progress, Result, Stage};

/// Calibrates on `trials` if there are any, and otherwise on queries made from the documents.
pub(crate) fn calibrate(
    snapshot: &Snapshot,
    originals: &Originals,
    mut trials: Vec<Trial>,
    progress: &Progress,
) -> Result<Calibration> {
    let source = if trials.is_empty() { QuerySource::Documents } else { QuerySource::User };
    if trials.is_empty() {
        trials =
            Trial::from_documents(snapshot, (snapshot.documents() / DOCUMENTS_PER_TRIAL).clamp(TRIALS.0, TRIALS.1))?;
    }
    let mut points: Vec<Recall> = Vec::new();
    for (step, k) in KS.into_iter().enumerate() {
        if step > 0 {
            trials.truncate(TRIALS_AT_LARGE_K);
        }
        let report = || progress.report(Stage::Calibrating, step, KS.len());
        let tuner = Tuner { snapshot, k, report: &report };
        tuner.find_truths(&mut trials, originals, Candidates::Estimated)?;
        let least = points
            .last()
            .and_then(|smaller| smaller.ef)
            .unwrap_or((LEAST_START as f32 / FIRST_ROUND_SHARE).ceil() as usize)
            .max(k);
        points.push(tuner.tune(&trials, least)?);
    }
    Ok(Calibration { points, source, documents: snapshot.documents() })
}

/// Finds each trial's true best `k` by a scan.
pub(crate) fn scan_for_truths(snapshot: &Snapshot, trials: &mut [Trial], k: usize, progress: &Progress) -> Result<()> {
    let tuner = Tuner { snapshot, k, report: &|| progress.report(Stage::Calibrating, 0, 0) };
    tuner.find_truths(trials, &Originals::new(), Candidates::Scanned)
}

/// The recall of searches by `plan`, for trials that know their truth.
pub(crate) fn measure(
    snapshot: &Snapshot,
    trials: &[Trial],
    k: usize,
    plan: Plan,
    progress: &Progress,
) -> Result<Recall> {
    Ok(Tuner { snapshot, k, report: &|| progress.report(Stage::Calibrating, 0, 0) }.attempt(trials, plan)?.recall)
}

struct Tuner<'a> {
    snapshot: &'a Snapshot,
    k: usize,
    report: &'a (dyn Fn() -> Result<()> + Sync),
}

/// How the trial queries fared under one plan.
#[derive(Clone, Copy)]
struct Attempt {
    recall: Recall,
    /// The share that needed no second round.
    settled_at_once: f32,
}

impl Tuner<'_> {
    fn find_truths(&self, trials: &mut [Trial], originals: &Originals, candidates: Candidates) -> Result<()> {
        trials.par_iter_mut().try_for_each(|trial| {
            (self.report)()?;
            trial.find_truth(self.snapshot, originals, self.k, candidates)
        })
    }

    fn attempt(&self, trials: &[Trial], plan: Plan) -> Result<Attempt> {
        let search = |trial: &Trial| {
            (self.report)()?;
            if plan == Plan::Scan {
                return Ok((trial.recall(&trial.by_codes, self.k), true));
            }
            let (found, report) = trial.search(self.snapshot, self.k, plan)?;
            let steps = report.rounds + usize::from(report.outcome == Outcome::Scanned);
            Ok((trial.recall(&found, self.k), steps <= 1))
        };
        let (recalls, at_once): (Vec<f32>, Vec<bool>) = trials.par_iter().map(search).collect::<Result<_>>()?;
        let count = trials.len() as f32;
        let (mean, interval) = mean_and_interval(&recalls);
        let recall = Recall {
            k: self.k,
            ef: plan.ef(),
            recall: mean,
            interval,
            queries: trials.len(),
            reference: trials.iter().map(|trial| trial.reference).max().unwrap_or(Reference::Exact),
        };
        Ok(Attempt { recall, settled_at_once: at_once.iter().filter(|at_once| **at_once).count() as f32 / count })
    }

    /// The recall of a plan, if that reaches `goal` and enough queries need no second round.
    fn passing(&self, trials: &[Trial], plan: Plan, goal: f32) -> Result<Option<Recall>> {
        // Searches that start far too low are dear, and a few of them show it.
        if self.attempt(&trials[..FIRST_TRIALS.min(trials.len())], plan)?.settled_at_once == 0.0 {
            return Ok(None);
        }
        let Attempt { recall, settled_at_once } = self.attempt(trials, plan)?;
        Ok((recall.recall >= goal && settled_at_once >= SETTLED_AT_ONCE).then_some(recall))
    }

    /// The least start, from `least` up, that keeps the target and spares enough queries a second round.
    fn tune(&self, trials: &[Trial], least: usize) -> Result<Recall> {
        let scan = self.attempt(trials, Plan::Scan)?.recall;
        let target = self.snapshot.options().recall_to_keep();
        let goal = target.min(scan.recall - SHORT_OF_CEILING * (1.0 - target));
        let mut failing = least - 1;
        let mut passing: Option<(usize, Recall)> = None;
        let mut ef = least;
        loop {
            if scan_is_quicker(ef, self.snapshot.documents(), self.snapshot) || target == 1.0 {
                return Ok(scan);
            }
            match self.passing(trials, Plan::Usual { ef }, goal)? {
                Some(recall) => passing = Some((ef, recall)),
                None => failing = ef,
            }
            ef = match passing {
                None => 2 * ef,
                Some((enough, recall)) if enough as f32 <= EF_STEP * (failing + 1) as f32 => return Ok(recall),
                Some((enough, _)) => (enough * failing).isqrt().max(failing + 1),
            };
        }
    }
}
