//! MaxSim on floats. The query is transposed, so that the maximum over a document is lane-wise.

use half::f16;

use crate::backend::dispatch;
use crate::isa::{Simd, prefetch_line};
use crate::sink::{Keep, Raise, Sink, with_rows};
use crate::{Backend, LANES, Scores};

/// Rows in half precision are widened this many at a time: whole tiles on every back end, and few enough for the cache.
const WIDENED_ROWS: usize = 24;

/// How two float vectors compare. Higher is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The dot product.
    Dot,
    /// Minus the squared L2 distance.
    L2,
}

/// Query vectors in f32, one per lane.
#[derive(Clone, Debug)]
pub struct FloatLanes {
    /// At `[block * dim + coordinate]`.
    columns: Vec<wide::f32x16>,
    dim: usize,
    count: usize,
    measure: Measure,
}

impl FloatLanes {
    /// Lays out `vectors`, rows of `dim` numbers each.
    ///
    /// # Panics
    /// If `dim` is zero or does not divide the length.
    pub fn new(vectors: &[f32], dim: usize, measure: Measure) -> Self {
        let count = row_count(vectors.len(), dim);
        let mut columns = vec![wide::f32x16::ZERO; count.div_ceil(LANES) * dim];
        let cells: &mut [Scores] = bytemuck::cast_slice_mut(&mut columns);
        for (lane, vector) in vectors.chunks_exact(dim).enumerate() {
            for (column, value) in cells[lane / LANES * dim..].iter_mut().zip(vector) {
                column[lane % LANES] = *value;
            }
        }
        Self { columns, dim, count, measure }
    }

    /// How many blocks of [`LANES`] the vectors fill.
    pub fn blocks(&self) -> usize {
        self.count.div_ceil(LANES)
    }

    fn sum_of_best(&self, raise: impl FnOnce(&mut [Scores])) -> f32 {
        let mut best = vec![[f32::NEG_INFINITY; LANES]; self.blocks()];
        raise(&mut best);
        best.as_flattened()[..self.count].iter().sum()
    }
}

pub(crate) fn row_count(len: usize, dim: usize) -> usize {
    assert!(dim > 0 && len.is_multiple_of(dim), "{len} numbers are not whole vectors of dimension {dim}");
    len / dim
}

impl Backend {
    /// The sum, over the query's vectors, of each one's best score in `document`. Minus infinity if that is empty.
    pub fn maxsim(self, query: &FloatLanes, document: &[f32]) -> f32 {
        query.sum_of_best(|best| self.raise_floats(query, document, best))
    }

    /// [`Backend::maxsim`] for a document in half precision.
    pub fn maxsim_f16(self, query: &FloatLanes, document: &[f16]) -> f32 {
        let mut tile = vec![0.0; document.len().min(WIDENED_ROWS * query.dim)];
        query.sum_of_best(|best| {
            for rows in document.chunks(WIDENED_ROWS * query.dim) {
                dispatch!(self, |simd| widen(simd, rows, &mut tile[..rows.len()]));
                self.raise_floats(query, &tile[..rows.len()], best);
            }
        })
    }

    /// Raises each lane of `best`, one entry per block, to its best score among `rows`.
    pub fn raise_floats(self, query: &FloatLanes, rows: &[f32], best: &mut [Scores]) {
        self.run_floats(query, rows, Raise(best));
    }

    /// Writes every score, at `out[block * row_count + row]`.
    pub fn score_floats(self, query: &FloatLanes, rows: &[f32], out: &mut [Scores]) {
        self.run_floats(query, rows, Keep(out));
    }

    fn run_floats(self, query: &FloatLanes, rows: &[f32], mut sink: impl Sink) {
        dispatch!(self, |simd| run(simd, query, rows, &mut sink))
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, halves: &[f16], values: &mut [f32]) {
    let ((halves, last_halves), (values, last_values)) = (halves.as_chunks(), values.as_chunks_mut());
    for (halves, values) in halves.iter().zip(values) {
        *values = simd.store(simd.widen(halves));
    }
    last_values.iter_mut().zip(last_halves).for_each(|(value, half)| *value = half.to_f32());
}

#[inline(always)]
fn run<S: Simd, K: Sink>(simd: S, query: &FloatLanes, rows: &[f32], sink: &mut K) {
    match query.measure {
        Measure::Dot => with_rows!(S::FLOAT_ROWS, tiles::<S, K, false>(simd, query, rows, sink)),
        Measure::L2 => with_rows!(S::FLOAT_ROWS, tiles::<S, K, true>(simd, query, rows, sink)),
    }
}

#[inline(always)]
fn tiles<S: Simd, K: Sink, const L2: bool, const ROWS: usize>(simd: S, query: &FloatLanes, rows: &[f32], sink: &mut K) {
    let dim = query.dim;
    let count = row_count(rows.len(), dim);
    let columns: &[Scores] = bytemuck::cast_slice(&query.columns);
    for first in (0..count).step_by(ROWS) {
        let mut tile = [&rows[..dim]; ROWS];
        for (offset, row) in tile.iter_mut().enumerate() {
            *row = &rows[(first + offset).min(count - 1) * dim..][..dim];
        }
        let coming = rows.as_ptr().wrapping_add((first + ROWS) * dim);
        let mut block = 0;
        while block < query.blocks() {
            let columns = &columns[block * dim..];
            // Two blocks share each load of a row's number, where there are registers for their sums.
            if S::PANEL_BLOCKS == 2 && block + 1 < query.blocks() {
                give(simd, score_tile::<S, L2, ROWS, 2>(simd, columns, tile, coming), block, first..count, sink);
                block += 2;
            } else {
                give(simd, score_tile::<S, L2, ROWS, 1>(simd, columns, tile, coming), block, first..count, sink);
                block += 1;
            }
        }
    }
}

/// The scores of a tile's rows, for the first `BLOCKS` blocks of `columns`.
#[inline(always)]
fn score_tile<S: Simd, const L2: bool, const ROWS: usize, const BLOCKS: usize>(
    simd: S,
    columns: &[Scores],
    tile: [&[f32]; ROWS],
    coming: *const f32,
) -> [[S::Floats; ROWS]; BLOCKS] {
    let (dim, zero) = (tile[0].len(), simd.splat(0.0));
    let blocks: [&[Scores]; BLOCKS] = std::array::from_fn(
        #[inline(always)]
        |block| &columns[block * dim..][..dim],
    );
    let mut sums = [[zero; ROWS]; BLOCKS];
    for at in 0..dim {
        // Rows are read side by side, which the processor's own prefetcher follows badly. The next tile is asked for
        // bit by bit, since most of a burst would be dropped.
        prefetch_line(coming.wrapping_add(at * ROWS).cast());
        for (offset, row) in tile.iter().enumerate() {
            let value = simd.splat(row[at]);
            for (sums, columns) in sums.iter_mut().zip(blocks) {
                let column = simd.load(&columns[at]);
                // Differences, not 2qx - xx - qq, which cancels for points far from the origin.
                let (a, b) = if L2 { (simd.sub(column, value), simd.sub(column, value)) } else { (column, value) };
                sums[offset] = simd.mul_add(a, b, sums[offset]);
            }
        }
    }
    if L2 {
        for sum in sums.as_flattened_mut() {
            *sum = simd.sub(zero, *sum);
        }
    }
    sums
}

#[inline(always)]
fn give<S: Simd, const ROWS: usize, const BLOCKS: usize>(
    simd: S,
    scores: [[S::Floats; ROWS]; BLOCKS],
    first_block: usize,
    rows: std::ops::Range<usize>,
    sink: &mut impl Sink,
) {
    for (scores, block) in scores.iter().zip(first_block..) {
        sink.take(simd, block, rows.clone(), *scores);
    }
}
