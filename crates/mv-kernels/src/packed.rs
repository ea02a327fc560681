//! Levels of 1 to 8 bits, packed in groups of 32.
//!
//! A group is its bit planes, the most significant first: 8 bits are one plane, and any other width is a sum of planes
//! of 4, 2 and 1 bits. In a plane of width `w`, level `i` is field `i / (4w)` of byte `i % (4w)`, so that a broadcast,
//! a shift and a mask spread it.

use crate::backend::dispatch;
use crate::isa::{PackedSimd, Simd};
use crate::{Backend, GROUP, ROUNDER};

/// A stored vector, whose coordinate `i` is `scale * (levels[i] - middle) + shift`, with `middle = (2^bits - 1) / 2`.
#[derive(Clone, Copy, Debug, Default)]
pub struct LevelRow<'a> {
    /// One level below `2^bits` for each coordinate, [`padded`].
    pub levels: &'a [u8],
    /// The step between two levels.
    pub scale: f32,
    /// The value halfway between the lowest level and the highest.
    pub shift: f32,
    /// Added to the dot product.
    pub bias: f32,
}

/// `dim` rounded up to whole groups.
#[inline]
pub const fn padded(dim: usize) -> usize {
    dim.next_multiple_of(GROUP)
}

/// The bytes that `dim` levels of `bits` bits take.
#[inline]
pub const fn packed_len(dim: usize, bits: u8) -> usize {
    padded(dim) / 8 * bits as usize
}

#[inline(always)]
pub(crate) fn middle(bits: u8) -> f32 {
    f32::from(u8::MAX >> (8 - bits)) / 2.0
}

/// Evaluates `$body` with `$BITS` a constant equal to `$bits`.
macro_rules! with_bits {
    ($bits:expr, |$BITS:ident| $body:expr) => { with_bits!($bits, $BITS, $body, 1 2 3 4 5 6 7 8) };
    ($bits:expr, $BITS:ident, $body:expr, $($width:literal)+) => {
        match $bits {
            $($width => {
                const $BITS: usize = $width;
                $body
            })+
            other => panic!("levels have 1 to 8 bits, not {other}"),
        }
    };
}
pub(crate) use with_bits;

/// Packs whole groups of `levels`, each below `2^bits`, into the [`packed_len`] bytes of `out`.
pub fn pack(levels: &[u8], bits: u8, out: &mut [u8]) {
    assert_eq!(out.len(), packed_len(levels.len(), bits));
    with_bits!(bits, |BITS| pack_groups::<BITS>(levels, out))
}

fn pack_groups<const BITS: usize>(levels: &[u8], out: &mut [u8]) {
    for (group, out) in levels.as_chunks::<GROUP>().0.iter().zip(out.chunks_exact_mut(4 * BITS)) {
        let words: [u32; 8] = bytemuck::must_cast(*group);
        let mut planes = [0u32; BITS];
        let mut done = 0;
        for width in [8, 4, 2, 1] {
            if BITS & width != 0 {
                let mask = u32::from_ne_bytes([u8::MAX >> (8 - width); 4]);
                for (at, word) in words.iter().enumerate() {
                    planes[done + at % width] |= (word >> (BITS - done - width) & mask) << (at / width * width);
                }
                done += width;
            }
        }
        out.copy_from_slice(bytemuck::cast_slice(&planes));
    }
}

#[inline(always)]
fn spread<P: PackedSimd, const BITS: usize>(simd: P, group: &[u8]) -> P::Levels {
    let mut levels = match BITS {
        8 => return simd.fields::<8>(group),
        4.. => simd.fields::<4>(group),
        2.. => simd.fields::<2>(group),
        _ => return simd.fields::<1>(group),
    };
    if BITS >= 6 {
        levels = simd.append::<2>(levels, simd.fields::<2>(&group[16..]));
    }
    if BITS % 2 == 1 {
        levels = simd.append::<1>(levels, simd.fields::<1>(&group[4 * (BITS - 1)..]));
    }
    levels
}

/// One query vector rounded to signed bytes, for dot products straight on packed levels.
#[derive(Clone, Debug)]
pub struct ByteVector {
    pub(crate) groups: Vec<[i8; GROUP]>,
    unit: f32,
    total: f32,
    bits: u8,
}

impl ByteVector {
    /// Rounds `vector` for use against levels of up to `bits` bits.
    pub fn new(vector: &[f32], bits: u8) -> Self {
        crate::active().vectorize(
            #[inline(always)]
            || {
                // The bits of floats of one sign sort as the floats do, and an integer maximum vectorizes.
                let largest = f32::from_bits(vector.iter().fold(0, |largest, x| largest.max(x.abs().to_bits())));
                // Two products with 8-bit levels must fit 16 bits.
                let gain = (if bits == 8 { 64.0 } else { 127.0 } / largest).min(1e36);
                let mut groups = vec![[0; GROUP]; padded(vector.len()) / GROUP];
                let mut total = 0;
                for (byte, value) in groups.as_flattened_mut().iter_mut().zip(vector) {
                    *byte = (value * gain + ROUNDER).to_bits() as i8;
                    total += i32::from(*byte);
                }
                Self { groups, unit: 1.0 / gain, total: total as f32, bits: bits.max(7) }
            },
        )
    }

    /// The step that the coordinates were rounded to.
    pub fn unit(&self) -> f32 {
        self.unit
    }
}

impl Backend {
    /// Spreads `packed` levels of `bits` bits to one byte each.
    pub fn unpack(self, packed: &[u8], bits: u8, levels: &mut [u8]) {
        dispatch!(self, |simd| with_bits!(bits, |BITS| unpack_row::<_, BITS>(simd.packed(), packed, levels)))
    }

    /// Sets each `out[i]` to the dot product of `query` with `row(i)`, whose levels have `bits` bits.
    pub fn dot_levels<'a>(self, query: &ByteVector, bits: u8, row: impl Fn(usize) -> LevelRow<'a>, out: &mut [f32]) {
        dispatch!(self, |simd| dot_all::<_, _, 8>(simd.packed(), query, bits, &row, out))
    }

    /// [`Backend::dot_levels`] for rows whose levels are still packed.
    pub fn dot_packed<'a>(self, query: &ByteVector, bits: u8, row: impl Fn(usize) -> LevelRow<'a>, out: &mut [f32]) {
        dispatch!(self, |simd| with_bits!(bits, |BITS| dot_all::<_, _, BITS>(simd.packed(), query, bits, &row, out)))
    }
}

#[inline(always)]
fn unpack_row<P: PackedSimd, const BITS: usize>(simd: P, packed: &[u8], levels: &mut [u8]) {
    let levels = levels.as_chunks_mut::<GROUP>().0;
    let words = &packed.as_chunks::<4>().0.as_chunks::<BITS>().0[..levels.len()];
    for (group, out) in words.iter().zip(levels) {
        *out = bytemuck::must_cast(spread::<P, BITS>(simd, group.as_flattened()));
    }
}

/// Spreads packed rows side by side: `tile[group][offset]` is that group of the row at that offset.
#[inline(always)]
pub(crate) fn spread_tile<P: PackedSimd, const BITS: usize, const ROWS: usize>(
    simd: P,
    rows: [&[u8]; ROWS],
    tile: &mut [[[u8; GROUP]; ROWS]],
) {
    let mut packed = [&[][..]; ROWS];
    for (packed, row) in packed.iter_mut().zip(rows) {
        *packed = &row[..tile.len() * 4 * BITS].as_chunks::<4>().0.as_chunks::<BITS>().0[..tile.len()];
    }
    for group in 0..tile.len() {
        for offset in 0..ROWS {
            tile[group][offset] = bytemuck::must_cast(spread::<P, BITS>(simd, packed[offset][group].as_flattened()));
        }
    }
}

#[inline(always)]
fn dot_all<'a, P: PackedSimd, F: Fn(usize) -> LevelRow<'a>, const BITS: usize>(
    simd: P,
    query: &ByteVector,
    bits: u8,
    row: &F,
    out: &mut [f32],
) {
    assert!(bits <= query.bits, "a query rounded for {} bits cannot meet {bits}-bit levels", query.bits);
    let middle = middle(bits) - if BITS == 8 { P::FULL_OFFSET } else { 0.0 };
    // Four rows side by side keep the multipliers busy while each row's chain of additions waits.
    const ROWS: usize = 4;
    let (count, groups) = (out.len(), query.groups.len());
    for first in (0..count).step_by(ROWS) {
        let mut tile = [LevelRow::default(); ROWS];
        for (offset, slot) in tile.iter_mut().enumerate() {
            *slot = row((first + offset).min(count - 1));
        }
        let groups_of = |offset: usize| tile[offset].levels[..groups * 4 * BITS].chunks_exact(4 * BITS);
        let [a, b, c, d] = [groups_of(0), groups_of(1), groups_of(2), groups_of(3)];
        let mut sums = [simd.no_sum(); ROWS];
        for ((((bytes, a), b), c), d) in query.groups.iter().zip(a).zip(b).zip(c).zip(d) {
            for (sum, group) in sums.iter_mut().zip([a, b, c, d]) {
                *sum = simd.add_dot(*sum, spread::<P, BITS>(simd, group), bytes, BITS == 8);
            }
        }
        for offset in 0..ROWS {
            let (row, centred) = (tile[offset], simd.total(sums[offset]) as f32 - middle * query.total);
            out[(first + offset).min(count - 1)] =
                (centred * row.scale + query.total * row.shift) * query.unit + row.bias;
        }
    }
}
