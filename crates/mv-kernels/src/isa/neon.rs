//! NEON with the dot-product instruction. Sixteen lanes are four registers.
//!
//! `wide` already compiles to NEON here, so the float operations come from the portable layer.
//!
//! Safety, for every block here: a `Neon` exists only after `detect` found the feature, and no instruction that reads
//! or writes memory is used.
#![allow(unsafe_code)]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::{must_cast as cast, pod_read_unaligned as read};
use wide::{f32x16, i32x8, u8x32};

use super::{PackedSimd, Portable, Simd};
use crate::GROUP;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Neon(());

impl Neon {
    pub(crate) fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }
}

#[inline(always)]
pub(crate) fn prefetch_line(address: *const u8) {
    // A prefetch never faults, and every AArch64 processor has it.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) }
}

/// Adds four products to each lane. `sdot` reads both sides as signed, so `full` levels are lowered by 128 first.
#[inline]
#[target_feature(enable = "dotprod")]
fn dot(mut sum: int32x4_t, levels: uint8x16_t, bytes: int8x16_t, full: bool) -> int32x4_t {
    let levels = if full { veorq_u8(levels, vdupq_n_u8(0x80)) } else { levels };
    // The intrinsic is not stable.
    unsafe {
        asm!(
            "sdot {:v}.4s, {:v}.16b, {:v}.16b",
            inout(vreg) sum, in(vreg) levels, in(vreg) bytes,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

macro_rules! as_portable {
    ($($name:ident($($arg:ident),+);)+) => {$(
        #[inline(always)]
        fn $name(self, $($arg: f32x16),+) -> f32x16 {
            Portable.$name($($arg),+)
        }
    )+};
}

impl Simd for Neon {
    const FLOAT_ROWS: usize = 4;
    const BYTE_ROWS: usize = 4;

    type Floats = f32x16;
    type Sums = [int32x4_t; 4];
    type Packed = Self;

    #[inline(always)]
    fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "dotprod")]
        fn enabled<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        unsafe { enabled(body) }
    }

    #[inline(always)]
    fn packed(self) -> Self {
        self
    }

    #[inline(always)]
    fn splat(self, value: f32) -> f32x16 {
        Portable.splat(value)
    }

    as_portable! {
        add(a, b);
        sub(a, b);
        mul(a, b);
        mul_add(a, b, c);
        max(a, b);
        select_greater(a, b, yes, no);
    }

    #[inline(always)]
    fn at_least(self, a: f32x16, b: f32x16) -> u16 {
        Portable.at_least(a, b)
    }

    #[inline(always)]
    fn look_up(self, tables: &[u8; 64], nibbles: [u8; 64]) -> [u8; 64] {
        Portable.look_up(tables, nibbles)
    }

    #[inline(always)]
    fn no_sums(self) -> Self::Sums {
        cast([0; 16])
    }

    #[inline(always)]
    fn add_products(self, mut sums: Self::Sums, levels: [u8; 4], lanes: &[i8; 64], full: bool) -> Self::Sums {
        for (sum, quarter) in sums.iter_mut().zip(cast::<_, [int8x16_t; 4]>(*lanes)) {
            *sum = unsafe { dot(*sum, cast(vdupq_n_u32(cast(levels))), quarter, full) };
        }
        sums
    }

    #[inline(always)]
    fn add_pair_products(self, sums: Self::Sums, pair: [i16; 2], lanes: &[i16; 32]) -> Self::Sums {
        cast(Portable.add_pair_products(cast(sums), pair, lanes))
    }

    #[inline(always)]
    fn totals(self, sums: Self::Sums) -> f32x16 {
        Portable.totals(cast(sums))
    }
}

impl PackedSimd for Neon {
    const FULL_OFFSET: f32 = 128.0;

    type Levels = u8x32;
    type Sum = i32x8;

    #[inline(always)]
    fn fields<const WIDTH: usize>(self, plane: &[u8]) -> u8x32 {
        let plane = &plane[..4 * WIDTH];
        unsafe {
            // A shift left by a negative count is a shift right.
            let (copies, shifts): (uint32x4_t, [i32; 8]) = match WIDTH {
                1 => (vdupq_n_u32(read(plane)), [0, -1, -2, -3, -4, -5, -6, -7]),
                2 => (cast(vdupq_n_u64(read(plane))), [0, 0, -2, -2, -4, -4, -6, -6]),
                4 => (read(plane), [0, 0, 0, 0, -4, -4, -4, -4]),
                _ => return read(plane),
            };
            let [first, second]: [int32x4_t; 2] = cast(shifts);
            let shifted: u8x32 = cast([vshlq_u32(copies, first), vshlq_u32(copies, second)]);
            shifted & u8x32::splat(u8::MAX >> (8 - WIDTH))
        }
    }

    #[inline(always)]
    fn append<const WIDTH: i32>(self, high: u8x32, low: u8x32) -> u8x32 {
        Portable.append::<WIDTH>(high, low)
    }

    #[inline(always)]
    fn no_sum(self) -> i32x8 {
        Portable.no_sum()
    }

    #[inline(always)]
    fn add_dot(self, sum: i32x8, levels: u8x32, query: &[i8; GROUP], full: bool) -> i32x8 {
        let (mut sums, levels, query): ([int32x4_t; 2], [uint8x16_t; 2], [int8x16_t; 2]) =
            (cast(sum), cast(levels), cast(*query));
        for half in 0..2 {
            sums[half] = unsafe { dot(sums[half], levels[half], query[half], full) };
        }
        cast(sums)
    }

    #[inline(always)]
    fn total(self, sum: i32x8) -> i32 {
        Portable.total(sum)
    }
}
