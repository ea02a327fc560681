//! One-bit RaBitQ that rescores from a finer code whatever its bound cannot rule out.
//!
//! ```text
//! rabitq1 code | fallback code
//! ```

use crate::encoder::Refined;
use crate::{Encoder, EncoderOptions, Encoding, Error, Fallback, Metric, Query};

const NEIGHBOUR: usize = 10;
const TRIALS: usize = 64;
/// The share of trial vectors whose neighbours all lie within tau.
const COVERED: f32 = 0.95;

impl Refined {
    pub(crate) fn fit(dim: usize, sample: &[f32], options: &EncoderOptions) -> Result<Self, Error> {
        let fallback = match options.fallback {
            Fallback::F32 => Encoding::F32,
            Fallback::F16 => Encoding::F16,
            Fallback::Byte => Encoding::RaBitQ(8),
        };
        Ok(Self {
            coarse: Encoder::fit(Encoding::RaBitQ(1), dim, sample, options)?,
            fallback: Encoder::fit(fallback, dim, sample, options)?,
            tau: options.tau.unwrap_or_else(|| sampled_tau(sample, dim, options.metric)),
        })
    }

    #[inline]
    pub(crate) fn split<'a>(&self, code: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        code.split_at(self.coarse.code_len())
    }

    /// Whether a code with this coarse estimate may lie within the distance `tau`.
    #[inline]
    pub(crate) fn is_open(&self, coarse: &Query, code: &[u8], estimate: f32, tau: f32) -> bool {
        -(estimate + self.coarse.error_bound(coarse, self.split(code).0)) <= tau
    }
}

/// A high quantile of the distances from sample vectors to their tenth neighbour. Too small a sample gives infinity.
fn sampled_tau(sample: &[f32], dim: usize, metric: Metric) -> f32 {
    let count = sample.len() / dim;
    if count <= NEIGHBOUR {
        return f32::INFINITY;
    }
    let to_neighbour = |vector: &[f32]| {
        let mut distances: Vec<f32> =
            sample.chunks_exact(dim).map(|other| -metric.of_normalized(vector, other)).collect();
        *distances.select_nth_unstable_by(NEIGHBOUR, f32::total_cmp).1
    };
    let mut distances: Vec<f32> = sample.chunks_exact(dim).step_by(count.div_ceil(TRIALS)).map(to_neighbour).collect();
    distances.sort_by(f32::total_cmp);
    distances[(distances.len() as f32 * COVERED) as usize]
}
