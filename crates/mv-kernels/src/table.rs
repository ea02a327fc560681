//! Tables of byte scores, with one row per centroid and one lane per query vector.
//!
//! A row is 16 bytes, which every processor handles in one register, so `wide` serves all back ends here.

use bytemuck::must_cast as cast;
use wide::{i8x16, i16x8, u8x16};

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

    /// Gives `take` the rows of `N` ids at a time. The last id fills up the last `N`, which spares a loop of
    /// unpredictable length.
    #[inline(always)]
    fn for_each_chunk<Id: Copy + Into<u32>, const N: usize>(&self, ids: &[Id], mut take: impl FnMut([u8x16; N])) {
        let Some(last) = ids.len().checked_sub(1) else { return };
        let row_of = self.lookup();
        let (chunks, rest) = ids[..last].as_chunks::<N>();
        for chunk in chunks {
            take(std::array::from_fn(|at| u8x16::from(*row_of(&chunk[at]))));
        }
        take(std::array::from_fn(|at| u8x16::from(*row_of(&ids[(last - rest.len() + at).min(last)]))));
    }

    /// The lane-wise maximum of the rows of `ids`.
    #[inline]
    pub fn maximum<Id: Copy + Into<u32>>(&self, ids: &[Id]) -> TableRow {
        let mut best = u8x16::ZERO;
        self.for_each_chunk(
            ids,
            #[inline(always)]
            |[a, b, c, d, e, f, g, h]| best = best.max(a.max(b).max(c.max(d)).max(e.max(f).max(g.max(h)))),
        );
        best.to_array()
    }

    /// Appends the positions in `ids` whose row exceeds `floor` in some lane.
    #[inline]
    pub fn exceeding<Id: Copy + Into<u32>>(&self, ids: &[Id], floor: &TableRow, out: &mut Vec<u32>) {
        // Narrowing with saturation leaves a zero only where all was zero.
        let halve = |a: u8x16, b: u8x16| -> u8x16 { cast(i8x16::from_i16x16_saturate(cast([a, b]))) };
        let floor = u8x16::from(*floor);
        // Which rows pass cannot be predicted, so they are gathered in a word first.
        for (ids, first) in ids.chunks(64).zip((0..).step_by(64)) {
            let (mut word, mut done) = (0u64, 0);
            self.for_each_chunk(
                ids,
                #[inline(always)]
                |rows| {
                    let [a, b, c, d, e, f, g, h] = rows.map(|row| row.saturating_sub(floor));
                    let pairs = halve(halve(halve(a, b), halve(c, d)), halve(halve(e, f), halve(g, h)));
                    word |= u64::from(!halve(pairs, pairs).simd_eq(u8x16::ZERO).to_bitmask() as u8) << done;
                    done += 8;
                },
            );
            out.extend(ones(word & u64::MAX >> (64 - ids.len())).map(|at| first + at));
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
pub fn ones(mut word: u64) -> impl ExactSizeIterator<Item = u32> {
    (0..word.count_ones()).map(move |_| {
        let at = word.trailing_zeros();
        word &= word - 1;
        at
    })
}
