//! What a lane kernel does with each row's scores.

use bytemuck::must_cast as cast;
use wide::{f32x4, i16x8, i32x8, u8x16};

use crate::isa::Simd;
use crate::{Scores, TableRow};

/// Takes one block's scores, row by row. The last row may come more than once.
pub(crate) trait Sink {
    fn take<S: Simd>(&mut self, simd: S, block: usize, row: usize, scores: S::Floats);
}

/// Keeps every score, at `[block * rows + row]`.
pub(crate) struct Keep<'a> {
    pub(crate) out: &'a mut [Scores],
    pub(crate) rows: usize,
}

impl Sink for Keep<'_> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, block: usize, row: usize, scores: S::Floats) {
        self.out[block * self.rows + row] = simd.store(scores);
    }
}

/// Raises each lane's best score.
pub(crate) struct Raise<'a>(pub(crate) &'a mut [Scores]);

impl Sink for Raise<'_> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, block: usize, _: usize, scores: S::Floats) {
        self.0[block] = simd.store(simd.max(scores, simd.load(&self.0[block])));
    }
}

/// Keeps each lane's best score, and the bits of the first row that has it.
pub(crate) struct Winner<'a>(pub(crate) &'a mut [(Scores, Scores)]);

impl Sink for Winner<'_> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, block: usize, row: usize, scores: S::Floats) {
        let (best, rows) = &mut self.0[block];
        let row = simd.splat(f32::from_bits(row as u32));
        *rows = simd.store(simd.select_greater(scores, simd.load(best), row, simd.load(rows)));
        *best = simd.store(simd.max(scores, simd.load(best)));
    }
}

/// Rounds one block's scores to a table's bytes.
pub(crate) struct Round<'a> {
    pub(crate) low: &'a Scores,
    pub(crate) gain: &'a Scores,
    pub(crate) out: &'a mut [TableRow],
}

impl Sink for Round<'_> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, _: usize, row: usize, scores: S::Floats) {
        let steps = simd.mul(simd.sub(scores, simd.load(self.low)), simd.load(self.gain));
        let [a, b, c, d]: [f32x4; 4] = cast(simd.store(steps));
        let halves: [i32x8; 2] = cast([a.fast_round_int(), b.fast_round_int(), c.fast_round_int(), d.fast_round_int()]);
        self.out[row] =
            u8x16::narrow_i16x8(i16x8::from_i32x8_saturate(halves[0]), i16x8::from_i32x8_saturate(halves[1]))
                .to_array();
    }
}

/// Passes rows on as if `first` others had come before them.
pub(crate) struct After<'a, K> {
    pub(crate) first: usize,
    pub(crate) sink: &'a mut K,
}

impl<K: Sink> Sink for After<'_, K> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, block: usize, row: usize, scores: S::Floats) {
        self.sink.take(simd, block, self.first + row, scores);
    }
}

/// Calls `$function` with a back end's row count as its last const parameter.
macro_rules! with_rows {
    ($rows:expr, $function:ident::<$($generic:tt),*>($($arg:expr),*)) => {
        match const { $rows } {
            8 => $function::<$($generic,)* 8>($($arg),*),
            6 => $function::<$($generic,)* 6>($($arg),*),
            4 => $function::<$($generic,)* 4>($($arg),*),
            _ => $function::<$($generic,)* 2>($($arg),*),
        }
    };
}
pub(crate) use with_rows;
