//! MaxSim on integer levels: the calls of the one int8 kernel that every code width shares.

use crate::backend::dispatch;
use crate::sink::{Keep, Raise, Round, Winner};
use crate::tiles::{SPREAD, run, run_packed};
use crate::{Backend, ByteLanes, LANES, LevelRow, Scores, TableRow};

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
        dispatch!(self, |simd| run(simd, query, bits, count, &row, &mut Keep(out)))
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
        SPREAD.with_borrow_mut(|spread| {
            dispatch!(self, |simd| run_packed(simd, query, bits, count, &row, spread, &mut Raise(best)))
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
        SPREAD.with_borrow_mut(|spread| {
            dispatch!(self, |simd| run_packed(simd, query, bits, count, &row, spread, &mut Keep(out)))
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
