//! AVX2 with FMA. Sixteen lanes are two registers.
//!
//! Safety, for every block here: an `Avx2` exists only after `detect` found the features, and no intrinsic that reads
//! or writes memory is used.
#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::{must_cast as cast, pod_read_unaligned as read};
use half::f16;

use super::{PackedSimd, Simd};
use crate::GROUP;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt");
        found.then_some(Self(()))
    }
}

#[inline(always)]
pub(crate) fn prefetch_line(address: *const u8) {
    // A prefetch never faults, and every x86-64 processor has it.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// Hides a running sum from the optimizer, at no cost. Left in view, a chain of integer additions is regrouped into a
/// tree, whose partial sums overflow the 16 registers.
#[inline]
#[target_feature(enable = "avx2")]
fn pinned(mut sum: __m256i) -> __m256i {
    unsafe { asm!("/* {} */", inout(ymm_reg) sum, options(pure, nomem, nostack, preserves_flags)) };
    sum
}

#[derive(Clone, Copy)]
pub(crate) struct Sums {
    short: [__m256i; 2],
    long: [__m256i; 2],
}

macro_rules! on_halves {
    ($($name:ident($($arg:ident),+) = $intrinsic:ident;)+) => {$(
        #[inline(always)]
        fn $name(self, $($arg: Self::Floats),+) -> Self::Floats {
            unsafe { [$intrinsic($($arg[0]),+), $intrinsic($($arg[1]),+)] }
        }
    )+};
}

impl Simd for Avx2 {
    const FLOAT_ROWS: usize = 6;
    const BYTE_ROWS: usize = 4;
    const SUMS_IN_16_BITS: bool = true;

    type Floats = [__m256; 2];
    type Sums = Sums;
    type Packed = Self;

    #[inline(always)]
    fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,popcnt")]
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
    fn splat(self, value: f32) -> Self::Floats {
        unsafe { [_mm256_set1_ps(value); 2] }
    }

    #[inline(always)]
    fn widen(self, halves: &[f16; 16]) -> Self::Floats {
        let [low, high] = cast::<_, [__m128i; 2]>(*halves);
        unsafe { [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)] }
    }

    on_halves! {
        add(a, b) = _mm256_add_ps;
        sub(a, b) = _mm256_sub_ps;
        mul(a, b) = _mm256_mul_ps;
        mul_add(a, b, c) = _mm256_fmadd_ps;
        max(a, b) = _mm256_max_ps;
    }

    #[inline(always)]
    fn select_greater(self, a: Self::Floats, b: Self::Floats, yes: Self::Floats, mut no: Self::Floats) -> Self::Floats {
        for half in 0..2 {
            no[half] = unsafe { _mm256_blendv_ps(no[half], yes[half], _mm256_cmp_ps::<_CMP_GT_OQ>(a[half], b[half])) };
        }
        no
    }

    #[inline(always)]
    fn at_least(self, a: Self::Floats, b: Self::Floats) -> u16 {
        unsafe {
            let low = _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(a[0], b[0]));
            (low | _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(a[1], b[1])) << 8) as u16
        }
    }

    #[inline(always)]
    fn look_up(self, tables: &[u8; 64], nibbles: [u8; 64]) -> [u8; 64] {
        let (tables, nibbles): ([__m256i; 2], [__m256i; 2]) = (cast(*tables), cast(nibbles));
        cast(unsafe { [_mm256_shuffle_epi8(tables[0], nibbles[0]), _mm256_shuffle_epi8(tables[1], nibbles[1])] })
    }

    #[inline(always)]
    fn no_sums(self) -> Sums {
        Sums { short: cast([0u8; 64]), long: cast([0u8; 64]) }
    }

    #[inline(always)]
    fn add_products(self, mut sums: Sums, levels: [u8; 4], lanes: &[i8; 64], full: bool) -> Sums {
        let lanes: [__m256i; 2] = cast(*lanes);
        for (sum, half) in sums.short.iter_mut().zip(lanes) {
            unsafe {
                let added = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(_mm256_set1_epi32(cast(levels)), half));
                // Full levels are flushed at every step, so they form no chain.
                *sum = if full { added } else { pinned(added) };
            }
        }
        sums
    }

    #[inline(always)]
    fn flush(self, mut sums: Sums) -> Sums {
        for (long, short) in sums.long.iter_mut().zip(sums.short) {
            *long = unsafe { pinned(_mm256_add_epi32(*long, _mm256_madd_epi16(short, _mm256_set1_epi16(1)))) };
        }
        Sums { long: sums.long, ..self.no_sums() }
    }

    #[inline(always)]
    fn add_pair_products(self, mut sums: Sums, pair: [i16; 2], lanes: &[i16; 32]) -> Sums {
        for (sum, half) in sums.long.iter_mut().zip(cast::<_, [__m256i; 2]>(*lanes)) {
            *sum = unsafe { pinned(_mm256_add_epi32(*sum, _mm256_madd_epi16(_mm256_set1_epi32(cast(pair)), half))) };
        }
        sums
    }

    #[inline(always)]
    fn totals(self, sums: Sums) -> Self::Floats {
        unsafe { [_mm256_cvtepi32_ps(sums.long[0]), _mm256_cvtepi32_ps(sums.long[1])] }
    }
}

impl PackedSimd for Avx2 {
    type Levels = __m256i;
    type Sum = __m256i;

    #[inline(always)]
    fn fields<const WIDTH: usize>(self, plane: &[u8]) -> __m256i {
        let plane = &plane[..4 * WIDTH];
        unsafe {
            let (copies, shifts) = match WIDTH {
                1 => (_mm256_set1_epi32(read(plane)), [0, 1, 2, 3, 4, 5, 6, 7]),
                2 => (_mm256_set1_epi64x(read(plane)), [0, 0, 2, 2, 4, 4, 6, 6]),
                4 => (_mm256_broadcastsi128_si256(read(plane)), [0, 0, 0, 0, 4, 4, 4, 4]),
                _ => return read(plane),
            };
            let mask = _mm256_set1_epi8(((1 << WIDTH) - 1) as i8);
            _mm256_and_si256(_mm256_srlv_epi32(copies, cast::<[i32; 8], _>(shifts)), mask)
        }
    }

    #[inline(always)]
    fn append<const WIDTH: i32>(self, high: __m256i, low: __m256i) -> __m256i {
        unsafe { _mm256_or_si256(_mm256_slli_epi32::<WIDTH>(high), low) }
    }

    #[inline(always)]
    fn no_sum(self) -> __m256i {
        cast([0; 8])
    }

    #[inline(always)]
    fn add_dot(self, sum: __m256i, levels: __m256i, query: &[i8; GROUP], _: bool) -> __m256i {
        unsafe {
            _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(levels, cast(*query)), _mm256_set1_epi16(1)))
        }
    }

    #[inline(always)]
    fn total(self, sum: __m256i) -> i32 {
        cast::<_, [i32; 8]>(sum).into_iter().fold(0, i32::wrapping_add)
    }
}
