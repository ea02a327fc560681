//! Trellis-coded levels (Marcellin and Fischer, 1990), for codes so narrow that plain rounding wastes much of them.
//!
//! ```text
//! each coordinate's stored bits, packed | one more high bit for each of the first 32
//! ```
//! A level has one bit more than is stored for it. Its last two bits come from a convolution over the lowest stored bits
//! of its neighbours, so only some sequences of levels exist, and the Viterbi algorithm finds the nearest. The first
//! group's further bit halves its step; the other groups use every second level. At two bits, the squared error is a
//! third less than that of plain rounding.

use std::ops::{Add, BitXor, RangeInclusive};

use mv_kernels::{GROUP, active, pack, packed_len, padded};
use wide::{f32x4, u8x16};

use super::rounding::{extremes, top_level};
use crate::metric::norm;

/// The widths that are coded so. Wider ones would slow the kernel down.
pub(crate) const WIDTHS: RangeInclusive<u8> = 2..=3;
/// The bytes of the first group's further bits.
pub(super) const EXTRA_BYTES: usize = GROUP / 8;
/// For each width, the step with the least squared error on a standard Gaussian.
const BEST_STEPS: [f32; 2] = [0.262, 0.152];
/// A state is the lowest stored bit of the last three coordinates.
const MEMORY: usize = 3;
const STATES: usize = 1 << MEMORY;

/// The width of the levels that `bits` stored bits become.
pub(super) const fn level_bits(bits: u8) -> u8 {
    bits + 2
}

/// A level from a coordinate's stored bits and the lowest of the three before it: Ungerboeck's code of eight states.
#[inline(always)]
fn level<T: Copy + Add<Output = T> + BitXor<Output = T>>(stored: T, [last, second, third]: [T; MEMORY]) -> T {
    let high = stored ^ last ^ third;
    high + high + second
}

/// The last two bits of the level that a state and the next lowest bit give. `path` holds all four, the newest lowest.
#[inline(always)]
fn ending(path: usize) -> usize {
    level(path & 1, [path >> 1 & 1, path >> 2 & 1, path >> 3 & 1])
}

/// Writes the stored bits of `values`, and their levels less the middle one. Returns the scale by RaBitQ's rule.
pub(super) fn encode(values: &[f32], bits: u8, code: &mut [u8], centred: &mut Vec<f32>) -> f32 {
    let (length, (low, high)) = (norm(values), extremes(values));
    let usual = BEST_STEPS[usize::from(bits - WIDTHS.start())] * length / (values.len() as f32).sqrt();
    let unclipped = high.max(-low) / top_level(level_bits(bits)) * 2.0;
    let fit = |(_, centred): &(Vec<u8>, Vec<f32>)| active().dot(centred, values) / norm(centred);
    let mut best = nearest_path(values, bits, usual);
    // A few large coordinates, which a Gaussian would not have, must not be cut off.
    if unclipped > 2.0 * usual {
        best = std::cmp::max_by(best, nearest_path(values, bits, unclipped), |a, b| fit(a).total_cmp(&fit(b)));
    }
    let mut stored;
    (stored, *centred) = best;
    let extra: [u8; GROUP] = std::array::from_fn(|at| stored[at] >> bits);
    stored[..GROUP].iter_mut().for_each(|stored| *stored &= u8::MAX >> (8 - bits));
    let (packed, packed_extra) = code.split_at_mut(packed_len(values.len(), bits));
    pack(&stored, bits, packed);
    pack(&extra, 1, packed_extra);
    let along = active().dot(centred, values);
    if along > 0.0 { length / along * length } else { 0.0 }
}

/// The stored bits, and the centred levels, that come nearest to `values` with levels `step` apart.
fn nearest_path(values: &[f32], bits: u8, step: f32) -> (Vec<u8>, Vec<f32>) {
    let (gain, middle) = (step.recip().min(1e36), top_level(level_bits(bits)) / 2.0);
    let spacing = |at: usize| if at < GROUP { 1.0 } else { 2.0 };
    let endings = f32x4::from([0.0, 1.0, 2.0, 3.0]);
    // For each coordinate, the nearest level with each ending, and which way each state was best reached.
    let mut steps: Vec<([f32; 4], [bool; STATES])> = Vec::with_capacity(values.len());
    let mut costs: [f32; STATES] = std::array::from_fn(|state| if state == 0 { 0.0 } else { f32::MAX });
    active().vectorize(
        #[inline(always)]
        || {
            for (at, value) in values.iter().enumerate() {
                let wanted = f32x4::splat((value * gain + middle) / spacing(at));
                let last_four = f32x4::splat((middle + 0.5) / 2.0 / spacing(at) - 1.0);
                let fours = ((wanted - endings) * 0.25).fast_max(f32x4::ZERO).fast_min(last_four).fast_round_int();
                let nearest = fours.round_float() * 4.0 + endings;
                let gaps = (wanted - nearest) * spacing(at);
                let squares = (gaps * gaps).to_array();
                let via = |path: usize| costs[path >> 1] + squares[ending(path)];
                let (low, high): ([f32; STATES], [f32; STATES]) =
                    (std::array::from_fn(via), std::array::from_fn(|state| via(state | STATES)));
                let from_high: [bool; STATES] = std::array::from_fn(|state| high[state] < low[state]);
                costs = std::array::from_fn(|state| if high[state] < low[state] { high[state] } else { low[state] });
                steps.push((nearest.to_array(), from_high));
            }
        },
    );
    let mut state = (0..STATES).min_by(|a, b| costs[*a].total_cmp(&costs[*b])).unwrap_or(0);
    let (mut stored, mut centred) = (vec![0; padded(values.len())], vec![0.0; values.len()]);
    for (at, (nearest, from_high)) in steps.iter().enumerate().rev() {
        let path = state | usize::from(from_high[state]) << MEMORY;
        let level = nearest[ending(path)];
        (stored[at], centred[at]) = ((level as u8 >> 2) << 1 | path as u8 & 1, level * spacing(at) - middle);
        state = path >> 1;
    }
    (stored, centred)
}

/// What [`unpack`] works in.
#[derive(Default)]
pub(super) struct Planes {
    packed: [Vec<u8>; 2],
    stored: Vec<u8>,
    extra: Vec<u8>,
}

/// Fills `levels`, rows of whole groups and `width` long, from the stored bits `code(i)` of each.
#[inline(always)]
pub(super) fn unpack<'a>(
    bits: u8,
    width: usize,
    code: impl Fn(usize) -> &'a [u8],
    planes: &mut Planes,
    levels: &mut [u8],
) {
    let (Planes { packed, stored, extra }, count) = (planes, levels.len() / width);
    packed.iter_mut().for_each(Vec::clear);
    for (main, further) in (0..count).map(|at| code(at).split_last_chunk::<EXTRA_BYTES>().expect("a code is whole")) {
        packed[0].extend_from_slice(main);
        packed[1].extend_from_slice(further);
    }
    stored.resize(MEMORY + levels.len(), 0);
    extra.resize(count * GROUP, 0);
    active().unpack(&packed[0], bits, &mut stored[MEMORY..]);
    active().unpack(&packed[1], 1, extra);
    let (one, high) = (u8x16::splat(1), u8x16::splat(2 << bits));
    // A path starts as if zeros had come before it.
    let at_start = [1, 2, 3].map(|back| u8x16::from(std::array::from_fn(|at| u8::from(at >= back))));
    for (row, (levels, extra)) in levels.chunks_exact_mut(width).zip(extra.as_chunks::<GROUP>().0).enumerate() {
        let (stored, extra) = (&stored[row * width..][..MEMORY + width], extra.as_chunks::<16>().0);
        let (wide, narrow) = levels.as_chunks_mut().0.split_at_mut(2);
        wide[0] = (sixteen_levels(stored, at_start) | u8x16::from(extra[0]).simd_eq(one) & high).to_array();
        wide[1] = (sixteen_levels(&stored[16..], [one; MEMORY]) | u8x16::from(extra[1]).simd_eq(one) & high).to_array();
        for (at, out) in narrow.iter_mut().enumerate() {
            let levels = sixteen_levels(&stored[GROUP + 16 * at..], [one; MEMORY]);
            *out = (levels + levels).to_array();
        }
    }
}

/// The levels of the coordinates that follow the first [`MEMORY`] of `stored`. `known` masks the bits before each.
#[inline(always)]
fn sixteen_levels(stored: &[u8], known: [u8x16; MEMORY]) -> u8x16 {
    let stored = &stored[..MEMORY + 16];
    let back = |steps: usize| bytemuck::pod_read_unaligned::<u8x16>(&stored[MEMORY - steps..][..16]);
    level(back(0), [back(1) & known[0], back(2) & known[1], back(3) & known[2]])
}
