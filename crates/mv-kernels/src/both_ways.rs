//! The maxima of a matrix of scores along both of its sides.

use crate::backend::dispatch;
use crate::isa::Simd;
use crate::select::greatest;
use crate::{Backend, LANES, Scores};

impl Backend {
    /// Raises each lane of `best` to its greatest score. Returns the sum of each row's greatest, with the lanes'
    /// `offsets` added. `scores` lie at `[block * rows + row]`, and the other two have an entry for each block.
    pub fn raise_both_ways(self, scores: &[Scores], offsets: &[Scores], best: &mut [Scores]) -> f32 {
        dispatch!(self, |simd| both_ways(simd, scores, offsets, best))
    }
}

#[inline(always)]
fn both_ways<S: Simd>(simd: S, scores: &[Scores], offsets: &[Scores], best: &mut [Scores]) -> f32 {
    /// Rows whose maxima stay in registers through all blocks.
    const TOGETHER: usize = 8;
    let rows = scores.len() / best.len();
    let mut sum = 0.0;
    for first in (0..rows).step_by(TOGETHER) {
        let mut in_rows = [simd.load(&[f32::NEG_INFINITY; LANES]); TOGETHER];
        for ((block, offsets), best) in scores.chunks_exact(rows).zip(offsets).zip(&mut *best) {
            let mut in_lanes = simd.load(best);
            for (at, in_row) in in_rows.iter_mut().enumerate() {
                let scores = simd.load(&block[(first + at).min(rows - 1)]);
                in_lanes = simd.max(scores, in_lanes);
                *in_row = simd.max(simd.add(scores, simd.load(offsets)), *in_row);
            }
            *best = simd.store(in_lanes);
        }
        for in_row in in_rows.iter().take(rows - first) {
            sum += greatest(simd.store(*in_row));
        }
    }
    sum
}
