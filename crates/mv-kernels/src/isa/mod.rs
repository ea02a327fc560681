//! The few operations that kernels are written over, and one thin layer per instruction set.
//!
//! A value of a layer's type proves that the processor has its features, so the operations are safe to call.
//! Vectors have the same logical width everywhere; a narrower instruction set uses several registers for one.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

#[cfg(target_arch = "aarch64")]
pub(crate) use neon::{Neon, prefetch_line};
pub(crate) use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx2::prefetch_line, avx512::Avx512};

use bytemuck::{Pod, must_cast as cast};
use half::f16;
use half::slice::HalfFloatSliceExt;
use wide::{f32x4, i8x16, i16x8, i32x8, u8x16};

use crate::{GROUP, LANES, Scores, TableRow};

/// Operations on 16 lanes.
pub(crate) trait Simd: Copy {
    /// How many rows the float kernel keeps in registers: 2, 4, 6 or 8.
    const FLOAT_ROWS: usize;
    /// The same for the byte kernel.
    const BYTE_ROWS: usize;
    /// How many blocks of lanes a kernel keeps in registers for each of those rows: 1 or 2.
    const PANEL_BLOCKS: usize = 1;
    /// Whether [`Simd::add_products`] really sums in 16 bits. A matrix product then rounds more coarsely, to fit them.
    const SUMS_IN_16_BITS: bool = false;
    /// The level that stands for an input of zero in a matrix product. Levels stay below twice this.
    const MIDDLE_INPUT: f32 = if Self::SUMS_IN_16_BITS { 64.0 } else { 128.0 };

    type Floats: Pod;
    /// Running integer dot products, one per lane.
    type Sums: Copy;
    type Packed: PackedSimd;

    /// Runs `body` with this instruction set enabled.
    fn enter<T>(self, body: impl FnOnce() -> T) -> T;
    /// The same, with any instruction for counting bits that only some of its processors have.
    #[inline(always)]
    fn enter_counting<T>(self, body: impl FnOnce() -> T) -> T {
        self.enter(body)
    }
    fn packed(self) -> Self::Packed;

    fn splat(self, value: f32) -> Self::Floats;
    #[inline(always)]
    fn load(self, values: &Scores) -> Self::Floats {
        cast(*values)
    }
    #[inline(always)]
    fn widen(self, halves: &[f16; LANES]) -> Self::Floats {
        let mut values = [0.0; LANES];
        halves.convert_to_f32_slice(&mut values);
        self.load(&values)
    }
    #[inline(always)]
    fn store(self, values: Self::Floats) -> Scores {
        cast(values)
    }
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn max(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// The bits of `yes` where `a > b`, and of `no` elsewhere.
    fn select_greater(self, a: Self::Floats, b: Self::Floats, yes: Self::Floats, no: Self::Floats) -> Self::Floats;
    /// A bit for each lane where `a >= b`.
    fn at_least(self, a: Self::Floats, b: Self::Floats) -> u16;
    /// Rounds, and clamps to bytes.
    #[inline(always)]
    fn to_bytes(self, values: Self::Floats) -> TableRow {
        let fours: [f32x4; 4] = cast(values);
        let [low, high]: [i32x8; 2] = cast(fours.map(f32x4::fast_round_int));
        u8x16::narrow_i16x8(i16x8::from_i32x8_saturate(low), i16x8::from_i32x8_saturate(high)).to_array()
    }
    /// A bit for each of `rows` that exceeds `floor` in some lane.
    #[inline(always)]
    fn rows_exceeding(self, rows: [u8x16; 8], floor: &TableRow) -> u8 {
        // Narrowing with saturation leaves a zero only where all was zero.
        let halve = |a: u8x16, b: u8x16| -> u8x16 { cast(i8x16::from_i16x16_saturate(cast([a, b]))) };
        let [a, b, c, d, e, f, g, h] = rows.map(|row| row.saturating_sub((*floor).into()));
        let pairs = halve(halve(halve(a, b), halve(c, d)), halve(halve(e, f), halve(g, h)));
        !halve(pairs, pairs).simd_eq(u8x16::ZERO).to_bitmask() as u8
    }
    /// Each of `nibbles` picks a byte from the 16 of `tables` that lie where its own 16 do.
    fn look_up(self, tables: &[u8; 64], nibbles: [u8; 64]) -> [u8; 64];

    fn no_sums(self) -> Self::Sums;
    /// Adds to each lane the dot product of `levels` with that lane's four bytes of `lanes`.
    ///
    /// Between two calls of [`Simd::flush`], the first two products of every call must total within `i16` at all
    /// times, and so must the last two. AVX2 doubles its speed by adding in 16 bits.
    ///
    /// Levels are below 128 unless `full`, a constant, is set: see [`PackedSimd::FULL_OFFSET`].
    fn add_products(self, sums: Self::Sums, levels: [u8; 4], lanes: &[i8; 64], full: bool) -> Self::Sums;
    #[inline(always)]
    fn flush(self, sums: Self::Sums) -> Self::Sums {
        sums
    }
    /// Adds to each lane the dot product of `pair` with that lane's two numbers of `lanes`. It needs no flush.
    fn add_pair_products(self, sums: Self::Sums, pair: [i16; 2], lanes: &[i16; 32]) -> Self::Sums;
    /// The totals of flushed sums.
    fn totals(self, sums: Self::Sums) -> Self::Floats;
}

/// Operations on one group of 32 packed levels.
pub(crate) trait PackedSimd: Copy {
    /// What the instruction set takes off `full` levels, which may reach 255, before it multiplies them.
    /// Kernels take the same off the middle level, so the correction is free.
    const FULL_OFFSET: f32 = 0.0;

    type Levels: Pod;
    type Sum: Copy;

    /// Spreads a plane of `4 * WIDTH` bytes: field `f` of byte `b` becomes level `f * 4 * WIDTH + b`.
    fn fields<const WIDTH: usize>(self, plane: &[u8]) -> Self::Levels;
    /// `high << WIDTH | low`, where the result fits a byte.
    fn append<const WIDTH: i32>(self, high: Self::Levels, low: Self::Levels) -> Self::Levels;

    fn no_sum(self) -> Self::Sum;
    /// Adds a dot product in which any two products total within `i16`. Levels are below 128 unless `full`.
    fn add_dot(self, sum: Self::Sum, levels: Self::Levels, query: &[i8; GROUP], full: bool) -> Self::Sum;
    fn total(self, sum: Self::Sum) -> i32;
}

/// Asks for `data` to be brought into the cache. A processor may ignore the lines past some two dozen in flight.
#[inline(always)]
pub fn prefetch<T>(data: &[T]) {
    const LINE: usize = 64;
    let (start, Some(last)) = (data.as_ptr().cast::<u8>(), size_of_val(data).checked_sub(1)) else { return };
    prefetch_line(start);
    // The count of steps follows from the length alone, so that it can be predicted where lengths are equal.
    if last >= 2 * LINE {
        (LINE..last).step_by(LINE).for_each(|offset| prefetch_line(start.wrapping_add(offset)));
    } else if last > LINE {
        prefetch_line(start.wrapping_add(LINE));
    }
    if last >= align_of::<T>() {
        prefetch_line(start.wrapping_add(last));
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) fn prefetch_line(_: *const u8) {}
