//! Tables of byte scores, with one row per centroid and one lane per query vector.
//!
//! A row is 16 bytes, which every processor handles in one register, so `wide` serves all back ends here.

use bytemuck::must_cast as cast;
use wide::{f32x4, i16x8, i32x4, i32x8, u8x16};

use crate::{LANES, Scores};

/// One byte score for each lane of a block.
pub type TableRow = [u8; LANES];

/// Rows that ids reach through slots, so that many ids can share one row and the table stays in the cache.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    /// The row of each id.
    pub slots: &'a [u16],
    /// The rows.
    pub rows: &'a [TableRow],
}

impl Table<'_> {
    /// `(scores - low) * gain`, rounded and clamped to bytes.
    #[inline]
    pub fn row_of(scores: &Scores, low: &Scores, gain: &Scores) -> TableRow {
        let [scores, low, gain]: [[f32x4; 4]; 3] = cast([*scores, *low, *gain]);
        let rounded: [i32x4; 4] = std::array::from_fn(|at| {
            ((scores[at] - low[at]) * gain[at]).fast_min(f32x4::splat(255.0)).fast_round_int()
        });
        let [first, second] = cast::<_, [i32x8; 2]>(rounded).map(i16x8::from_i32x8_saturate);
        u8x16::narrow_i16x8(first, second).to_array()
    }

    /// The row of an id, or zeros for an id or slot outside the table.
    #[inline(always)]
    pub fn row(&self, id: u32) -> &TableRow {
        self.slots.get(id as usize).and_then(|slot| self.rows.get(usize::from(*slot))).unwrap_or(&[0; LANES])
    }

    /// The lane-wise maximum of the rows of `ids`.
    #[inline]
    pub fn maximum<Id: Copy + Into<u32>>(&self, ids: &[Id]) -> TableRow {
        let (fours, rest) = ids.as_chunks::<4>();
        let row = |id: &Id| u8x16::from(*self.row((*id).into()));
        let best =
            fours.iter().fold(u8x16::ZERO, |best, [a, b, c, d]| best.max(row(a).max(row(b)).max(row(c).max(row(d)))));
        rest.iter().fold(best, |best, id| best.max(row(id))).to_array()
    }

    /// Appends the positions in `ids` whose row reaches `floor` in one of `lanes`, a bit for each.
    #[inline]
    pub fn reaching<Id: Copy + Into<u32>>(&self, ids: &[Id], floor: &TableRow, lanes: u16, out: &mut Vec<u32>) {
        let mut end = out.len();
        out.resize(end + ids.len(), 0);
        // Which rows pass cannot be predicted, so every position is written and only the end moves.
        for (id, position) in ids.iter().zip(0..) {
            out[end] = position;
            end += usize::from(lanes_at_least(self.row((*id).into()), floor) & lanes != 0);
        }
        out.truncate(end);
    }

    /// The sum of a row's lanes, each times its weight.
    #[inline]
    pub fn weigh(row: TableRow, weights: &[i16; LANES]) -> i32 {
        let [first, second]: [i16x8; 2] = cast(*weights);
        let row = u8x16::from(row);
        (i16x8::from_u8x16_low(row).dot(first) + i16x8::from_u8x16_high(row).dot(second)).reduce_add()
    }
}

#[inline(always)]
fn at_least(row: &TableRow, floor: &TableRow) -> u8x16 {
    let row = u8x16::from(*row);
    row.max(u8x16::from(*floor)).simd_eq(row)
}

/// A bit for each lane in which `row` reaches `floor`.
#[inline(always)]
pub fn lanes_at_least(row: &TableRow, floor: &TableRow) -> u16 {
    at_least(row, floor).to_bitmask() as u16
}

/// In each lane, the largest value that at least `ranks[lane]` rows reach; zero if there are fewer rows.
pub fn nth_largest(rows: &[TableRow], ranks: &[u32; LANES]) -> TableRow {
    let mut found = [0; LANES];
    // A binary search in all lanes at once.
    for bit in (0..8).rev() {
        let trial = found.map(|value| value | 1 << bit);
        let mut counts = [0u32; LANES];
        for rows in rows.chunks(usize::from(u8::MAX)) {
            let reached = rows.iter().fold(u8x16::ZERO, |count, row| count - at_least(row, &trial));
            counts.iter_mut().zip(reached.to_array()).for_each(|(count, more)| *count += u32::from(more));
        }
        found = std::array::from_fn(|lane| if counts[lane] >= ranks[lane] { trial[lane] } else { found[lane] });
    }
    found
}
