//! The product of rounded inputs and weights, summed exactly in integers.

use bytemuck::must_cast;

use super::rounding::{Integers, PANEL_HEADER, TILE_ROWS, TileLine};
use super::{BLOCKS, Line};
use crate::backend::dispatch;
use crate::isa::{PackedSimd, Simd, prefetch_line};
use crate::{Backend, LANES, Scores};

/// The lines of a panel that go with one line of a tile.
const STEPS: usize = LANES / 4;
/// The next panel is fetched while this many tiles are multiplied, which a query of 32 tokens fills.
const FETCHING_TILES: usize = 4;
const CACHE_LINE: usize = 64;
const FETCHED_BYTES: usize = STEPS * size_of::<Line>() / FETCHING_TILES;

impl Backend {
    /// Multiplies the first `rows` rows of `tiles`, from [`Backend::round_inputs`], by a panel from
    /// [`Backend::round_weights`]. `take` is as for [`Backend::multiply_floats`].
    ///
    /// # Panics
    /// If there are too few tiles.
    pub fn multiply_integers(
        self,
        kind: Integers,
        tiles: &[Line],
        rows: usize,
        panel: &[Line],
        mut take: impl FnMut(usize, usize, Scores),
    ) {
        match kind {
            Integers::I8 => dispatch!(self, |simd| multiply::<_, 1>(simd, tiles, rows, panel, &mut take)),
            Integers::I16 => dispatch!(self, |simd| multiply::<_, 2>(simd, tiles, rows, panel, &mut take)),
        }
    }
}

#[inline(always)]
fn multiply<S: Simd, const BYTES: usize>(
    simd: S,
    tiles: &[Line],
    rows: usize,
    panel: &[Line],
    take: &mut impl FnMut(usize, usize, Scores),
) {
    let weight_units: &[Scores; BLOCKS] = panel[0].view();
    let weight_sums: &[Scores; BLOCKS] = panel[1].view();
    let weights = panel[PANEL_HEADER..].as_chunks::<STEPS>().0;
    let excess = simd.splat(S::Packed::FULL_OFFSET - S::MIDDLE_INPUT);
    for first in (0..rows).step_by(S::BYTE_ROWS) {
        let (tile_number, first_row) = (first / TILE_ROWS, first % TILE_ROWS);
        let tile = &tiles[tile_number * (1 + weights.len())..][..1 + weights.len()];
        // Panels are stored one after another.
        let share = tile_number % FETCHING_TILES * weights.len() * FETCHED_BYTES;
        let coming = panel.as_ptr_range().end.wrapping_add(PANEL_HEADER).cast::<u8>().wrapping_add(share);
        for first_block in (0..BLOCKS).step_by(S::PANEL_BLOCKS) {
            let totals = products::<S, BYTES>(simd, &tile[1..], first_row, weights, first_block, coming);
            for (offset, totals) in totals.iter().enumerate().take(S::BYTE_ROWS) {
                let input_unit = simd.splat(tile[0].0[first_row + offset]);
                for (block, total) in totals.iter().enumerate().take(S::PANEL_BLOCKS) {
                    let block = first_block + block;
                    let centred = simd.mul_add(excess, simd.load(&weight_sums[block]), simd.totals(*total));
                    let unit = simd.mul(input_unit, simd.load(&weight_units[block]));
                    if first + offset < rows {
                        take(first + offset, block * LANES, simd.store(simd.mul(centred, unit)));
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn products<S: Simd, const BYTES: usize>(
    simd: S,
    levels: &[Line],
    first_row: usize,
    weights: &[[Line; STEPS]],
    first_block: usize,
    mut coming: *const u8,
) -> [[S::Sums; BLOCKS]; TILE_ROWS] {
    let mut sums = [[simd.no_sums(); BLOCKS]; TILE_ROWS];
    for (levels, weights) in levels.iter().zip(weights) {
        for offset in (0..FETCHED_BYTES).step_by(CACHE_LINE) {
            prefetch_line(coming.wrapping_add(offset));
        }
        coming = coming.wrapping_add(FETCHED_BYTES);
        let levels = &levels.view::<TileLine>()[first_row..][..S::BYTE_ROWS];
        for (step, weights) in weights.iter().enumerate() {
            let weights = &weights.view::<[[i8; 4 * LANES]; BLOCKS]>()[first_block..][..S::PANEL_BLOCKS];
            for (sums, levels) in sums.iter_mut().zip(levels) {
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    let levels: [u8; 4] = levels.as_chunks().0[step];
                    *sum = match BYTES {
                        1 => simd.add_products(*sum, levels, weights, !S::SUMS_IN_16_BITS),
                        _ => simd.add_pair_products(*sum, must_cast(levels), &must_cast(*weights)),
                    };
                }
            }
        }
        for sums in sums.iter_mut().take(if BYTES == 1 { S::BYTE_ROWS } else { 0 }) {
            for sum in sums.iter_mut().take(S::PANEL_BLOCKS) {
                *sum = simd.flush(*sum);
            }
        }
    }
    sums
}
