//! Levels for coordinates that are close to Gaussian, as a random rotation leaves them.
//!
//! RaBitQ rounds a vector `x` to levels `k`, and scales them by `|x|^2 / <k, x>`. The error `e` is then orthogonal to
//! `x`, and over the rotation it points anywhere in the other `dim - 1` dimensions. So `<q, code>` is unbiased, and
//! off by more than `1.9 |q| |e| / sqrt(dim - 1)` in under 6% of cases. With `a` the cosine of `k` and `x`,
//! `|e| = |x| sqrt(1 - a^2) / a`, which gives the paper's form of the bound.
//!
//! A sketch uses the mean of that scale over all directions in place of each vector's own.

use mv_kernels::active;

use super::rounding::{Rounder, extremes, top_level};
use crate::metric::norm;

/// For 1 to 8 bits, the step with the least squared error on a standard Gaussian.
const BEST_STEPS: [f32; 8] = [1.596, 0.996, 0.586, 0.335, 0.188, 0.104, 0.0569, 0.0308];

fn best_step(bits: u8, length: f32, dim: usize) -> f32 {
    BEST_STEPS[usize::from(bits) - 1] * length / (dim as f32).sqrt()
}

/// Rounds by RaBitQ's rule, and returns the scale.
pub(super) fn round_unbiased(rounder: &mut Rounder, values: &[f32]) -> f32 {
    let length = norm(values);
    let usual = best_step(rounder.bits, length, values.len());
    let (low, high) = extremes(values);
    let unclipped = high.max(-low) / (top_level(rounder.bits) / 2.0 + 0.5);
    let mut round = |step: f32| {
        rounder.round_over(values, (step, 0.0));
        let along = active().dot(&rounder.centred, values);
        (along / norm(&rounder.centred), along)
    };
    // Narrow codes do best near the usual step, and wide ones near the step that just clips nothing.
    let (usual_fit, _) = round(usual);
    let (fit, mut along) = round(unclipped);
    if usual_fit > fit {
        along = round(usual).1;
    }
    if along > 0.0 { length / along * length } else { 0.0 }
}

/// Rounds the leading coordinates for a sketch, and returns the scale.
pub(super) fn round_sketch(rounder: &mut Rounder, values: &[f32], gain: f32) -> f32 {
    let length = norm(values);
    rounder.round_over(values, (best_step(rounder.bits, length, values.len()), 0.0));
    length * gain
}

/// The scale per unit of length that makes a sketch of `kept` out of `dim` coordinates right on average.
pub(super) fn sketch_gain(bits: u8, kept: usize, dim: usize) -> f32 {
    // By Stein's lemma, the mean of z * level(z) is the Gaussian density summed over the levels' borders.
    let (top, step) = (top_level(bits), best_step(bits, 1.0, 1));
    let border = |at: u8| (f32::from(at) + 0.5 - top / 2.0) * step;
    let along: f32 = (0..top as u8).map(|at| (-border(at).powi(2) / 2.0).exp() / std::f32::consts::TAU.sqrt()).sum();
    (dim as f32).sqrt() / (kept as f32 * along)
}
