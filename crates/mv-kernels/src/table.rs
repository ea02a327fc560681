//! Tables of byte scores, with one row per centroid and one lane per query vector.
//!
//! A row is 16 bytes, which every processor handles in one register.

use std::cell::RefCell;

use bytemuck::must_cast as cast;
use wide::{i16x8, u8x16};

use crate::backend::dispatch;
use crate::isa::Simd;
use crate::{Backend, LANES};

/// Rows that are looked up together.
const CHUNK: usize = 8;

thread_local! {
    /// A document's rows, side by side.
    static GATHERED: RefCell<Vec<[u8x16; CHUNK]>> = const { RefCell::new(Vec::new()) };
}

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

    /// Gives `take` the rows of [`CHUNK`] ids at a time. The last id fills up the last of them, which spares a loop of
    /// unpredictable length.
    #[inline(always)]
    fn for_each_chunk<Id: Copy + Into<u32>>(&self, ids: &[Id], mut take: impl FnMut([u8x16; CHUNK])) {
        let Some(last) = ids.len().checked_sub(1) else { return };
        let row_of = self.lookup();
        let (chunks, rest) = ids[..last].as_chunks::<CHUNK>();
        for chunk in chunks {
            take(std::array::from_fn(|at| u8x16::from(*row_of(&chunk[at]))));
        }
        take(std::array::from_fn(|at| u8x16::from(*row_of(&ids[(last - rest.len() + at).min(last)]))));
    }

    /// The lane-wise maximum of the rows of `ids`.
    #[inline(always)]
    pub fn maximum<Id: Copy + Into<u32>>(&self, ids: &[Id]) -> TableRow {
        let mut best = u8x16::ZERO;
        self.for_each_chunk(
            ids,
            #[inline(always)]
            |rows| best = best.max(maximum_of(rows)),
        );
        best.to_array()
    }

    /// The sum of a row's lanes, each times its weight.
    #[inline]
    pub fn weigh(row: TableRow, weights: &[i16; LANES]) -> i32 {
        let [first, second]: [i16x8; 2] = cast(*weights);
        let row = u8x16::from(row);
        (i16x8::from_u8x16_low(row).dot(first) + i16x8::from_u8x16_high(row).dot(second)).reduce_add()
    }
}

impl Backend {
    /// Appends the positions of the `rows` that exceed `floor` in some lane.
    pub fn exceeding(self, rows: &[TableRow], floor: &TableRow, out: &mut Vec<u32>) {
        dispatch!(self, |simd| note_exceeding(simd, rows, rows.len(), floor, out))
    }

    /// Appends the positions in `ids` whose row, in some lane, exceeds what `floor` makes of their [`Table::maximum`].
    pub fn near_maximum<Id: Copy + Into<u32>>(
        self,
        table: Table,
        ids: &[Id],
        floor: impl Fn(TableRow) -> TableRow,
        out: &mut Vec<u32>,
    ) {
        GATHERED.with_borrow_mut(|gathered| {
            let chunks = ids.len().div_ceil(CHUNK);
            gathered.resize(gathered.len().max(chunks), [u8x16::ZERO; CHUNK]);
            dispatch!(self, |simd| {
                let best = gather(table, ids, &mut gathered[..chunks]);
                note_exceeding(simd, bytemuck::cast_slice(&gathered[..chunks]), ids.len(), &floor(best), out)
            })
        })
    }
}

/// Copies the rows of `ids`, and returns their maximum.
#[inline(always)]
fn gather<Id: Copy + Into<u32>>(table: Table, ids: &[Id], gathered: &mut [[u8x16; CHUNK]]) -> TableRow {
    let (mut best, mut places) = (u8x16::ZERO, gathered.iter_mut());
    table.for_each_chunk(
        ids,
        #[inline(always)]
        |rows| {
            best = best.max(maximum_of(rows));
            if let Some(place) = places.next() {
                *place = rows;
            }
        },
    );
    best.to_array()
}

/// Rows past `count` only fill up the last chunk.
#[inline(always)]
fn note_exceeding<S: Simd>(simd: S, rows: &[TableRow], count: usize, floor: &TableRow, out: &mut Vec<u32>) {
    const WORD: usize = u64::BITS as usize;
    // Which rows pass cannot be predicted, so they are marked in a word first.
    for (rows, first) in rows.chunks(WORD).zip((0..).step_by(WORD)) {
        let (chunks, rest) = rows.as_chunks::<CHUNK>();
        let mut word =
            rest.iter().rev().fold(0, |word, row| word << 1 | u64::from(lanes_at_least(floor, row) != u16::MAX));
        for rows in chunks.iter().rev() {
            word = word << CHUNK | u64::from(simd.rows_exceeding(cast(*rows), floor));
        }
        let used = u64::MAX >> WORD.saturating_sub(count - first);
        out.extend(ones(word & used).map(|at| first as u32 + at));
    }
}

#[inline(always)]
fn maximum_of([a, b, c, d, e, f, g, h]: [u8x16; CHUNK]) -> u8x16 {
    a.max(b).max(c.max(d)).max(e.max(f).max(g.max(h)))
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
