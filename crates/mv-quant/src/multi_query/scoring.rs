//! Many query vectors against a document's codes.

use std::cell::RefCell;

use mv_kernels::{LANES, Scores, active};
use wide::f32x16;

use super::{Lanes, MultiQuery};
use crate::encoder::Scheme;
use crate::error::or_panic;
use crate::grid::Scratch;
use crate::query::Form;
use crate::{Centroids, Encoder};

/// Codes scored at a time: few enough to stay in the first-level cache beside the query.
const TILE: usize = 32;
/// Codes between asking for one and scoring it.
const AHEAD: usize = 32;

/// Keeping more of each lane's best in order costs more than selecting them at the end.
const MAX_RANKED: usize = 16;

#[derive(Default)]
struct Buffers {
    values: Vec<f32>,
    scores: Vec<Scores>,
    scratch: Scratch,
}

thread_local! {
    static BUFFERS: RefCell<Buffers> = RefCell::default();
}

impl Encoder {
    /// The sum, over the query's vectors, of each one's best similarity among consecutive `codes`.
    pub fn maxsim(&self, query: &MultiQuery, codes: &[u8]) -> f32 {
        let mut best = vec![[f32::NEG_INFINITY; LANES]; query.blocks()];
        self.raise(query, codes, None, &mut best);
        best.as_flattened()[..query.count].iter().sum()
    }

    /// Raises each lane of `best`, one entry per block, to its best similarity among `codes`, or among those `chosen`.
    #[doc(hidden)]
    pub fn raise(&self, query: &MultiQuery, codes: &[u8], chosen: Option<&[u32]>, best: &mut [Scores]) {
        or_panic(self.check_stamp(query.stamp));
        let len = self.code_len();
        let count = chosen.map_or(codes.len() / len, <[u32]>::len);
        match (chosen, &query.lanes, self.in_place(codes, count)) {
            (Some(chosen), ..) => {
                let listed: Vec<&[u8]> = chosen.iter().map(|row| &codes[*row as usize * len..][..len]).collect();
                self.raise_listed(query, &listed, &listed[AHEAD.min(count)..], best);
            }
            (None, Lanes::Floats(lanes), Some(rows)) => active().raise_floats(lanes, rows, best),
            (None, ..) => {
                let coming = move |at: usize| codes.get((at + AHEAD) * len..(at + AHEAD + 1) * len);
                self.raise_each(query, count, move |at| &codes[at * len..][..len], coming, best);
            }
        }
    }

    /// [`Encoder::raise`] for codes that lie apart. With each that it scores, it asks memory for one of `coming`.
    #[doc(hidden)]
    pub fn raise_listed(&self, query: &MultiQuery, codes: &[&[u8]], coming: &[&[u8]], best: &mut [Scores]) {
        or_panic(self.check_stamp(query.stamp));
        self.raise_each(query, codes.len(), move |at| codes[at], move |at| coming.get(at).copied(), best);
    }

    #[inline(always)]
    fn raise_each<'a>(
        &self,
        query: &MultiQuery,
        count: usize,
        code: impl Fn(usize) -> &'a [u8] + Copy,
        coming: impl Fn(usize) -> Option<&'a [u8]> + Copy,
        best: &mut [Scores],
    ) {
        match (&query.lanes, &self.scheme) {
            (Lanes::Bytes(lanes), Scheme::Grid(grid)) if !self.stores_square() => {
                let read = grid.reader();
                active().raise_packed(
                    lanes,
                    grid.bits,
                    count,
                    #[inline(always)]
                    move |at| {
                        coming(at).into_iter().for_each(mv_kernels::prefetch);
                        read(code(at))
                    },
                    best,
                );
            }
            // One vector against one needs none of the machinery below.
            (Lanes::Each(queries), Scheme::Grid(_) | Scheme::F16) if count == 1 => {
                for (query, best) in queries.iter().zip(best.as_flattened_mut()) {
                    *best = best.max(self.similarity(query, code(0)));
                }
            }
            (Lanes::Each(queries), Scheme::Refined(refined)) => {
                let mut estimates = vec![0.0; count];
                for (query, best) in queries.iter().zip(best.as_flattened_mut()) {
                    let Form::Refined(coarse, fine) = &query.form else {
                        unreachable!("refined codes make refined queries")
                    };
                    coarse.iter().for_each(|coarse| refined.coarse.similarities(coarse, code, &mut estimates));
                    for (at, estimate) in estimates.iter().enumerate() {
                        // The best so far takes the place of tau.
                        if coarse.as_ref().is_none_or(|coarse| refined.is_open(coarse, code(at), *estimate, -*best)) {
                            *best = best.max(refined.fallback.similarity(fine, refined.split(code(at)).1));
                        }
                    }
                }
            }
            _ => self.for_each_tile(query, count, &code, &mut |rows, scores| {
                rows.clone().filter_map(coming).for_each(mv_kernels::prefetch);
                for (best, scores) in best.iter_mut().zip(scores.chunks_exact(rows.len())) {
                    *best =
                        scores.iter().fold(f32x16::from(*best), |best, row| best.fast_max((*row).into())).to_array();
                }
            }),
        }
    }

    /// For each query vector, the mean of its `count` best similarities among consecutive `codes`, or of all if there
    /// are fewer. `means` has one entry per block.
    #[doc(hidden)]
    pub fn mean_of_best(&self, query: &MultiQuery, codes: &[u8], count: usize, means: &mut [Scores]) {
        let (len, rows) = (self.code_len(), codes.len() / self.code_len());
        let count = count.clamp(1, rows.max(1));
        if count > MAX_RANKED {
            for (mut list, mean) in self.similarity_lists(query, codes).into_iter().zip(means.as_flattened_mut()) {
                list.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a));
                *mean = list[..count].iter().sum::<f32>() / count as f32;
            }
            return;
        }
        let mut ranks = vec![f32x16::splat(f32::NEG_INFINITY); query.blocks() * count];
        self.for_each_tile(query, rows, &|at| &codes[at * len..], &mut |rows, scores| {
            for (ranks, scores) in ranks.chunks_exact_mut(count).zip(scores.chunks_exact(rows.len())) {
                for row in scores {
                    // Each rank keeps the better of two, and passes the other down.
                    let mut passed = f32x16::from(*row);
                    ranks.iter_mut().for_each(|rank| (*rank, passed) = (rank.fast_max(passed), rank.fast_min(passed)));
                }
            }
        });
        for (ranks, mean) in ranks.chunks_exact(count).zip(means) {
            *mean = (ranks.iter().fold(f32x16::ZERO, |sum, rank| sum + *rank) / f32x16::splat(count as f32)).to_array();
        }
    }

    /// Every similarity between the query's vectors and consecutive `codes`, as one list per query vector.
    pub fn similarity_lists(&self, query: &MultiQuery, codes: &[u8]) -> Vec<Vec<f32>> {
        let count = codes.len() / self.code_len();
        let mut lists = vec![vec![0.0; count]; query.count];
        self.for_each_tile(query, count, &|at| &codes[at * self.code_len()..], &mut |rows, scores| {
            for (lane, list) in lists.iter_mut().enumerate() {
                let block = &scores[lane / LANES * rows.len()..];
                list[rows.clone()].iter_mut().zip(block).for_each(|(slot, scores)| *slot = scores[lane % LANES]);
            }
        });
        lists
    }

    /// Gives `take` the similarities of `count` codes, a few rows at a time, at `[block * rows.len() + row]`.
    #[doc(hidden)]
    pub fn for_each_tile<'a>(
        &self,
        query: &MultiQuery,
        count: usize,
        code: &dyn Fn(usize) -> &'a [u8],
        take: &mut dyn FnMut(std::ops::Range<usize>, &[Scores]),
    ) {
        or_panic(self.check_stamp(query.stamp));
        if let (Lanes::Fallback(query), Scheme::Refined(refined)) = (&query.lanes, &self.scheme) {
            return refined.fallback.for_each_tile(query, count, &|at| refined.split(code(at)).1, take);
        }
        BUFFERS.with_borrow_mut(|buffers| {
            for first in (0..count).step_by(TILE) {
                let rows = TILE.min(count - first);
                (first + rows..count.min(first + 2 * TILE)).for_each(|at| mv_kernels::prefetch(&code(at)[..1]));
                self.score_tile(query, rows, |at| code(first + at), buffers);
                take(first..first + rows, &buffers.scores[..query.blocks() * rows]);
            }
        });
    }

    fn score_tile<'a>(&self, query: &MultiQuery, rows: usize, code: impl Fn(usize) -> &'a [u8], buffers: &mut Buffers) {
        let Buffers { values, scores, scratch } = buffers;
        let size = query.blocks() * rows;
        scores.resize(scores.len().max(2 * size), [0.0; LANES]);
        let (scores, bases) = scores[..2 * size].split_at_mut(size);
        match (&query.lanes, &self.scheme) {
            (Lanes::Each(queries), _) => {
                values.resize(rows, 0.0);
                for (lane, query) in queries.iter().enumerate() {
                    self.similarities(query, &code, values);
                    let block = &mut scores[lane / LANES * rows..];
                    block.iter_mut().zip(&*values).for_each(|(scores, value)| scores[lane % LANES] = *value);
                }
            }
            (Lanes::Floats(lanes), _) => {
                values.resize(rows * self.width(), 0.0);
                for (at, values) in values.chunks_exact_mut(self.width()).enumerate() {
                    self.decode_projected(code(at), values, scratch);
                }
                active().score_floats(lanes, values, scores);
            }
            (Lanes::Bytes(lanes), Scheme::Grid(grid)) => active().score_packed(
                lanes,
                grid.bits,
                rows,
                #[inline(always)]
                |at| grid.row(code(at)),
                scores,
            ),
            (Lanes::Bytes(lanes), Scheme::Residual(residual)) => {
                let (grid, mut codes) = (&residual.grid, [&[][..]; TILE]);
                codes[..rows].iter_mut().enumerate().for_each(|(at, slot)| *slot = code(at));
                let (code, centroids) = (|at: usize| codes[at], residual.codebook.centroids());
                let row = grid.unpack(rows, code, scratch);
                // The centroids arrive while the residuals are scored.
                active().score_levels(
                    lanes,
                    grid.level_bits(),
                    rows,
                    #[inline(always)]
                    |at| {
                        centroids.prefetch(residual.centroid_id(code(at)));
                        row(at)
                    },
                    scores,
                );
                active().score_levels(
                    lanes,
                    Centroids::BITS,
                    rows,
                    #[inline(always)]
                    |at| residual.centroid_row(code(at)),
                    bases,
                );
                crate::rotation::add_scaled(scores.as_flattened_mut(), bases.as_flattened(), 1.0);
            }
            _ => unreachable!("the stamp vouches for the form"),
        }
        for (block, squares) in scores.chunks_exact_mut(rows).zip(&query.squares) {
            for (at, scores) in block.iter_mut().enumerate() {
                let square = self.square(code(at));
                *scores = std::array::from_fn(|lane| 2.0 * scores[lane] - square - squares[lane]);
            }
        }
    }
}
