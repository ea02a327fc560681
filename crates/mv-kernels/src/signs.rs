//! Dot products with one-bit codes, 16 codes at a time, by looking up four signs at once.
//!
//! ```text
//! a block   one line for each 32 coordinates | a line with each code's offset and scale, as bf16
//! a line    coordinates 0..8 of codes 0, 8, 1, 9, .., 7, 15 | coordinates 8..16 of them | 16..24 | 24..32
//! ```
//! Codes alternate so that the even and the odd bytes, which are summed apart, come out in order.

use bytemuck::{must_cast as cast, must_cast_mut};
use wide::u16x8;

use crate::backend::dispatch;
use crate::isa::{Simd, prefetch_line};
use crate::{Backend, ByteVector, GROUP, LANES, ROUNDER, Scores, padded};

/// The unit that blocks of one-bit codes are made of.
pub type SignLine = [u8; 64];

/// The signs of one lookup.
const NIBBLE: usize = 4;
/// The largest entry of a table. Two of them fit a byte.
const LARGEST_ENTRY: usize = 126;
/// Lines between asking for one and reading it.
const AHEAD: usize = 20;

/// For each sign of a lookup, what it is in each of the 16 entries.
const SIGNS: [Scores; NIBBLE] = {
    let mut signs = [[-1.0; LANES]; NIBBLE];
    let mut at = 0;
    while at < NIBBLE * LANES {
        if (at % LANES) >> (at / LANES) & 1 == 1 {
            signs[at / LANES][at % LANES] = 1.0;
        }
        at += 1;
    }
    signs
};

/// The lines of one block of codes of `dim` coordinates.
#[inline]
pub const fn sign_block_lines(dim: usize) -> usize {
    padded(dim) / GROUP + 1
}

/// Writes the signs of `values`, and their scale and offset, into one `lane` of a block that was zero there.
///
/// The two keep eight significant bits. A lane whose scale is not above zero holds no code.
pub fn write_signs(block: &mut [SignLine], lane: usize, values: &[f32], scale: f32, offset: f32) {
    assert_eq!(block.len(), sign_block_lines(values.len()));
    let (factors, signs) = block.split_last_mut().expect("a block has its factors");
    let place = lane % 8 * 2 + lane / 8;
    for (eight, bytes) in values.chunks(8).zip(signs.as_flattened_mut().chunks_exact_mut(LANES)) {
        bytes[place] = eight.iter().rev().fold(0, |byte, value| byte << 1 | u8::from(*value > 0.0));
    }
    let upper_half = |factor: f32| factor.to_bits().saturating_add(1 << 15) >> 16;
    must_cast_mut::<_, [[u8; 4]; LANES]>(factors)[lane] = (upper_half(scale) << 16 | upper_half(offset)).to_le_bytes();
}

/// A query vector as the sums of each four of its coordinates, under every choice of signs.
#[derive(Clone, Debug)]
pub struct SignTables {
    /// For each line of a block, the tables of its low and of its high four bits.
    tables: Vec<[SignLine; 2]>,
    /// What one step of an entry is worth.
    unit: f32,
    /// The sum of the entries that stand for zero.
    middle: f32,
}

/// A code scores `base + weight * its offset + its scale * (slack + the query's dot product with its signs)`.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "the formula defines them")]
pub struct SignTerms {
    pub base: f32,
    pub weight: f32,
    pub slack: f32,
}

impl SignTables {
    /// The tables of a rounded vector.
    pub fn new(query: &ByteVector) -> Self {
        dispatch!(crate::active(), |simd| tabulate(simd, query))
    }
}

#[inline(always)]
fn tabulate<S: Simd>(simd: S, query: &ByteVector) -> SignTables {
    let nibbles = query.groups.as_flattened().as_chunks::<NIBBLE>().0;
    let size = |nibble: &[i8; NIBBLE]| nibble.iter().map(|x| u32::from(x.unsigned_abs())).sum::<u32>();
    let largest = nibbles.iter().map(size).fold(1, u32::max);
    // The sum of one entry from each table must fit 16 bits.
    let middle = (LARGEST_ENTRY.min(usize::from(u16::MAX) / nibbles.len().max(1)) / 2).max(1) as f32;
    let gain = middle / largest as f32;
    let mut tables = vec![[[0; 64]; 2]; query.groups.len()];
    for (group, tables) in query.groups.iter().zip(&mut tables) {
        let mut scaled = [0.0; GROUP];
        scaled.iter_mut().zip(group).for_each(|(scaled, x)| *scaled = f32::from(*x) * gain);
        for (at, nibble) in scaled.as_chunks::<NIBBLE>().0.iter().enumerate() {
            let mut sums = simd.splat(middle);
            for (x, signs) in nibble.iter().zip(&SIGNS) {
                sums = simd.mul_add(simd.splat(*x), simd.load(signs), sums);
            }
            let mut entries = [0; LANES];
            for (entry, sum) in entries.iter_mut().zip(simd.store(simd.add(sums, simd.splat(ROUNDER)))) {
                *entry = sum.to_bits() as u8;
            }
            tables[at % 2].as_chunks_mut().0[at / 2] = entries;
        }
    }
    SignTables { tables, unit: query.unit() / gain, middle: middle * nibbles.len() as f32 }
}

impl Backend {
    /// Appends the scores of each whole block of `blocks` to `out`. A lane without a code scores minus infinity.
    pub fn score_signs(self, query: &SignTables, blocks: &[SignLine], terms: SignTerms, out: &mut Vec<Scores>) {
        dispatch!(self, |simd| score(simd, query, blocks, terms, out))
    }
}

#[inline(always)]
fn score<S: Simd>(simd: S, query: &SignTables, blocks: &[SignLine], terms: SignTerms, out: &mut Vec<Scores>) {
    let lines = query.tables.len() + 1;
    let start = out.len();
    out.resize(start + blocks.len() / lines, [0.0; LANES]);
    let (unit, lift) = (simd.splat(query.unit), simd.splat(terms.slack - query.middle * query.unit));
    for (block, out) in blocks.chunks_exact(lines).zip(&mut out[start..]) {
        let Some((factors, signs)) = block.split_last() else { return };
        let dots = simd.mul_add(simd.load(&sum_entries(simd, &query.tables, signs)), unit, lift);
        ask_ahead_of(factors);
        let (mut scales, mut offsets) = ([0.0; LANES], [0.0; LANES]);
        for (lane, both) in cast::<_, [u32; LANES]>(*factors).into_iter().enumerate() {
            (scales[lane], offsets[lane]) = (f32::from_bits(both >> 16 << 16), f32::from_bits(both << 16));
        }
        let (scales, offsets) = (simd.load(&scales), simd.load(&offsets));
        let rest = simd.mul_add(offsets, simd.splat(terms.weight), simd.splat(terms.base));
        let scores = simd.mul_add(scales, dots, rest);
        *out = simd.store(simd.select_greater(scales, simd.splat(0.0), scores, simd.splat(f32::NEG_INFINITY)));
    }
}

#[inline(always)]
fn ask_ahead_of(line: &SignLine) {
    prefetch_line(line.as_ptr().wrapping_add(AHEAD * size_of::<SignLine>()));
}

/// For each code, the sum of the entries that its signs pick.
#[inline(always)]
fn sum_entries<S: Simd>(simd: S, tables: &[[SignLine; 2]], signs: &[SignLine]) -> Scores {
    // Each pair of bytes is summed as one number, and its upper byte apart. The lower follows from those.
    let (mut pairs, mut uppers) = ([0u16; 32], [0u16; 32]);
    for (line, [low_tables, high_tables]) in signs.iter().zip(tables) {
        ask_ahead_of(line);
        let (words, mut low, mut high): ([u16; 32], _, _) = (cast(*line), [0u16; 32], [0u16; 32]);
        for at in 0..32 {
            (low[at], high[at]) = (words[at] & 0x0f0f, words[at] >> NIBBLE & 0x0f0f);
        }
        let low: [u16; 32] = cast(simd.look_up(low_tables, cast(low)));
        let high: [u16; 32] = cast(simd.look_up(high_tables, cast(high)));
        for at in 0..32 {
            let both = low[at].wrapping_add(high[at]);
            pairs[at] = pairs[at].wrapping_add(both);
            uppers[at] = uppers[at].wrapping_add(both >> 8);
        }
    }
    let ([a, b, c, d], [e, f, g, h]): ([u16x8; 4], [u16x8; 4]) = (cast(pairs), cast(uppers));
    let uppers = (e + g) + (f + h);
    let totals: [u16; LANES] = cast([(a + c) + (b + d) - (uppers << 8u32), uppers]);
    let mut sums = [0.0; LANES];
    sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum = f32::from(total));
    sums
}
