//! The least `ef` that keeps the target recall.

use rayon::prelude::*;

use super::trial::deviation;
use super::{Calibration, Originals, QuerySource, Recall, Reference, Trial};
use crate::search::or_scan;
use crate::snapshot::Snapshot;
use crate::{Progress, Result, Stage};

const KS: [usize; 2] = [10, 100];
/// The fewest and the most trial queries. More of them steady the effort found, and a large build can afford more.
const TRIALS: (usize, usize) = (256, 768);
/// Recall at a large k varies less between queries, and costs more to measure.
const TRIALS_AT_LARGE_K: usize = 48;
/// The truth comes from a search at least this many times deeper than the one that it judges, or from a scan.
const TRUTH_DEPTH: usize = 3;
const SMALL_CORPUS: f32 = 32_768.0;
/// Queries that show whether searches keep starting again.
const RETRY_PROBES: usize = 16;

/// Calibrates on `trials` if there are any, and otherwise on queries made from the documents.
pub(crate) fn calibrate(
    snapshot: &Snapshot,
    originals: &Originals,
    mut trials: Vec<Trial>,
    progress: &Progress,
) -> Result<Calibration> {
    let source = if trials.is_empty() { QuerySource::Documents } else { QuerySource::User };
    if trials.is_empty() {
        trials = Trial::from_documents(snapshot, (snapshot.documents() / 64).clamp(TRIALS.0, TRIALS.1))?;
    }
    let target = snapshot.options().recall_to_keep();
    let mut points: Vec<Recall> = Vec::new();
    for (step, k) in KS.into_iter().enumerate() {
        let report = || progress.report(Stage::Calibrating, step, KS.len());
        let guess = points.last().map_or((snapshot.documents() / 16).clamp(k, 12 * k), |smaller| {
            smaller.ef.map_or(usize::MAX, |ef| (3 * ef).max(k))
        });
        trials.truncate(if k > 10 { TRIALS_AT_LARGE_K } else { usize::MAX });
        points.push(Tuner { snapshot, k, report: &report }.tune(&mut trials, originals, target, guess)?);
    }
    Ok(Calibration { points, source, documents: snapshot.documents() })
}

/// Finds each trial's true best `k` by a scan.
pub(crate) fn scan_for_truths(snapshot: &Snapshot, trials: &mut [Trial], k: usize, progress: &Progress) -> Result<()> {
    let tuner = Tuner { snapshot, k, report: &|| progress.report(Stage::Calibrating, 0, 0) };
    tuner.find_truths(trials, &Originals::new(), usize::MAX)
}

/// The recall of searches at `ef`, for trials that know their truth.
pub(crate) fn measure(
    snapshot: &Snapshot,
    trials: &[Trial],
    k: usize,
    ef: usize,
    progress: &Progress,
) -> Result<Recall> {
    Tuner { snapshot, k, report: &|| progress.report(Stage::Calibrating, 0, 0) }.recall_at(trials, ef)
}

struct Tuner<'a> {
    snapshot: &'a Snapshot,
    k: usize,
    report: &'a (dyn Fn() -> Result<()> + Sync),
}

impl Tuner<'_> {
    fn or_scan(&self, ef: usize) -> usize {
        or_scan(ef, self.snapshot.documents(), self.snapshot)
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
                trial.recall(&trial.search(self.snapshot, self.k, ef)?.0, self.k)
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

    /// An effort that most queries would outgrow and start again from, so that it saves nothing.
    fn too_little(&self, trials: &[Trial], guess: usize) -> Result<usize> {
        let reach = |trial: &Trial| {
            (self.report)().and_then(|()| Ok(trial.search(self.snapshot, self.k, self.or_scan(guess))?.1))
        };
        let mut reached: Vec<usize> = trials.par_iter().take(RETRY_PROBES).map(reach).collect::<Result<_>>()?;
        reached.sort_unstable();
        Ok(Some(reached[reached.len() / 2]).filter(|usual| *usual > guess).map_or(self.k - 1, |usual| usual / 2))
    }

    /// Raises an effort that just reaches the target until there is recall to spare, or that costs too much.
    ///
    /// Trial queries show rare misses least well. And the smaller a corpus, the fewer real queries have an answer in it,
    /// which makes them harder, while more effort costs it little.
    fn with_spare(&self, trials: &[Trial], mut found: Recall, target: f32) -> Result<Recall> {
        let smallness = (1.0 - self.snapshot.documents() as f32 / SMALL_CORPUS).max(0.0);
        let standard_error = (found.recall - found.interval.0) / 1.96;
        let goal = target + standard_error.max(0.3 * smallness * (1.0 - target)).max(0.003);
        let most = found.ef.unwrap_or(0) as f32 * (1.25 + smallness);
        while let Some(ef) =
            found.ef.map(|ef| ef + ef.div_ceil(7)).filter(|ef| *ef as f32 <= most && found.recall < goal)
        {
            found = self.recall_at(trials, self.or_scan(ef))?;
        }
        Ok(found)
    }

    /// Searches upward or downward from `guess`.
    fn tune(&self, trials: &mut [Trial], originals: &Originals, target: f32, guess: usize) -> Result<Recall> {
        let failing = self.too_little(trials, guess)?;
        let (mut failing, mut passing, guess) =
            (failing, None::<(usize, Recall)>, guess.max(failing.saturating_add(1)));
        let (mut ef, mut depth, mut attainable) = (self.or_scan(guess), 0, target);
        loop {
            if depth < ef.saturating_mul(TRUTH_DEPTH) {
                depth = self.or_scan(ef.saturating_mul(2 * TRUTH_DEPTH));
                self.find_truths(trials, originals, depth)?;
                // Near the most that the codes allow, effort goes only as far as it still gains.
                let (ceiling, slack) = (self.recall_at(trials, usize::MAX)?.recall, (1.0 - target) / 8.0);
                attainable = (ceiling - slack).max(target.min(ceiling - slack / 4.0));
            }
            let found = self.recall_at(trials, ef)?;
            if ef == usize::MAX {
                return Ok(found);
            }
            if found.recall >= attainable.min(target) {
                passing = Some((ef, found));
            } else {
                failing = ef;
            }
            ef = match passing {
                None => self.or_scan(2 * ef),
                Some((enough, found)) if enough <= failing + failing / 8 + 1 => {
                    return self.with_spare(trials, found, target);
                }
                Some((enough, _)) => (enough * failing).isqrt().max(enough / 2).max(failing + 1),
            };
        }
    }
}
