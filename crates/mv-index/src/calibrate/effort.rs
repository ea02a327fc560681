//! The least `ef` that keeps the target recall.

use rayon::prelude::*;

use super::trial::deviation;
use super::{Calibration, Originals, QuerySource, Recall, Reference, Trial};
use crate::snapshot::Snapshot;
use crate::{Progress, Result, Stage};

const KS: [usize; 2] = [10, 100];
const TRIALS: usize = 256;
/// Recall at a large k varies less between queries, and costs more to measure.
const TRIALS_AT_LARGE_K: usize = 64;
/// The truth comes from a search this many times deeper than the one that it judges, or from a scan.
const TRUTH_DEPTH: usize = 6;
/// From this share of the documents up, the stages before the last save less than they cost.
const SCAN_SHARE: usize = 3;

/// Calibrates on `trials` if there are any, and otherwise on queries made from the documents.
pub(crate) fn calibrate(
    snapshot: &Snapshot,
    originals: &Originals,
    mut trials: Vec<Trial>,
    progress: &Progress,
) -> Result<Calibration> {
    let source = if trials.is_empty() { QuerySource::Documents } else { QuerySource::User };
    if trials.is_empty() {
        trials = Trial::from_documents(snapshot, TRIALS)?;
    }
    let target = snapshot.options().recall_to_keep();
    // Made-up queries are only like the real ones, so they must miss less than the real ones may.
    let target = if source == QuerySource::User { target } else { 1.0 - (1.0 - target) * crate::knob("SAFETY", 0.8) };
    let mut points = Vec::new();
    for (step, k) in KS.into_iter().enumerate() {
        let report = || progress.report(Stage::Calibrating, step, KS.len());
        trials.truncate(if k > 10 { TRIALS_AT_LARGE_K } else { usize::MAX });
        points.push(Tuner { snapshot, k, report: &report }.tune(&mut trials, originals, target)?);
    }
    Ok(Calibration { points, source, documents: snapshot.documents() })
}

/// The recall of searches at `ef`, against a scan.
pub(crate) fn measure(
    snapshot: &Snapshot,
    trials: &mut [Trial],
    k: usize,
    ef: usize,
    progress: &Progress,
) -> Result<Recall> {
    let tuner = Tuner { snapshot, k, report: &|| progress.report(Stage::Calibrating, 0, 0) };
    tuner.find_truths(trials, &Originals::new(), usize::MAX)?;
    tuner.recall_at(trials, ef)
}

struct Tuner<'a> {
    snapshot: &'a Snapshot,
    k: usize,
    report: &'a (dyn Fn() -> Result<()> + Sync),
}

impl Tuner<'_> {
    fn or_scan(&self, ef: usize) -> usize {
        if ef >= self.snapshot.documents() / SCAN_SHARE { usize::MAX } else { ef }
    }

    fn find_truths(&self, trials: &mut [Trial], originals: &Originals, ef: usize) -> Result<()> {
        trials
            .par_iter_mut()
            .try_for_each(|trial| (self.report)().and_then(|()| trial.find_truth(self.snapshot, originals, self.k, ef)))
    }

    fn recall_at(&self, trials: &[Trial], ef: usize) -> Result<Recall> {
        let recall = |trial: &Trial| {
            (self.report)()?;
            // The truth is deep enough to stand in for a scan.
            Ok(if ef == usize::MAX {
                trial.ceiling(self.k)
            } else {
                trial.recall(&trial.search(self.snapshot, self.k, ef)?, self.k)
            })
        };
        let recalls: Vec<f32> = trials.par_iter().map(recall).collect::<Result<_>>()?;
        let recall = recalls.iter().sum::<f32>() / recalls.len() as f32;
        let error = 1.96 * deviation(&recalls) / (recalls.len() as f32).sqrt();
        let is_exact = trials.iter().all(|trial| trial.reference == Reference::Exact);
        Ok(Recall {
            k: self.k,
            ef: (ef < self.snapshot.documents()).then_some(ef),
            recall,
            interval: ((recall - error).max(0.0), (recall + error).min(1.0)),
            queries: trials.len(),
            reference: if is_exact { Reference::Exact } else { Reference::Simulated },
        })
    }

    fn tune(&self, trials: &mut [Trial], originals: &Originals, target: f32) -> Result<Recall> {
        let (mut failing, mut depth) = (self.k.saturating_sub(1), self.or_scan(TRUTH_DEPTH * (4 * self.k + 200)));
        loop {
            self.find_truths(trials, originals, depth)?;
            // Where the codes cannot reach the target, effort goes only as far as it still gains.
            let ceiling = self.recall_at(trials, usize::MAX)?.recall;
            let goal = target.min(ceiling - (1.0 - target) / 8.0);
            let passes = |found: &Recall| found.recall.midpoint(found.interval.0) >= goal;
            let mut ef = self.or_scan(2 * (failing + 1));
            while ef.saturating_mul(TRUTH_DEPTH) <= depth {
                let mut best = self.recall_at(trials, ef)?;
                if ef == usize::MAX {
                    return Ok(best);
                }
                if passes(&best) {
                    while ef > failing + ef / 10 + 1 {
                        let middle = failing.midpoint(ef);
                        match self.recall_at(trials, middle)? {
                            found if passes(&found) => (best, ef) = (found, middle),
                            _ => failing = middle,
                        }
                    }
                    return Ok(best);
                }
                (failing, ef) = (ef, self.or_scan(2 * ef));
            }
            depth = self.or_scan(ef.saturating_mul(2 * TRUTH_DEPTH));
        }
    }
}
