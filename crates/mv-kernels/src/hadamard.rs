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
pub(crate) fn transform<S: Simd>(simd: S, blocks: &mut [Scores]) {
    for block in blocks.iter_mut() {
        let values = stage::<S, 2>(simd, stage::<S, 1>(simd, simd.load(block)));
        *block = simd.store(stage::<S, 8>(simd, stage::<S, 4>(simd, values)));
    }
    let mut span = 1;
    while span < blocks.len() {
        for run in blocks.chunks_exact_mut(2 * span) {
            let (lows, highs) = run.split_at_mut(span);
            for (low, high) in lows.iter_mut().zip(highs) {
                let (a, b) = (simd.load(low), simd.load(high));
                (*low, *high) = (simd.store(simd.add(a, b)), simd.store(simd.sub(a, b)));
            }
        }
        span *= 2;
    }
}
