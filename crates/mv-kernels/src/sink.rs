//! What a lane kernel does with its scores.

use std::ops::Range;

use crate::isa::Simd;
use crate::{Scores, TableRow};

/// Takes one block's scores, a tile of rows at a time.
pub(crate) trait Sink {
    /// `tile` has the first of `rows`. If those are fewer, the last is repeated.
    fn take<S: Simd, const ROWS: usize>(&mut self, simd: S, block: usize, rows: Range<usize>, tile: [S::Floats; ROWS]);
}

/// Where the row at `offset` of a tile belongs.
#[inline(always)]
fn row_at(rows: &Range<usize>, offset: usize) -> usize {
    (rows.start + offset).min(rows.end - 1)
}

/// Keeps every score, at `[block * rows + row]`.
pub(crate) struct Keep<'a>(pub(crate) &'a mut [Scores]);

impl Sink for Keep<'_> {
    #[inline(always)]
    fn take<S: Simd, const ROWS: usize>(&mut self, simd: S, block: usize, rows: Range<usize>, tile: [S::Floats; ROWS]) {
        let out = &mut self.0[block * rows.end..][..rows.end];
        for offset in 0..ROWS {
            out[row_at(&rows, offset)] = simd.store(tile[offset]);
        }
    }
}

/// Raises each lane's best score.
pub(crate) struct Raise<'a>(pub(crate) &'a mut [Scores]);

impl Sink for Raise<'_> {
    #[inline(always)]
    fn take<S: Simd, const ROWS: usize>(&mut self, simd: S, block: usize, _: Range<usize>, tile: [S::Floats; ROWS]) {
        let mut best = simd.load(&self.0[block]);
        for scores in tile {
            best = simd.max(scores, best);
        }
        self.0[block] = simd.store(best);
    }
}

/// Keeps each lane's best score, and the bits of the first row that has it.
pub(crate) struct Winner<'a>(pub(crate) &'a mut [(Scores, Scores)]);

impl Sink for Winner<'_> {
    #[inline(always)]
    fn take<S: Simd, const ROWS: usize>(&mut self, simd: S, block: usize, rows: Range<usize>, tile: [S::Floats; ROWS]) {
        let (mut best, mut winners) = (simd.load(&self.0[block].0), simd.load(&self.0[block].1));
        for (offset, &scores) in tile.iter().enumerate() {
            // A repeated row is no better than itself, so its number does not matter.
            let row = simd.splat(f32::from_bits((rows.start + offset) as u32));
            winners = simd.select_greater(scores, best, row, winners);
            best = simd.max(scores, best);
        }
        self.0[block] = (simd.store(best), simd.store(winners));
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
    fn take<S: Simd, const ROWS: usize>(&mut self, simd: S, _: usize, rows: Range<usize>, tile: [S::Floats; ROWS]) {
        let (low, gain) = (simd.load(self.low), simd.load(self.gain));
        let out = &mut self.out[..rows.end];
        for offset in 0..ROWS {
            out[row_at(&rows, offset)] = simd.to_bytes(simd.mul(simd.sub(tile[offset], low), gain));
        }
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
