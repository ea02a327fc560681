//! MaxSim on integer levels: the one int8 kernel that every code width shares.

use std::cell::RefCell;

use crate::backend::dispatch;
use crate::byte_lanes::run_length;
use crate::isa::{PackedSimd, Simd};
use crate::packed::{middle, unpack_row, with_bits};
use crate::sink::{After, Keep, Raise, Round, Sink, Winner, with_rows};
use crate::{Backend, ByteLanes, GROUP, LANES, LevelRow, Scores, TableRow};

/// In each of these, `row(i)` gives row `i` of `count`, with levels of `bits` bits: at most the query's.
impl Backend {
    /// The sum, over the query's vectors, of each one's best score. Minus infinity if there are no rows.
    pub fn maxsim_levels<'a>(
        self,
        query: &ByteLanes,
        bits: u8,
        count: usize,
        row: impl Fn(usize) -> LevelRow<'a>,
    ) -> f32 {
        let mut best = vec![[f32::NEG_INFINITY; LANES]; query.blocks()];
        self.raise_levels(query, bits, count, row, &mut best);
        best.as_flattened()[..query.count].iter().sum()
    }

    /// Raises each lane of `best`, one entry per block, to its best score.
    pub fn raise_levels<'a>(
        self,
        query: &ByteLanes,
        bits: u8,
        count: usize,
        row: impl Fn(usize) -> LevelRow<'a>,
        best: &mut [Scores],
    ) {
        dispatch!(self, |simd| run(simd, query, bits, count, &row, &mut Raise(best)))
    }

    /// Writes every score, at `out[block * count + row]`.
    pub fn score_levels<'a>(
        self,
        query: &ByteLanes,
        bits: u8,
        count: usize,
        row: impl Fn(usize) -> LevelRow<'a>,
        out: &mut [Scores],
    ) {
        dispatch!(self, |simd| run(simd, query, bits, count, &row, &mut Keep { out, rows: count }))
    }

    /// [`Backend::raise_levels`] for rows whose levels are still packed.
    pub fn raise_packed<'a>(
        self,
        query: &ByteLanes,
        bits: u8,
        count: usize,
        row: impl Fn(usize) -> LevelRow<'a>,
        best: &mut [Scores],
    ) {
        LEVELS.with_borrow_mut(|levels| {
            dispatch!(self, |simd| run_packed(simd, query, bits, count, &row, levels, &mut Raise(best)))
        })
    }

    /// [`Backend::score_levels`] for rows whose levels are still packed.
    pub fn score_packed<'a>(
        self,
        query: &ByteLanes,
        bits: u8,
        count: usize,
        row: impl Fn(usize) -> LevelRow<'a>,
        out: &mut [Scores],
    ) {
        let mut sink = Keep { out, rows: count };
        LEVELS.with_borrow_mut(|levels| {
            dispatch!(self, |simd| run_packed(simd, query, bits, count, &row, levels, &mut sink))
        })
    }

    /// Fills a table's rows with `(score - low) * gain`, rounded and clamped to bytes. The query must be one block.
    pub fn tabulate_levels<'a>(
        self,
        query: &ByteLanes,
        bits: u8,
        row: impl Fn(usize) -> LevelRow<'a>,
        [low, gain]: [&Scores; 2],
        out: &mut [TableRow],
    ) {
        assert_eq!(query.blocks(), 1, "a table has one block of lanes");
        dispatch!(self, |simd| run(simd, query, bits, out.len(), &row, &mut Round { low, gain, out }))
    }

    /// For each query vector, the first row with its best score, and that score.
    pub fn best_levels<'a>(
        self,
        query: &ByteLanes,
        bits: u8,
        count: usize,
        row: impl Fn(usize) -> LevelRow<'a>,
    ) -> Vec<(u32, f32)> {
        let mut winners = vec![([f32::NEG_INFINITY; LANES], [0.0; LANES]); query.blocks()];
        dispatch!(self, |simd| run(simd, query, bits, count, &row, &mut Winner(&mut winners)));
        let lanes = winners.into_iter().flat_map(|(scores, rows)| rows.map(f32::to_bits).into_iter().zip(scores));
        lanes.take(query.count).collect()
    }
}

thread_local! {
    /// Where packed rows are spread, a few at a time.
    static LEVELS: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

#[inline(always)]
fn run_packed<'a, S: Simd>(
    simd: S,
    query: &ByteLanes,
    bits: u8,
    count: usize,
    row: &impl Fn(usize) -> LevelRow<'a>,
    levels: &mut Vec<u8>,
    sink: &mut impl Sink,
) {
    const BATCH: usize = 16;
    let width = query.groups * GROUP;
    levels.resize(levels.len().max(BATCH * width), 0);
    let mut numbers = [[0.0; 3]; BATCH];
    for first in (0..count).step_by(BATCH) {
        let batch = BATCH.min(count - first);
        with_bits!(bits, |BITS| for at in 0..batch {
            let LevelRow { levels: packed, scale, shift, bias } = row(first + at);
            unpack_row::<_, BITS>(simd.packed(), packed, &mut levels[at * width..][..width]);
            numbers[at] = [scale, shift, bias];
        });
        let spread = |at: usize| {
            let [scale, shift, bias] = numbers[at % BATCH];
            LevelRow { levels: &levels[at * width..][..width], scale, shift, bias }
        };
        run(simd, query, bits, batch, &spread, &mut After { first, sink });
    }
}

#[inline(always)]
fn run<'a, S: Simd, K: Sink, F: Fn(usize) -> LevelRow<'a>>(
    simd: S,
    query: &ByteLanes,
    bits: u8,
    count: usize,
    row: &F,
    sink: &mut K,
) {
    assert!(bits <= query.bits, "a query rounded for {} bits cannot meet {bits}-bit levels", query.bits);
    if run_length(query.bits) < GROUP {
        let middle = middle(bits) - S::Packed::FULL_OFFSET;
        with_rows!(S::BYTE_ROWS, tiles::<S, K, F, EACH_STEP>(simd, query, middle, count, row, sink))
    } else if run_length(query.bits) < query.groups * GROUP {
        with_rows!(S::BYTE_ROWS, tiles::<S, K, F, EACH_RUN>(simd, query, middle(bits), count, row, sink))
    } else {
        with_rows!(S::BYTE_ROWS, tiles::<S, K, F, ONCE>(simd, query, middle(bits), count, row, sink))
    }
}

// How often the 16-bit sums are flushed. Levels that may take all 8 bits need it at each step. Where once is enough,
// knowing so frees the registers of the 32-bit sums.
const EACH_STEP: u8 = 0;
const EACH_RUN: u8 = 1;
const ONCE: u8 = 2;

#[inline(always)]
fn tiles<'a, S: Simd, K: Sink, F: Fn(usize) -> LevelRow<'a>, const FLUSH: u8, const ROWS: usize>(
    simd: S,
    query: &ByteLanes,
    middle: f32,
    count: usize,
    row: &F,
    sink: &mut K,
) {
    let groups = query.groups;
    let run_mask = run_length(query.bits).div_ceil(GROUP) - 1;
    for first in (0..count).step_by(ROWS) {
        let mut tile = [LevelRow::default(); ROWS];
        for (offset, slot) in tile.iter_mut().enumerate() {
            *slot = row((first + offset).min(count - 1));
        }
        let mut levels = [&[][..]; ROWS];
        for (levels, row) in levels.iter_mut().zip(&tile) {
            *levels = &row.levels.as_chunks::<GROUP>().0[..groups];
        }
        for (index, block) in query.blocks.iter().enumerate() {
            let (mut sums, steps) = ([simd.no_sums(); ROWS], &query.steps[index * groups..][..groups]);
            for group in 0..groups {
                // Written out, since the loop's own instructions would crowd out a tenth of the work.
                macro_rules! steps {
                    ($($at:literal)+) => {$(
                        for (sum, levels) in sums.iter_mut().zip(levels) {
                            let (four, step) = (levels[group].as_chunks().0[$at], &steps[group][$at].0);
                            *sum = simd.add_products(*sum, four, step, FLUSH == EACH_STEP);
                            if FLUSH == EACH_STEP {
                                *sum = simd.flush(*sum);
                            }
                        }
                    )+};
                }
                steps!(0 1 2 3 4 5 6 7);
                if FLUSH == EACH_RUN && group & run_mask == run_mask {
                    for sum in &mut sums {
                        *sum = simd.flush(*sum);
                    }
                }
            }
            let (unit, total) = (simd.load(&block.unit), simd.load(&block.total));
            let centre = simd.mul(total, simd.splat(-middle));
            for offset in 0..ROWS {
                let LevelRow { scale, shift, bias, .. } = tile[offset];
                let centred = simd.mul_add(simd.totals(simd.flush(sums[offset])), unit, centre);
                let mut scores = simd.mul_add(centred, simd.splat(scale), simd.splat(bias));
                if shift != 0.0 {
                    scores = simd.mul_add(total, simd.splat(shift), scores);
                }
                sink.take(simd, index, (first + offset).min(count - 1), scores);
            }
        }
    }
}
