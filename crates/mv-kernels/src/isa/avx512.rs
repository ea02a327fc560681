//! AVX-512 with VNNI. Sixteen lanes are one register.
//!
//! Safety, for every block here: an `Avx512` exists only after `detect` found the features, and no intrinsic that
//! reads or writes memory is used.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::must_cast as cast;
use half::f16;

use super::{Avx2, Simd};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(Avx2);

impl Avx512 {
    pub(crate) fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        Avx2::detect().filter(|_| found).map(Self)
    }
}

macro_rules! on_register {
    ($($name:ident($($arg:ident),+) = $intrinsic:ident;)+) => {$(
        #[inline(always)]
        fn $name(self, $($arg: __m512),+) -> __m512 {
            unsafe { $intrinsic($($arg),+) }
        }
    )+};
}

impl Simd for Avx512 {
    const FLOAT_ROWS: usize = 8;
    const BYTE_ROWS: usize = 8;
    const PANEL_BLOCKS: usize = 2;

    type Floats = __m512;
    type Sums = __m512i;
    // A group of levels fills only half a register.
    type Packed = Avx2;

    #[inline(always)]
    fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,popcnt,avx512f,avx512bw,avx512vl,avx512vnni")]
        fn enabled<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        unsafe { enabled(body) }
    }

    #[inline(always)]
    fn enter_counting<T>(self, body: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "popcnt,avx512f,avx512vl,avx512vpopcntdq")]
        fn enabled<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // Safety: the one feature that `detect` did not find is looked for here.
        if is_x86_feature_detected!("avx512vpopcntdq") { unsafe { enabled(body) } } else { self.enter(body) }
    }

    #[inline(always)]
    fn packed(self) -> Avx2 {
        self.0
    }

    #[inline(always)]
    fn splat(self, value: f32) -> __m512 {
        unsafe { _mm512_set1_ps(value) }
    }

    #[inline(always)]
    fn widen(self, halves: &[f16; 16]) -> __m512 {
        unsafe { _mm512_cvtph_ps(cast(*halves)) }
    }

    on_register! {
        add(a, b) = _mm512_add_ps;
        sub(a, b) = _mm512_sub_ps;
        mul(a, b) = _mm512_mul_ps;
        mul_add(a, b, c) = _mm512_fmadd_ps;
        max(a, b) = _mm512_max_ps;
    }

    #[inline(always)]
    fn select_greater(self, a: __m512, b: __m512, yes: __m512, no: __m512) -> __m512 {
        unsafe { _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_GT_OQ>(a, b), no, yes) }
    }

    #[inline(always)]
    fn at_least(self, a: __m512, b: __m512) -> u16 {
        unsafe { _mm512_cmp_ps_mask::<_CMP_GE_OQ>(a, b) }
    }

    #[inline(always)]
    fn to_bytes(self, values: __m512) -> [u8; 16] {
        cast(unsafe { _mm512_cvtusepi32_epi8(_mm512_max_epi32(_mm512_cvtps_epi32(values), self.no_sums())) })
    }

    #[inline(always)]
    fn rows_exceeding(self, rows: [wide::u8x16; 8], floor: &[u8; 16]) -> u8 {
        let ([first, last], floor): ([__m512i; 2], __m512i) = (cast(rows), cast([*floor; 4]));
        let (fronts, backs): ([u64; 8], [u64; 8]) = ([0, 2, 4, 6, 8, 10, 12, 14], [1, 3, 5, 7, 9, 11, 13, 15]);
        unsafe {
            let (first, last) = (_mm512_subs_epu8(first, floor), _mm512_subs_epu8(last, floor));
            let fronts = _mm512_permutex2var_epi64(first, cast(fronts), last);
            let either = _mm512_or_si512(fronts, _mm512_permutex2var_epi64(first, cast(backs), last));
            _mm512_test_epi64_mask(either, either)
        }
    }

    #[inline(always)]
    fn look_up(self, tables: &[u8; 64], nibbles: [u8; 64]) -> [u8; 64] {
        cast(unsafe { _mm512_shuffle_epi8(cast(*tables), cast(nibbles)) })
    }

    #[inline(always)]
    fn no_sums(self) -> __m512i {
        cast([0; 16])
    }

    #[inline(always)]
    fn add_products(self, sums: __m512i, levels: [u8; 4], lanes: &[i8; 64], _: bool) -> __m512i {
        unsafe { _mm512_dpbusd_epi32(sums, _mm512_set1_epi32(cast(levels)), cast(*lanes)) }
    }

    #[inline(always)]
    fn add_pair_products(self, sums: __m512i, pair: [i16; 2], lanes: &[i16; 32]) -> __m512i {
        unsafe { _mm512_dpwssd_epi32(sums, _mm512_set1_epi32(cast(pair)), cast(*lanes)) }
    }

    #[inline(always)]
    fn totals(self, sums: __m512i) -> __m512 {
        unsafe { _mm512_cvtepi32_ps(sums) }
    }
}
