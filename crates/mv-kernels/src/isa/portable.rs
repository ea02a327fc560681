//! The back end for every other processor, on whatever `wide` finds at compile time.

use bytemuck::{must_cast as cast, pod_read_unaligned as read};
use wide::{f32x16, i16x16, i16x32, i32x8, i32x16, u8x16, u8x32, u32x8};

use super::{PackedSimd, Simd};
use crate::GROUP;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Portable;

macro_rules! on_floats {
    ($($name:ident($($arg:ident),+) = $body:expr;)+) => {$(
        #[inline(always)]
        fn $name(self, $($arg: f32x16),+) -> f32x16 {
            $body
        }
    )+};
}

impl Simd for Portable {
    const FLOAT_ROWS: usize = 2;
    const BYTE_ROWS: usize = 2;

    type Floats = f32x16;
    type Sums = i32x16;
    type Packed = Self;

    #[inline(always)]
    fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        body()
    }

    #[inline(always)]
    fn packed(self) -> Self {
        self
    }

    #[inline(always)]
    fn splat(self, value: f32) -> f32x16 {
        f32x16::splat(value)
    }

    on_floats! {
        add(a, b) = a + b;
        sub(a, b) = a - b;
        mul(a, b) = a * b;
        mul_add(a, b, c) = a.mul_add(b, c);
        max(a, b) = a.fast_max(b);
        select_greater(a, b, yes, no) = a.simd_gt(b).select(yes, no);
    }

    #[inline(always)]
    fn at_least(self, a: f32x16, b: f32x16) -> u16 {
        a.simd_ge(b).to_bitmask() as u16
    }

    #[inline(always)]
    fn look_up(self, tables: &[u8; 64], nibbles: [u8; 64]) -> [u8; 64] {
        let (tables, nibbles): ([u8x16; 4], [u8x16; 4]) = (cast(*tables), cast(nibbles));
        cast::<[u8x16; 4], _>(std::array::from_fn(|at| tables[at].shuffle(nibbles[at])))
    }

    #[inline(always)]
    fn no_sums(self) -> i32x16 {
        i32x16::splat(0)
    }

    #[inline(always)]
    fn add_products(self, sums: i32x16, levels: [u8; 4], lanes: &[i8; 64], _: bool) -> i32x16 {
        // Even and odd bytes widen in place, with shifts alone.
        let (levels, lanes): (i16x32, i16x32) = (cast([levels; 16]), cast(*lanes));
        let low = i16x32::splat(0xff);
        sums + (levels & low).dot((lanes << 8u32) >> 8u32) + ((levels >> 8u32) & low).dot(lanes >> 8u32)
    }

    #[inline(always)]
    fn add_pair_products(self, sums: i32x16, pair: [i16; 2], lanes: &[i16; 32]) -> i32x16 {
        sums + cast::<_, i16x32>([pair; 16]).dot(cast(*lanes))
    }

    #[inline(always)]
    fn totals(self, sums: i32x16) -> f32x16 {
        sums.round_float()
    }
}

impl PackedSimd for Portable {
    type Levels = u8x32;
    type Sum = i32x8;

    #[inline(always)]
    fn fields<const WIDTH: usize>(self, plane: &[u8]) -> u8x32 {
        let mut words = [0u32; 8];
        for (at, word) in words.iter_mut().enumerate() {
            *word = read::<u32>(&plane[at % WIDTH * 4..][..4]) >> (at / WIDTH * WIDTH);
        }
        cast::<_, u8x32>(words) & u8x32::splat(u8::MAX >> (8 - WIDTH))
    }

    #[inline(always)]
    fn append<const WIDTH: i32>(self, high: u8x32, low: u8x32) -> u8x32 {
        cast::<_, u8x32>(cast::<_, u32x8>(high) << WIDTH as u32) | low
    }

    #[inline(always)]
    fn no_sum(self) -> i32x8 {
        i32x8::splat(0)
    }

    #[inline(always)]
    fn add_dot(self, sum: i32x8, levels: u8x32, query: &[i8; GROUP], _: bool) -> i32x8 {
        let (levels, query): (i16x16, i16x16) = (cast(levels), cast(*query));
        let low = i16x16::splat(0xff);
        sum + (levels & low).dot((query << 8u32) >> 8u32) + ((levels >> 8u32) & low).dot(query >> 8u32)
    }

    #[inline(always)]
    fn total(self, sum: i32x8) -> i32 {
        sum.reduce_add()
    }
}
