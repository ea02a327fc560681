//! The fast Walsh-Hadamard transform.

use crate::backend::dispatch;
use crate::isa::Simd;
use crate::{Backend, LANES, Scores};

impl Backend {
    /// Transforms `values` in place, without normalizing: lengths grow by the square root of the count.
    ///
    /// # Panics
    /// If the count is not a power of two.
    pub fn hadamard(self, values: &mut [f32]) {
        assert!(values.len().is_power_of_two(), "the Hadamard transform needs a power of two, not {}", values.len());
        if values.len() < LANES {
            // Zeros behind the values leave the leading outputs as they should be.
            let mut block = [0.0; LANES];
            block[..values.len()].copy_from_slice(values);
            self.hadamard(&mut block);
            return values.copy_from_slice(&block[..values.len()]);
        }
        dispatch!(self, |simd| transform(simd, values.as_chunks_mut().0))
    }

    /// Multiplies `values` by each stretch of `factors` in turn, and transforms them after each.
    ///
    /// # Panics
    /// Unless the count of values is a power of two from [`LANES`] up.
    pub fn hadamard_rounds(self, values: &mut [f32], factors: &[f32]) {
        assert!(values.len().is_power_of_two() && values.len() >= LANES, "{} values make no rounds", values.len());
        let (blocks, factors) = (values.as_chunks_mut().0, factors.as_chunks::<LANES>().0);
        dispatch!(self, |simd| {
            for factors in factors.chunks_exact(blocks.len()) {
                for (block, factors) in blocks.iter_mut().zip(factors) {
                    *block = simd.store(simd.mul(simd.load(block), simd.load(factors)));
                }
                transform(simd, blocks);
            }
        })
    }
}

/// One stage inside a block. The constant indices compile to a shuffle.
#[inline(always)]
fn stage<S: Simd, const SPAN: usize>(simd: S, values: S::Floats) -> S::Floats {
    let (own, mut partner, mut signs) = (simd.store(values), [0.0; LANES], [0.0; LANES]);
    for lane in 0..LANES {
        partner[lane] = own[lane ^ SPAN];
        signs[lane] = if lane & SPAN == 0 { 1.0 } else { -1.0 };
    }
    simd.mul_add(values, simd.load(&signs), simd.load(&partner))
}

#[inline(always)]
fn within_blocks<S: Simd>(simd: S, blocks: &mut [Scores]) {
    for block in blocks {
        let values = stage::<S, 2>(simd, stage::<S, 1>(simd, simd.load(block)));
        *block = simd.store(stage::<S, 8>(simd, stage::<S, 4>(simd, values)));
    }
}

#[inline(always)]
fn butterfly<S: Simd>(simd: S, low: &Scores, high: &Scores) -> (Scores, Scores) {
    let (low, high) = (simd.load(low), simd.load(high));
    (simd.store(simd.add(low, high)), simd.store(simd.sub(low, high)))
}

/// The count of blocks is a power of two.
#[inline(always)]
pub(crate) fn transform<S: Simd>(simd: S, blocks: &mut [Scores]) {
    // So many blocks stay in registers through their first stages.
    const TOGETHER: usize = 8;
    let (runs, rest) = blocks.as_chunks_mut::<TOGETHER>();
    for run in runs {
        let mut held = *run;
        within_blocks(simd, &mut held);
        for span in [1, 2, 4] {
            for low in 0..TOGETHER {
                if low & span == 0 {
                    (held[low], held[low + span]) = butterfly(simd, &held[low], &held[low + span]);
                }
            }
        }
        *run = held;
    }
    within_blocks(simd, rest);
    let mut span = if rest.is_empty() { TOGETHER } else { 1 };
    while span < blocks.len() {
        for run in blocks.chunks_exact_mut(2 * span) {
            let (lows, highs) = run.split_at_mut(span);
            for (low, high) in lows.iter_mut().zip(highs) {
                (*low, *high) = butterfly(simd, low, high);
            }
        }
        span *= 2;
    }
}
