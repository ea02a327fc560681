//! Tables of byte scores, with one row per centroid and one lane per query vector.
//!
//! A row is 16 bytes, which every processor handles in one register, so `wide` serves all back ends here.

use bytemuck::must_cast as cast;
use wide::{i16x8, u8x16};

use crate::LANES;

/// One byte score for each lane of a block.
pub type TableRow = [u8; LANES];

/// Rows that ids reach through slots, so that many ids can share one row and the table stays in the cache.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    slots: &'a [u16],
    rows: &'a [TableRow],
}

impl<'a> Table<'a> {
    /// `slots` gives the row of each id. Ids and slots wrap around, which spares a check on each lookup.
    ///
    /// # Panics
    /// Unless both lengths are powers of two.
    #[inline(always)]
    pub fn new(slots: &'a [u16], rows: &'a [TableRow]) -> Self {
        assert!(slots.len().is_power_of_two() && rows.len().is_power_of_two(), "a table's lengths are powers of two");
        Self { slots, rows }
    }

    /// The function from an id to its row.
    #[inline(always)]
    fn lookup<Id: Copy + Into<u32>>(&self) -> impl Fn(&Id) -> &'a TableRow {
        let (id_mask, slot_mask) = (self.slots.len() - 1, self.rows.len() - 1);
        let (slots, rows) = (&self.slots[..=id_mask], &self.rows[..=slot_mask]);
        move |id| &rows[usize::from(slots[(*id).into() as usize & id_mask]) & slot_mask]
    }

    /// The lane-wise maximum of the rows of `ids`.
    #[inline]
    pub fn maximum<Id: Copy + Into<u32>>(&self, ids: &[Id]) -> TableRow {
        let (fours, rest) = ids.as_chunks::<4>();
        let row_of = self.lookup();
        let row = |id: &Id| u8x16::from(*row_of(id));
        let best =
            fours.iter().fold(u8x16::ZERO, |best, [a, b, c, d]| best.max(row(a).max(row(b)).max(row(c).max(row(d)))));
        rest.iter().fold(best, |best, id| best.max(row(id))).to_array()
    }

    /// Appends the positions in `ids` whose row reaches `floor` in one of `lanes`, a bit for each.
    #[inline]
    pub fn reaching<Id: Copy + Into<u32>>(&self, ids: &[Id], floor: &TableRow, lanes: u16, out: &mut Vec<u32>) {
        let row_of = self.lookup();
        // Which rows pass cannot be predicted, so they are gathered in a word first.
        for (ids, first) in ids.chunks(64).zip((0..).step_by(64)) {
            let passes = |id: &Id| u64::from(lanes_at_least(row_of(id), floor) & lanes != 0);
            out.extend(ones(ids.iter().rev().fold(0, |word, id| word << 1 | passes(id))).map(|at| first + at));
        }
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
    let (fours, rest) = rows.as_chunks::<4>();
    let mut last = [[0; LANES]; 4];
    last[..rest.len()].copy_from_slice(rest);
    crate::active().vectorize(
        #[inline(always)]
        || {
            let mut found = [0; LANES];
            // A binary search in all lanes at once, four rows at a time.
            for bit in (0..8).rev() {
                let trial = found.map(|value| value | 1 << bit);
                let trials: [u8; 4 * LANES] = cast([trial; 4]);
                let mut counts = [0u32; LANES];
                for fours in fours.chunks(usize::from(u8::MAX)).chain([&[last][..]]) {
                    for reached in cast::<_, [TableRow; 4]>(count_reaching(fours, &trials)) {
                        counts.iter_mut().zip(reached).for_each(|(count, more)| *count += u32::from(more));
                    }
                }
                found = std::array::from_fn(|lane| if counts[lane] >= ranks[lane] { trial[lane] } else { found[lane] });
            }
            found
        },
    )
}

#[inline(always)]
fn count_reaching(fours: &[[TableRow; 4]], floors: &[u8; 4 * LANES]) -> [u8; 4 * LANES] {
    let (floors, mut counts): ([u8x16; 4], _) = (cast(*floors), [u8x16::ZERO; 4]);
    for four in fours {
        for at in 0..4 {
            counts[at] -= at_least(&four[at], floors[at].as_array());
        }
    }
    cast(counts)
}

/// The positions of the ones in a word.
#[inline(always)]
pub fn ones(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let at = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(at)
    })
}
