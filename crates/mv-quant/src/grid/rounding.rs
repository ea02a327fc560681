//! From values to levels, and back.

use mv_kernels::{LevelRow, active};

pub(crate) fn top_level(bits: u8) -> f32 {
    f32::from(u8::MAX >> (8 - bits))
}

/// Adds the values that an unpacked row stands for.
pub(crate) fn add_row(values: &mut [f32], row: LevelRow, bits: u8) {
    let middle = top_level(bits) / 2.0;
    active().vectorize(
        #[inline(always)]
        || {
            for (value, level) in values.iter_mut().zip(row.levels) {
                *value += (f32::from(*level) - middle) * row.scale + row.shift;
            }
        },
    );
}

/// The least and the greatest value.
pub(crate) fn extremes(values: &[f32]) -> (f32, f32) {
    // Flipping the other bits of a negative float makes the bits sort as the floats do, and integers vectorize.
    let flip = |bits: i32| bits ^ (bits >> 31 & i32::MAX);
    let (low, high) = active().vectorize(
        #[inline(always)]
        || {
            let (mut low, mut high) = (i32::MAX, i32::MIN);
            for value in values {
                let key = flip(value.to_bits().cast_signed());
                (low, high) = (low.min(key), high.max(key));
            }
            (low, high)
        },
    );
    (f32::from_bits(flip(low).cast_unsigned()), f32::from_bits(flip(high).cast_unsigned()))
}

/// Rounds values to levels.
pub(crate) struct Rounder<'a> {
    pub(crate) bits: u8,
    pub(crate) levels: &'a mut [u8],
    /// Each level less the middle one.
    pub(crate) centred: Vec<f32>,
}

impl Rounder<'_> {
    /// Rounds to levels `scale` apart around `shift`, and hands both back.
    pub(crate) fn round_over(&mut self, values: &[f32], (scale, shift): (f32, f32)) -> (f32, f32) {
        // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
        const ROUND: f32 = 12_582_912.0;
        let (top, gain) = (top_level(self.bits), scale.recip().min(1e36));
        active().vectorize(
            #[inline(always)]
            || {
                for ((level, centred), value) in self.levels.iter_mut().zip(&mut self.centred).zip(values) {
                    // `clamp` would check its bounds each time, and keep the loop from being vectorized.
                    let rounded = ((value - shift) * gain + top / 2.0).max(0.0).min(top) + ROUND;
                    (*level, *centred) = (rounded.to_bits() as u8, rounded - ROUND - top / 2.0);
                }
            },
        );
        (scale, shift)
    }
}
