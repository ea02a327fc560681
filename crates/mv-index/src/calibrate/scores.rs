//! Ties among scores, and the errors that codes put into them.

use std::collections::HashMap;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::constants::calibration::{CONFIDENCE, ERROR_PROBES, KS, ROUNDING, TIE};
use crate::search::Scored;
use crate::snapshot::Snapshot;
use crate::{Result, seeded};

/// Random directions are overlapping runs of one array, at so many offsets.
const DIRECTIONS: usize = 1024;

/// The least score that counts as one of the best `k` of `scores`, which fall.
pub(crate) fn kth_best(scores: &[f32], k: usize) -> f32 {
    let kth = scores[k.min(scores.len()) - 1];
    kth - TIE * (kth - scores[scores.len() - 1]) - ROUNDING * kth.abs()
}

/// A score with Gaussian noise. Equal scores get equal noise, as the codes of duplicates have equal errors.
pub(crate) fn perturbed(score: f32, deviation: f32, draw: u32) -> f32 {
    score + deviation * seeded(u64::from(draw) << 32 | u64::from(score.to_bits())).sample::<f32, _>(StandardNormal)
}

pub(crate) fn deviation(values: &[f32]) -> f32 {
    let mean = values.iter().map(|value| f64::from(*value)).sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|value| (f64::from(*value) - mean).powi(2)).sum();
    (squares / (values.len().max(2) - 1) as f64).sqrt() as f32
}

/// The mean of some recalls, and its 95% confidence interval.
pub(crate) fn mean_and_interval(recalls: &[f32]) -> (f32, (f32, f32)) {
    let count = recalls.len() as f32;
    let mean = recalls.iter().sum::<f32>() / count;
    let error = CONFIDENCE * deviation(recalls) / count.sqrt();
    (mean, ((mean - error).max(0.0), (mean + error).min(1.0)))
}

/// Moves scores from stored codes, which fall, as far as the lost originals might have, by each one's own codec.
pub(crate) fn simulate(
    snapshot: &Snapshot,
    scored: &mut [Scored],
    k: usize,
    mut exact_score: impl FnMut(&[u8]) -> f32,
) -> Result<()> {
    let dim = snapshot.options().dim;
    let mut rng = seeded(u64::from(scored[0].score.to_bits()));
    let noise: Vec<f32> = (0..dim + DIRECTIONS).map(|_| rng.sample(StandardNormal)).collect();
    let mut errors: HashMap<u32, Vec<f32>> = HashMap::new();
    // Errors are less where query and document agree, so they are taken from near the rank that matters.
    for found in scored.iter().cycle().skip(k.min(KS[0]) / 2).take(scored.len() * ERROR_PROBES) {
        let stored = snapshot.stored(found.address)?;
        let errors = errors.entry(stored.number).or_default();
        if errors.len() < ERROR_PROBES {
            let direction = || &noise[rng.random_range(0..DIRECTIONS)..][..dim];
            let plausible = stored.codec.plausible_originals(stored.codes, direction);
            errors.push(found.score - exact_score(bytemuck::cast_slice(&plausible)));
        }
    }
    for found in scored {
        found.score = perturbed(found.score, deviation(&errors[&snapshot.stored(found.address)?.number]), 0);
    }
    Ok(())
}
