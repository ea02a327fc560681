//! Query vectors as the int8 kernel reads them.
//!
//! A block holds, for each four coordinates, four signed bytes of each of 16 query vectors. A row's four levels are
//! broadcast against it, so the maximum over rows is lane-wise.

use wide::{f32x4, i8x16, i16x8, i16x16, i32x4, i32x8};

use crate::float_lanes::row_count;
use crate::packed::{middle, padded};
use crate::{GROUP, LANES, Scores};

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
pub(crate) fn run_length(bits: u8) -> usize {
    match bits {
        ..=5 => 128,
        6 => 64,
        7 => 32,
        _ => 4,
    }
}

/// The largest multiplier under which `vector` fits bytes, and no levels can overflow a 16-bit run.
fn safe_gain(vector: &[f32], bits: u8) -> f32 {
    let (mut largest, mut heaviest) = (f32x4::ZERO, 0f32);
    for run in vector.chunks(run_length(bits)) {
        let (mut above, mut below) = (f32x4::ZERO, f32x4::ZERO);
        for four in run.as_chunks::<4>().0 {
            let four = f32x4::from(*four);
            above += four.fast_max(f32x4::ZERO);
            below -= four.fast_min(f32x4::ZERO);
            largest = largest.fast_max(four.abs());
        }
        for [a, b, c, d] in [above.to_array(), below.to_array()] {
            heaviest = heaviest.max(a + b).max(c + d);
        }
    }
    // Rounding can add a half for each of the run's coordinates that share a sum.
    let room = f32::from(i16::MAX) / (2.0 * middle(bits)) - run_length(bits) as f32 / 4.0;
    (room / heaviest).min(127.0 / largest.to_array().into_iter().fold(0.0, f32::max)).min(1e36)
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
            let gain = safe_gain(vector, bits);
            let words: &mut [[[u32; LANES]; 4]] = bytemuck::cast_slice_mut(&mut steps[lane / LANES * groups..]);
            let mut total = i32x8::ZERO;
            for (sixteen, words) in vector.as_chunks::<16>().0.iter().zip(words) {
                let fours: [f32x4; 4] = bytemuck::must_cast(*sixteen);
                let rounded: [i32x8; 2] =
                    bytemuck::must_cast::<[i32x4; 4], _>(fours.map(|x| (x * gain).fast_round_int()));
                total += rounded[0] + rounded[1];
                let shorts: i16x16 = bytemuck::must_cast(rounded.map(i16x8::from_i32x8_saturate));
                let bytes: [u32; 4] = bytemuck::must_cast(i8x16::from_i16x16_saturate(shorts));
                for (step, word) in words.iter_mut().zip(bytes) {
                    step[lane % LANES] = word;
                }
            }
            let block = &mut blocks[lane / LANES];
            (block.unit[lane % LANES], block.total[lane % LANES]) = (1.0 / gain, total.reduce_add() as f32 / gain);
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
