//! What a lane kernel does with each row's scores.

use crate::Scores;
use crate::isa::Simd;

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
