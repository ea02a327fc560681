//! Query vectors as the int8 kernel reads them.
//!
//! A block holds, for each four coordinates, four signed bytes of each of 16 query vectors. A row's four levels are
//! broadcast against it, so the maximum over rows is lane-wise.

use wide::f32x4;

use crate::backend::dispatch;
use crate::float_lanes::row_count;
use crate::isa::Simd;
use crate::packed::{middle, padded};
use crate::select::greatest;
use crate::{Backend, GROUP, LANES, ROUNDER, Scores, active};

#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Step(pub(crate) [i8; 64]);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Block {
    /// What one unit of each lane is worth.
    pub(crate) unit: Scores,
    /// Each lane's sum of coordinates, as they were rounded.
    pub(crate) total: Scores,
}

/// Query vectors rounded to signed bytes, one per lane.
#[derive(Clone, Debug)]
pub struct ByteLanes {
    pub(crate) steps: Vec<[Step; GROUP / 4]>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) count: usize,
    pub(crate) groups: usize,
    pub(crate) bits: u8,
}

/// How many coordinates are summed in 16 bits. Wider levels leave room for fewer.
#[inline]
pub(crate) fn run_length(bits: u8) -> usize {
    match bits {
        ..=5 => 128,
        6 => 64,
        7 => 32,
        _ => 4,
    }
}

/// The sums of the lanes that lie four apart.
#[inline(always)]
fn fold_to_four(values: Scores) -> f32x4 {
    let [a, b, c, d]: [f32x4; 4] = bytemuck::must_cast(values);
    (a + b) + (c + d)
}

/// The largest multiplier under which `vector` fits bytes, and no levels can overflow a 16-bit run.
#[inline(always)]
fn safe_gain<S: Simd>(simd: S, vector: &[Scores], bits: u8) -> f32 {
    let zero = simd.splat(0.0);
    let (mut largest, mut heaviest) = (zero, f32x4::ZERO);
    // The first two of each four coordinates share a sum, and so do the last two.
    let in_pairs = |four: f32x4| {
        let [a, b, c, d] = four.to_array();
        f32x4::from([a + b, a + b, c + d, c + d])
    };
    for run in vector.chunks(run_length(bits).div_ceil(LANES)) {
        let (mut above, mut below) = (zero, zero);
        for values in run {
            let (values, negated) = (simd.load(values), simd.sub(zero, simd.load(values)));
            above = simd.add(above, simd.max(values, zero));
            below = simd.add(below, simd.max(negated, zero));
            largest = simd.max(largest, simd.max(values, negated));
        }
        for sums in [simd.store(above), simd.store(below)] {
            if run_length(bits) < LANES {
                for four in bytemuck::must_cast::<_, [f32x4; 4]>(sums) {
                    heaviest = heaviest.fast_max(in_pairs(four));
                }
            } else {
                heaviest = heaviest.fast_max(in_pairs(fold_to_four(sums)));
            }
        }
    }
    // Rounding can add a half for each of the run's coordinates that share a sum.
    let room = f32::from(i16::MAX) / (2.0 * middle(bits)) - run_length(bits) as f32 / 4.0;
    let [first, _, last, _] = heaviest.to_array();
    (room / first.max(last)).min(127.0 / greatest(simd.store(largest))).min(1e36)
}

/// Rounds a padded vector into its `lane` of a block's steps. Returns the gain, and the sum of the bytes.
#[inline(always)]
fn round_into<S: Simd>(simd: S, vector: &[f32], bits: u8, lane: usize, steps: &mut [[Step; GROUP / 4]]) -> (f32, i32) {
    let vector = vector.as_chunks::<LANES>().0;
    let gain = safe_gain(simd, vector, bits);
    let words: &mut [[[u32; LANES]; 4]] = bytemuck::cast_slice_mut(steps);
    let mut totals = simd.splat(0.0);
    for (values, words) in vector.iter().zip(words) {
        let rounded = simd.add(simd.mul(simd.load(values), simd.splat(gain)), simd.splat(ROUNDER));
        let rounded = simd.sub(rounded, simd.splat(ROUNDER));
        totals = simd.add(totals, rounded);
        // Flipping the top bit takes off the 128 that makes them unsigned.
        let unsigned: [u32; 4] = bytemuck::must_cast(simd.to_bytes(simd.add(rounded, simd.splat(128.0))));
        for (step, word) in words.iter_mut().zip(unsigned) {
            step[lane % LANES] = word ^ 0x8080_8080;
        }
    }
    (gain, fold_to_four(simd.store(totals)).reduce_add() as i32)
}

impl Backend {
    fn round_lane(self, vector: &[f32], bits: u8, lane: usize, steps: &mut [[Step; GROUP / 4]]) -> (f32, i32) {
        dispatch!(self, |simd| round_into(simd, vector, bits, lane, steps))
    }
}

impl ByteLanes {
    /// Rounds `vectors`, rows of `dim` numbers each, for use against levels of up to `bits` bits.
    ///
    /// # Panics
    /// If `dim` is zero or does not divide the length, or if `bits` is not from 1 to 8.
    pub fn new(vectors: &[f32], dim: usize, bits: u8) -> Self {
        row_count(vectors.len(), dim);
        Self::from_rows(vectors.chunks_exact(dim), dim, bits)
    }

    /// [`ByteLanes::new`] for vectors that do not lie together.
    pub fn from_rows<'a>(vectors: impl ExactSizeIterator<Item = &'a [f32]>, dim: usize, bits: u8) -> Self {
        assert!((1..=8).contains(&bits), "levels have 1 to 8 bits, not {bits}");
        let (count, groups) = (vectors.len(), padded(dim) / GROUP);
        let mut blocks = vec![Block::default(); count.div_ceil(LANES)];
        let mut steps = vec![[Step([0; 64]); GROUP / 4]; blocks.len() * groups];
        let mut widened = vec![0.0; if dim == padded(dim) { 0 } else { padded(dim) }];
        for (lane, mut vector) in vectors.enumerate() {
            if !widened.is_empty() {
                widened[..dim].copy_from_slice(vector);
                vector = &widened;
            }
            let steps = &mut steps[lane / LANES * groups..];
            let (gain, total) = active().round_lane(vector, bits, lane, steps);
            let block = &mut blocks[lane / LANES];
            block.unit[lane % LANES] = 1.0 / gain;
            block.total[lane % LANES] = total as f32 / gain;
        }
        Self { steps, blocks, count, groups, bits }
    }

    /// How many blocks of [`LANES`] the vectors fill.
    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// The step that this lane's coordinates were rounded to.
    pub fn unit(&self, lane: usize) -> f32 {
        self.blocks[lane / LANES].unit[lane % LANES]
    }
}
