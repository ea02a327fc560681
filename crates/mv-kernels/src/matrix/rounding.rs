//! Rounds inputs and weights to integers.
//!
//! A few of a transformer's activations are hundreds of times the rest, and in a byte one scale for a row would round the
//! rest away. So both sides first get the same rotation, random signs and then a Hadamard transform, which keeps every
//! dot product and leaves the coordinates about equal in size. Two bytes need none: each row is scaled to one length,
//! which bounds every sum, and its error is then the same however its coordinates differ.
//!
//! ```text
//! a tile    line 0: each row's unit      later lines: 16 bytes of row 0, .., of row 7
//! a panel   line 0: each output's unit   later lines: 4 bytes of output 0, .., of output 31
//!           line 1: each output's sum of weights, for inputs that are stored with an offset
//! ```

use super::{Line, PANEL};
use crate::backend::dispatch;
use crate::hadamard::transform;
use crate::isa::Simd;
use crate::{Backend, LANES, ROUNDER, Scores};

/// The rows of inputs that are stored together.
pub const TILE_ROWS: usize = 8;
pub(super) const PANEL_HEADER: usize = 2;
pub(super) type TileLine = [[u8; LANES]; TILE_ROWS];

/// The transform mixes runs of this many inputs, or of a half or a quarter if only that divides them.
const LONGEST_RUN: usize = 256;
const SHORTEST_RUN: usize = LONGEST_RUN / 4;
/// Keeps the reciprocal of a unit finite.
const SMALLEST: f32 = 1e-30;
/// The length of a row of `i16`. Each coordinate fits, and so does the dot product of two rows in `i32`.
const WIDE_LENGTH: f32 = 32_700.0;
/// What the eight weights behind one 16-bit sum may total before rounding, against inputs of seven bits.
const RUN_ROOM: f32 = (i16::MAX / i8::MAX as i16 - 4) as f32;

const SIGNS: [Scores; LONGEST_RUN / LANES] = {
    let mut signs = [[1.0; LANES]; LONGEST_RUN / LANES];
    let mut state = 1u32;
    let mut at = 0;
    while at < LONGEST_RUN {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        if state >> 31 == 1 {
            signs[at / LANES][at % LANES] = -1.0;
        }
        at += 1;
    }
    signs
};

/// What inputs and weights are rounded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integers {
    /// A product's error is about 1% of its usual size. AVX2 rounds more coarsely, and about doubles that.
    I8,
    /// The error is about a thirtieth of that, at half the speed.
    I16,
}

impl Integers {
    /// The length that a row of `inputs` numbers is filled to with zeros, before it is rounded.
    pub fn padded_len(inputs: usize) -> usize {
        inputs.next_multiple_of(SHORTEST_RUN)
    }

    /// The length of a tile of rounded rows.
    pub fn tile_lines(self, inputs: usize) -> usize {
        1 + TILE_ROWS * self.row_bytes(inputs) / size_of::<Line>()
    }

    /// The length of a panel of rounded weights.
    pub fn panel_lines(self, inputs: usize) -> usize {
        PANEL_HEADER + PANEL * self.row_bytes(inputs) / size_of::<Line>()
    }

    fn row_bytes(self, inputs: usize) -> usize {
        match self {
            Self::I8 => Self::padded_len(inputs),
            Self::I16 => 2 * Self::padded_len(inputs),
        }
    }
}

impl Backend {
    /// Rounds one row of inputs into place `row` of a tile, for this back end only. It overwrites `values`.
    ///
    /// # Panics
    /// If the lengths are not those that [`Integers`] gives, or `row` is not below [`TILE_ROWS`].
    pub fn round_inputs(self, kind: Integers, values: &mut [f32], tile: &mut [Line], row: usize) {
        assert!(values.len().is_multiple_of(SHORTEST_RUN) && tile.len() == kind.tile_lines(values.len()));
        match kind {
            Integers::I8 => dispatch!(self, |simd| round_inputs(simd, values, tile, row)),
            Integers::I16 => dispatch!(self, |simd| round_wide_inputs(simd, values, tile, row)),
        }
    }

    /// Rounds the weights of one `output` into a panel, for this back end only. It overwrites `values`.
    ///
    /// # Panics
    /// If the lengths are not those that [`Integers`] gives, or `output` is not below [`PANEL`].
    pub fn round_weights(self, kind: Integers, values: &mut [f32], panel: &mut [Line], output: usize) {
        assert!(values.len().is_multiple_of(SHORTEST_RUN) && panel.len() == kind.panel_lines(values.len()));
        match kind {
            Integers::I8 => dispatch!(self, |simd| round_weights(simd, values, panel, output)),
            Integers::I16 => dispatch!(self, |simd| round_wide_weights(simd, values, panel, output)),
        }
    }
}

#[inline(always)]
fn round_wide_inputs<S: Simd>(simd: S, values: &[f32], tile: &mut [Line], row: usize) {
    let unit = wide_unit(simd, values);
    tile[0].0[row] = unit;
    let gain = unit.recip();
    for (values, line) in values.as_chunks::<{ LANES / 2 }>().0.iter().zip(&mut tile[1..]) {
        line.view_mut::<[[i16; LANES / 2]; TILE_ROWS]>()[row] = wide_levels(values, gain);
    }
}

#[inline(always)]
fn round_wide_weights<S: Simd>(simd: S, values: &[f32], panel: &mut [Line], output: usize) {
    let unit = wide_unit(simd, values);
    panel[0].0[output] = unit;
    panel[1].0[output] = 0.0;
    let gain = unit.recip();
    for (values, line) in values.as_chunks::<2>().0.iter().zip(&mut panel[PANEL_HEADER..]) {
        line.view_mut::<[[i16; 2]; PANEL]>()[output] = wide_levels(values, gain);
    }
}

/// Above zero, and not finite if a value is not.
#[inline(always)]
fn wide_unit<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut squares = simd.splat(0.0);
    for block in values.as_chunks().0 {
        squares = simd.add(squares, simd.mul(simd.load(block), simd.load(block)));
    }
    (simd.store(squares).iter().sum::<f32>() + SMALLEST).sqrt() / WIDE_LENGTH
}

#[inline(always)]
fn wide_levels<const N: usize>(values: &[f32; N], gain: f32) -> [i16; N] {
    let mut levels = [0; N];
    for (level, value) in levels.iter_mut().zip(values) {
        *level = (value * gain + ROUNDER).to_bits() as i16;
    }
    levels
}

#[inline(always)]
fn round_inputs<S: Simd>(simd: S, values: &mut [f32], tile: &mut [Line], row: usize) {
    let unit = rotate(simd, values) / (S::MIDDLE_INPUT - 1.0);
    tile[0].0[row] = unit;
    let (gain, offset) = (simd.splat(unit.recip()), simd.splat(ROUNDER + S::MIDDLE_INPUT));
    for (values, line) in values.as_chunks().0.iter().zip(&mut tile[1..]) {
        let rounded = simd.store(simd.mul_add(simd.load(values), gain, offset));
        let mut levels = [0; LANES];
        for (level, rounded) in levels.iter_mut().zip(rounded) {
            *level = rounded.to_bits() as u8;
        }
        line.view_mut::<TileLine>()[row] = levels;
    }
}

#[inline(always)]
fn round_weights<S: Simd>(simd: S, values: &mut [f32], panel: &mut [Line], output: usize) {
    let finest = rotate(simd, values) / f32::from(i8::MAX);
    let least = if S::SUMS_IN_16_BITS { heaviest_run(values) / RUN_ROOM } else { 0.0 };
    // Written so that it keeps a NaN.
    let unit = if least > finest { least } else { finest };
    let gain = unit.recip();
    let mut sum = 0;
    for (values, line) in values.as_chunks::<4>().0.iter().zip(&mut panel[PANEL_HEADER..]) {
        for (weight, value) in line.view_mut::<[[i8; 4]; PANEL]>()[output].iter_mut().zip(values) {
            *weight = (value * gain + ROUNDER).to_bits() as i8;
            sum += i32::from(*weight);
        }
    }
    // The transform lengthened both sides by the square root of its run.
    panel[0].0[output] = unit / run_length(values.len()) as f32;
    panel[1].0[output] = sum as f32;
}

/// The most that weights of one sign total, among those whose products share a 16-bit sum over one line of a tile.
#[inline(always)]
fn heaviest_run(weights: &[f32]) -> f32 {
    let mut heaviest = 0f32;
    for line in weights.as_chunks::<LANES>().0 {
        for (pair, sign) in [(0, 1.0), (0, -1.0), (2, 1.0), (2, -1.0)] {
            let run = line.as_chunks::<4>().0.iter().flat_map(|four| &four[pair..pair + 2]);
            heaviest = heaviest.max(run.map(|weight| (sign * weight).max(0.0)).sum());
        }
    }
    heaviest
}

fn run_length(len: usize) -> usize {
    LONGEST_RUN.min(1 << len.trailing_zeros())
}

/// Rotates in place and returns the largest size: above zero, or NaN if a value is not finite.
#[inline(always)]
fn rotate<S: Simd>(simd: S, values: &mut [f32]) -> f32 {
    match run_length(values.len()) {
        LONGEST_RUN => rotate_runs::<S, { LONGEST_RUN / LANES }>(simd, values),
        SHORTEST_RUN => rotate_runs::<S, { SHORTEST_RUN / LANES }>(simd, values),
        _ => rotate_runs::<S, { 2 * SHORTEST_RUN / LANES }>(simd, values),
    }
}

#[inline(always)]
fn rotate_runs<S: Simd, const RUN_BLOCKS: usize>(simd: S, values: &mut [f32]) -> f32 {
    let zero = simd.splat(0.0);
    let mut largest = simd.splat(SMALLEST);
    let mut zero_or_nan = 0.0;
    for run in values.as_chunks_mut::<LANES>().0.as_chunks_mut::<RUN_BLOCKS>().0 {
        for (block, signs) in run.iter_mut().zip(&SIGNS) {
            *block = simd.store(simd.mul(simd.load(block), simd.load(signs)));
        }
        transform(simd, run);
        let mut run_largest = zero;
        for block in &*run {
            run_largest = simd.max(run_largest, simd.max(simd.load(block), simd.sub(zero, simd.load(block))));
        }
        largest = simd.max(largest, run_largest);
        // A maximum can drop a NaN. Every output of the transform has it.
        zero_or_nan += run[0][0] * 0.0;
    }
    // Positive floats order as their bits do, and integers reduce in parallel.
    f32::from_bits(simd.store(largest).iter().fold(0, |most, size| size.to_bits().max(most))) + zero_or_nan
}
