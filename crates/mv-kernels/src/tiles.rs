//! The int8 kernel: a tile of rows against blocks of query lanes, with all sums in registers.

use std::cell::RefCell;

use crate::byte_lanes::run_length;
use crate::isa::{PackedSimd, Simd};
use crate::packed::{middle, spread_tile, with_bits};
use crate::sink::{Sink, with_rows};
use crate::{ByteLanes, GROUP, LevelRow};

thread_local! {
    /// Where a tile's packed rows are spread.
    pub(crate) static SPREAD: RefCell<Vec<[u8; GROUP]>> = const { RefCell::new(Vec::new()) };
}

// How often the 16-bit sums are flushed. Levels that may take all 8 bits need it at each step. Where once is enough,
// knowing so frees the registers of the 32-bit sums.
const EACH_STEP: u8 = 0;
const EACH_RUN: u8 = 1;
const ONCE: u8 = 2;

/// Gives `sink` the scores of `count` rows that have a byte for each level.
#[inline(always)]
pub(crate) fn run<'a, S: Simd, K: Sink, F: Fn(usize) -> LevelRow<'a>>(
    simd: S,
    query: &ByteLanes,
    bits: u8,
    count: usize,
    row: &F,
    sink: &mut K,
) {
    with_rows!(S::BYTE_ROWS, byte_tiles::<S, K, F>(Kernel::new(simd, query, bits, count), row, sink))
}

/// The same for packed rows.
#[inline(always)]
pub(crate) fn run_packed<'a, S: Simd, K: Sink, F: Fn(usize) -> LevelRow<'a>>(
    simd: S,
    query: &ByteLanes,
    bits: u8,
    count: usize,
    row: &F,
    spread: &mut Vec<[u8; GROUP]>,
    sink: &mut K,
) {
    spread.resize(spread.len().max(query.groups * S::BYTE_ROWS), [0; GROUP]);
    with_rows!(S::BYTE_ROWS, packed_tiles::<S, K, F>(Kernel::new(simd, query, bits, count), row, spread, sink))
}

#[inline(always)]
fn byte_tiles<'a, S: Simd, K: Sink, F: Fn(usize) -> LevelRow<'a>, const ROWS: usize>(
    kernel: Kernel<S>,
    row: &F,
    sink: &mut K,
) {
    let groups = kernel.query.groups;
    for first in (0..kernel.count).step_by(ROWS) {
        let (tile, rows) = Tile::<ROWS>::read(first, kernel.count, row);
        let mut levels = [&[][..]; ROWS];
        for (levels, row) in levels.iter_mut().zip(rows) {
            *levels = &row.as_chunks::<GROUP>().0[..groups];
        }
        kernel.score(
            &tile,
            #[inline(always)]
            |group, offset| &levels[offset][group],
            sink,
        );
    }
}

#[inline(always)]
fn packed_tiles<'a, S: Simd, K: Sink, F: Fn(usize) -> LevelRow<'a>, const ROWS: usize>(
    kernel: Kernel<S>,
    row: &F,
    spread: &mut [[u8; GROUP]],
    sink: &mut K,
) {
    let spread = &mut spread.as_chunks_mut::<ROWS>().0[..kernel.query.groups];
    for first in (0..kernel.count).step_by(ROWS) {
        let (tile, rows) = Tile::<ROWS>::read(first, kernel.count, row);
        with_bits!(kernel.bits, |BITS| spread_tile::<_, BITS, ROWS>(kernel.simd.packed(), rows, spread));
        kernel.score(
            &tile,
            #[inline(always)]
            |group, offset| &spread[group][offset],
            sink,
        );
    }
}

/// What turns the sums of consecutive rows into scores.
struct Tile<const ROWS: usize> {
    first: usize,
    scales: [f32; ROWS],
    shifts: [f32; ROWS],
    biases: [f32; ROWS],
    is_shifted: bool,
}

impl<const ROWS: usize> Tile<ROWS> {
    /// The rows from `first` on, and their levels. The last of all `count` fills up the last tile.
    #[inline(always)]
    fn read<'a>(first: usize, count: usize, row: &impl Fn(usize) -> LevelRow<'a>) -> (Self, [&'a [u8]; ROWS]) {
        let mut tile = Self { first, scales: [0.0; ROWS], shifts: [0.0; ROWS], biases: [0.0; ROWS], is_shifted: false };
        let mut levels = [&[][..]; ROWS];
        for (offset, levels) in levels.iter_mut().enumerate() {
            let row = row((first + offset).min(count - 1));
            *levels = row.levels;
            tile.scales[offset] = row.scale;
            tile.shifts[offset] = row.shift;
            tile.biases[offset] = row.bias;
            tile.is_shifted |= row.shift.to_bits() != 0;
        }
        (tile, levels)
    }
}

#[derive(Clone, Copy)]
struct Kernel<'a, S> {
    simd: S,
    query: &'a ByteLanes,
    bits: u8,
    count: usize,
    flush: u8,
    middle: f32,
}

impl<'a, S: Simd> Kernel<'a, S> {
    #[inline(always)]
    fn new(simd: S, query: &'a ByteLanes, bits: u8, count: usize) -> Self {
        assert!(bits <= query.bits, "a query rounded for {} bits cannot meet {bits}-bit levels", query.bits);
        let (flush, offset) = match run_length(query.bits) {
            ..GROUP => (EACH_STEP, S::Packed::FULL_OFFSET),
            run if run < query.groups * GROUP => (EACH_RUN, 0.0),
            _ => (ONCE, 0.0),
        };
        Self { simd, query, bits, count, flush, middle: middle(bits) - offset }
    }

    /// Scores a tile against every block. `levels(group, offset)` gives a group of the row at that offset in the tile.
    #[inline(always)]
    fn score<'l, const ROWS: usize>(
        self,
        tile: &Tile<ROWS>,
        levels: impl Fn(usize, usize) -> &'l [u8; GROUP] + Copy,
        sink: &mut impl Sink,
    ) {
        let mut block = 0;
        // Two blocks share each load of levels, where there are registers for that.
        while const { S::PANEL_BLOCKS == 2 } && block + 1 < self.query.blocks.len() {
            let [first, second] = self.sums::<ROWS, 2>(block, levels);
            self.finish(tile, block, first, sink);
            self.finish(tile, block + 1, second, sink);
            block += 2;
        }
        for block in block..self.query.blocks.len() {
            let [sums] = self.sums::<ROWS, 1>(block, levels);
            self.finish(tile, block, sums, sink);
        }
    }

    #[inline(always)]
    fn sums<'l, const ROWS: usize, const BLOCKS: usize>(
        self,
        block: usize,
        levels: impl Fn(usize, usize) -> &'l [u8; GROUP],
    ) -> [[S::Sums; ROWS]; BLOCKS] {
        // Constant conditions keep the loops that an instruction set has no use for out of its code.
        if const { S::SUMS_IN_16_BITS || S::Packed::FULL_OFFSET != 0.0 } && self.flush == EACH_STEP {
            self.sums_flushed::<ROWS, BLOCKS, EACH_STEP>(block, levels)
        } else if const { S::SUMS_IN_16_BITS } && self.flush == EACH_RUN {
            self.sums_flushed::<ROWS, BLOCKS, EACH_RUN>(block, levels)
        } else {
            self.sums_flushed::<ROWS, BLOCKS, ONCE>(block, levels)
        }
    }

    #[inline(always)]
    fn sums_flushed<'l, const ROWS: usize, const BLOCKS: usize, const FLUSH: u8>(
        self,
        first_block: usize,
        levels: impl Fn(usize, usize) -> &'l [u8; GROUP],
    ) -> [[S::Sums; ROWS]; BLOCKS] {
        let Self { simd, query, .. } = self;
        let run_mask = run_length(query.bits).div_ceil(GROUP) - 1;
        let mut steps = [&[][..]; BLOCKS];
        for (at, steps) in steps.iter_mut().enumerate() {
            *steps = &query.steps[(first_block + at) * query.groups..][..query.groups];
        }
        let mut sums = [[simd.no_sums(); ROWS]; BLOCKS];
        #[expect(clippy::needless_range_loop, reason = "the group also picks the levels")]
        for group in 0..query.groups {
            // Written out, since the loop's own instructions would crowd out a tenth of the work.
            macro_rules! steps {
                ($($at:literal)+) => {$(
                    for offset in 0..ROWS {
                        let four = levels(group, offset).as_chunks().0[$at];
                        for block in 0..BLOCKS {
                            let step = &steps[block][group][$at].0;
                            let sum = simd.add_products(sums[block][offset], four, step, FLUSH == EACH_STEP);
                            sums[block][offset] = if FLUSH == EACH_STEP { simd.flush(sum) } else { sum };
                        }
                    }
                )+};
            }
            steps!(0 1 2 3 4 5 6 7);
            if FLUSH == EACH_RUN && group & run_mask == run_mask {
                self.flush_all(&mut sums);
            }
        }
        self.flush_all(&mut sums);
        sums
    }

    #[inline(always)]
    fn flush_all<const ROWS: usize>(self, sums: &mut [[S::Sums; ROWS]]) {
        for sum in sums.as_flattened_mut() {
            *sum = self.simd.flush(*sum);
        }
    }

    #[inline(always)]
    fn finish<const ROWS: usize>(self, tile: &Tile<ROWS>, block: usize, sums: [S::Sums; ROWS], sink: &mut impl Sink) {
        let Self { simd, query, .. } = self;
        let (unit, total) = (simd.load(&query.blocks[block].unit), simd.load(&query.blocks[block].total));
        let centre = simd.mul(total, simd.splat(-self.middle));
        let mut scores = [centre; ROWS];
        for offset in 0..ROWS {
            let centred = simd.mul_add(simd.totals(sums[offset]), unit, centre);
            scores[offset] = simd.mul_add(centred, simd.splat(tile.scales[offset]), simd.splat(tile.biases[offset]));
        }
        if tile.is_shifted {
            for (scores, shift) in scores.iter_mut().zip(tile.shifts) {
                *scores = simd.mul_add(total, simd.splat(shift), *scores);
            }
        }
        sink.take(simd, block, tile.first..self.count, scores);
    }
}
