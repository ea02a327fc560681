//! The product in f32.

use super::{BLOCKS, Line};
use crate::backend::dispatch;
use crate::isa::{Simd, prefetch_line};
use crate::{Backend, LANES, Scores};

const MOST_ROWS: usize = 8;

impl Backend {
    /// Multiplies the start of each row of `rows`, which are `stride` apart, by a panel with one line for each input.
    /// `take` gets a row's number, the first of [`LANES`] outputs, and their values. Mark it `#[inline(always)]`.
    ///
    /// # Panics
    /// If `stride` is zero or less than the panel's length.
    pub fn multiply_floats(
        self,
        rows: &[f32],
        stride: usize,
        panel: &[Line],
        mut take: impl FnMut(usize, usize, Scores),
    ) {
        assert!(stride >= panel.len().max(1), "rows of {stride} numbers are too short for {} inputs", panel.len());
        dispatch!(self, |simd| multiply(simd, rows, stride, panel, &mut take))
    }
}

#[inline(always)]
fn multiply<S: Simd>(
    simd: S,
    rows: &[f32],
    stride: usize,
    panel: &[Line],
    take: &mut impl FnMut(usize, usize, Scores),
) {
    let count = rows.len() / stride;
    for first in (0..count).step_by(S::FLOAT_ROWS) {
        let mut tile = [&rows[..panel.len()]; MOST_ROWS];
        for (offset, row) in tile.iter_mut().enumerate() {
            *row = &rows[(first + offset).min(count - 1) * stride..][..panel.len()];
        }
        for first_block in (0..BLOCKS).step_by(S::PANEL_BLOCKS) {
            // Panels are stored one after another. Each pass asks for another half of the next one's lines.
            let coming =
                panel.as_ptr_range().end.cast::<Scores>().wrapping_add(first / S::FLOAT_ROWS % 2 * panel.len());
            let sums = products(simd, &tile, panel, first_block, coming);
            for (offset, sums) in sums.iter().enumerate().take(S::FLOAT_ROWS) {
                for (block, sum) in sums.iter().enumerate().take(S::PANEL_BLOCKS) {
                    if first + offset < count {
                        take(first + offset, (first_block + block) * LANES, simd.store(*sum));
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn products<S: Simd>(
    simd: S,
    tile: &[&[f32]; MOST_ROWS],
    panel: &[Line],
    first_block: usize,
    coming: *const Scores,
) -> [[S::Floats; BLOCKS]; MOST_ROWS] {
    let mut sums = [[simd.splat(0.0); BLOCKS]; MOST_ROWS];
    for at in 0..panel.len() {
        prefetch_line(coming.wrapping_add(at).cast());
        let weights: &[Scores; BLOCKS] = panel[at].view();
        for row in 0..S::FLOAT_ROWS {
            let input = simd.splat(tile[row][at]);
            for block in 0..S::PANEL_BLOCKS {
                sums[row][block] = simd.mul_add(simd.load(&weights[first_block + block]), input, sums[row][block]);
            }
        }
    }
    sums
}
