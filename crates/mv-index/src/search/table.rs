//! The table of byte scores, with one lane per query vector.
//!
//! Only the centroids in some lane's best cells get a row of their own. All others share their cell's row.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Weak};

use mv_kernels::{LANES, Scores, Table, TableRow, active, lanes_at_least, nth_largest, ones};
use wide::u8x16;

use crate::constants::search::BELOW_LAST_CELL;
use crate::constants::sizes::TABLE_ROWS;
use crate::model::{CentroidIds, Router, ScaledLanes};

/// Lane weights are whole numbers up to this.
const WEIGHT_STEPS: f32 = 4096.0;
/// Centroids between asking for one and scoring it.
const AHEAD: usize = 24;
/// The most tables whose memory a thread keeps.
const MAX_SPARE: usize = 8;

/// A list of the navigation table to read, and what being on it adds to a document.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pub(crate) lane: u32,
    pub(crate) centroid: u32,
    /// How far the centroid scores above those that are not worth reading.
    pub(crate) lead: f32,
}

/// A centroid that leads in a lane. These sort lane by lane, and in each the highest score first.
///
/// ```text
/// 31    24 23         16 15                     0
/// | lane  | 255 - score | row among the centroids' |
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Leader(u32);

impl Leader {
    fn new(lane: u8, score: u8, row: u16) -> Self {
        let [row_high, row_low] = row.to_be_bytes();
        Self(u32::from_be_bytes([lane, !score, row_high, row_low]))
    }

    fn lane(self) -> usize {
        self.0.to_be_bytes()[0].into()
    }

    fn score(self) -> u8 {
        !self.0.to_be_bytes()[1]
    }

    fn row(self) -> usize {
        usize::from(self.0 as u16)
    }
}

#[derive(Default)]
struct Buffers {
    /// The cells of the router that `slots` were last used with.
    cell_of: Weak<Vec<u16>>,
    /// Each centroid's row.
    slots: Vec<u16>,
    /// The cells' rows, then the centroids', then what earlier tables left.
    rows: Vec<TableRow>,
    /// The centroid of each row after the cells'.
    centroids: Vec<u32>,
}

impl Buffers {
    /// Gives each centroid its cell's row.
    fn close_cells(&mut self, cell_of: &Arc<Vec<u16>>) {
        if self.cell_of.as_ptr() == Arc::as_ptr(cell_of) {
            self.centroids.iter().for_each(|id| self.slots[*id as usize] = cell_of[*id as usize]);
        } else {
            self.cell_of = Arc::downgrade(cell_of);
            self.slots.resize(cell_of.len().next_power_of_two(), 0);
            self.slots[..cell_of.len()].copy_from_slice(cell_of);
        }
        self.centroids.clear();
    }
}

thread_local! {
    /// An allocator may give memory of this size back to the system after each search, and fault it in again.
    static SPARE: RefCell<Vec<Buffers>> = const { RefCell::new(Vec::new()) };
}

/// The table for one block of lanes.
pub(crate) struct TableBlock {
    lanes: ScaledLanes,
    buffers: Buffers,
    cell_count: usize,
    weights: [i16; LANES],
    /// What one step of a weight times one step of a score is worth.
    unit: f32,
    /// The top score in each lane that has no weight, so that nothing exceeds it there.
    idle: TableRow,
    /// Each lane's weight over the mean weight. Heavy lanes decide more of a score, so they get more of the effort.
    emphasis: Scores,
    /// In each lane, the score of the last cell that it opened.
    last_cell: TableRow,
    margins: TableRow,
}

impl TableBlock {
    /// Scores the cells against up to [`LANES`] query vectors, which are in the router's space.
    pub(crate) fn new(router: &Router, vectors: &[f32], weights: &[f32]) -> Self {
        let (lanes, cell_count) = (router.lanes(vectors), router.codebook.cells().len());
        let mut buffers = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        router.tabulate_cells(&lanes, rows_in(&mut buffers.rows, 0..cell_count));
        buffers.close_cells(&router.cell_of);

        let worth: Scores =
            std::array::from_fn(|lane| weights.get(lane).map_or(0.0, |weight| weight / lanes.gain[lane]));
        let unit = worth.into_iter().fold(f32::MIN_POSITIVE, f32::max) / WEIGHT_STEPS;
        let weights = worth.map(|worth| (worth / unit + 0.5) as i16);
        let used = weights.iter().filter(|weight| **weight > 0).count();
        let mean = weights.iter().map(|weight| f32::from(*weight)).sum::<f32>() / used as f32;
        let emphasis = weights.map(|weight| f32::from(weight) / mean);
        let idle = weights.map(|weight| if weight > 0 { 0 } else { u8::MAX });
        Self { lanes, buffers, cell_count, weights, unit, idle, emphasis, last_cell: [0; LANES], margins: [0; LANES] }
    }

    pub(crate) fn closeness(&self) -> Scores {
        self.lanes.closeness(&self.buffers.rows[..self.cell_count])
    }

    /// A bit for each lane that has weight.
    fn used_lanes(&self) -> u16 {
        !lanes_at_least(&self.idle, &[1; LANES])
    }

    /// Gives rows to the centroids in each lane's best cells, about `count` for a lane, that have none yet.
    pub(crate) fn open_cells(&mut self, router: &Router, count: f32, pick_margin: f32) {
        let Buffers { slots, rows, centroids, .. } = &mut self.buffers;
        let cells = &rows[..self.cell_count];
        self.margins =
            std::array::from_fn(|lane| (1.0 + pick_margin * self.lanes.noise[lane] * self.emphasis[lane]) as u8);
        self.last_cell = about_nth_largest(cells, self.emphasis.map(|emphasis| count * emphasis.sqrt()));

        let ids_in = |cell: &usize| router.codebook.ids_in(*cell);
        let mut opening: Vec<usize> = reaching(cells, self.last_cell, self.idle).collect();
        opening.retain(|cell| ids_in(cell).next().is_some_and(|first| usize::from(slots[first]) == *cell));
        let already_open = centroids.len();
        let room = TABLE_ROWS.saturating_sub(cells.len());
        if already_open + opening.iter().map(|cell| ids_in(cell).len()).sum::<usize>() > room {
            // The table cannot hold them all, so those nearest to a lane's best come first.
            let best = cells.iter().fold(u8x16::ZERO, |best, row| best.max((*row).into()));
            let shortfalls = |cell: &usize| best.saturating_sub(cells[*cell].into()).max(self.idle.into()).to_array();
            opening.sort_by_cached_key(|cell| shortfalls(cell).into_iter().min());
        }
        for ids in opening.iter().map(ids_in) {
            if centroids.len() + ids.len() <= room {
                let first_row = cells.len() + centroids.len();
                centroids.extend(ids.start as u32..ids.end as u32);
                slots[ids].iter_mut().zip(first_row..).for_each(|(slot, row)| *slot = row as u16);
            }
        }

        let all = router.centroids();
        let ids = &centroids[already_open..];
        let first = self.cell_count + already_open;
        let row = all.rows(0..all.len(), router.space.is_l2);
        ids.iter().take(AHEAD).for_each(|id| all.prefetch(*id as usize));
        self.lanes.tabulate(
            #[inline(always)]
            move |at| {
                ids.get(at + AHEAD).into_iter().for_each(|coming| all.prefetch(*coming as usize));
                row(ids[at] as usize)
            },
            rows_in(rows, first..first + ids.len()),
        );
    }

    #[inline(always)]
    fn table(&self) -> Table<'_> {
        Table::new(&self.buffers.slots, &self.buffers.rows)
    }

    #[inline(always)]
    fn maximum(&self, ids: CentroidIds) -> TableRow {
        match ids {
            CentroidIds::Narrow(ids) => self.table().maximum(ids),
            CentroidIds::Wide(ids) => self.table().maximum(ids),
        }
    }

    /// The best score in any lane, with that lane's offset added: of each cell, and of each centroid that has a row.
    pub(crate) fn best_in_rows(&self, offsets: &[f32]) -> (Vec<f32>, Vec<(u32, f32)>) {
        let Buffers { rows, centroids, .. } = &self.buffers;
        let mut cells = self.lanes.best_scores(&rows[..self.cell_count + centroids.len()], offsets);
        let opened = centroids.iter().copied().zip(cells.split_off(self.cell_count)).collect();
        (cells, opened)
    }

    /// What an estimate leaves out of the score through centroids.
    pub(crate) fn base(&self) -> f32 {
        let lanes = self.lanes.unrelated.iter().zip(self.weights);
        -lanes.map(|(unrelated, weight)| unrelated * f32::from(weight)).sum::<f32>() * self.unit
    }

    /// The same for a sum of leads.
    pub(crate) fn base_of_leads(&self) -> f32 {
        self.base() + Table::weigh(self.floor(), &self.weights) as f32 * self.unit
    }

    /// In each lane, the score of a document that is on none of its lists.
    fn floor(&self) -> TableRow {
        self.last_cell.map(|last| last.saturating_sub(BELOW_LAST_CELL))
    }

    /// A document's score by its centroids, up to a constant.
    #[inline(always)]
    pub(crate) fn estimate(&self, ids: CentroidIds) -> f32 {
        Table::weigh(self.maximum(ids), &self.weights) as f32 * self.unit
    }

    /// Appends the positions of the vectors that come within the margin of the document's best in some lane.
    pub(crate) fn pick(&self, ids: CentroidIds, picked: &mut Vec<u32>) {
        let floor = |best| u8x16::from(best).saturating_sub(self.margins.into()).max(self.idle.into()).to_array();
        match ids {
            CentroidIds::Narrow(ids) => active().near_maximum(self.table(), ids, floor, picked),
            CentroidIds::Wide(ids) => active().near_maximum(self.table(), ids, floor, picked),
        }
    }

    /// Appends the centroids that lead their lane by most: lane by lane, and in each the greatest lead first.
    pub(crate) fn probes(&self, first_lane: usize, count: f32, probes: &mut Vec<Probe>) {
        let Buffers { rows, centroids, .. } = &self.buffers;
        let rows = &rows[self.cell_count..][..centroids.len()];
        let used = self.used_lanes();
        let floor = self.floor();
        let last = about_nth_largest(rows, self.emphasis.map(|emphasis| count * emphasis));
        let last = std::array::from_fn(|lane| last[lane].max(floor[lane] + 1));
        let mut leaders = Vec::with_capacity((2 * LANES * count as usize).min(rows.len()));
        for at in reaching(rows, last, self.idle) {
            let lanes = ones((lanes_at_least(&rows[at], &last) & used).into());
            leaders.extend(lanes.map(|lane| Leader::new(lane as u8, rows[at][lane as usize], at as u16)));
        }
        leaders.sort_unstable();
        probes.extend(leaders.into_iter().map(|leader| {
            let lane = leader.lane();
            let steps = leader.score().saturating_sub(floor[lane]);
            Probe {
                lane: (first_lane + lane) as u32,
                centroid: centroids[leader.row()],
                lead: f32::from(steps) * f32::from(self.weights[lane]) * self.unit,
            }
        }));
    }
}

impl Drop for TableBlock {
    fn drop(&mut self) {
        // A thread that is ending has no use for them.
        let _ = SPARE.try_with(|spare| {
            if spare.borrow().len() < MAX_SPARE {
                spare.borrow_mut().push(std::mem::take(&mut self.buffers));
            }
        });
    }
}

/// Grows `rows` to hold `range`. Their count stays a power of two, as [`Table`] needs.
fn rows_in(rows: &mut Vec<TableRow>, range: Range<usize>) -> &mut [TableRow] {
    rows.resize(rows.len().max(range.end.next_power_of_two()), [0; LANES]);
    &mut rows[range]
}

/// The places of the rows that reach `least` in some lane that is not `idle`.
fn reaching(rows: &[TableRow], least: TableRow, idle: TableRow) -> impl Iterator<Item = usize> + use<> {
    let mut places = Vec::with_capacity(LANES * LANES);
    if least.iter().zip(idle).any(|(least, idle)| *least == 0 && idle == 0) {
        places.extend(0..rows.len() as u32);
    } else {
        let floor = u8x16::from(least).saturating_sub(u8x16::splat(1)).max(idle.into());
        active().exceeding(rows, floor.as_array(), &mut places);
    }
    places.into_iter().map(|place| place as usize)
}

/// [`nth_largest`], or a little less. Rows are first folded onto so many that few of the best will meet.
fn about_nth_largest(rows: &[TableRow], ranks: Scores) -> TableRow {
    let ranks = ranks.map(|rank| rank.ceil() as u32);
    let kept = (4 * ranks.into_iter().fold(16, u32::max) as usize).min(rows.len());
    let mut folded = rows[..kept].to_vec();
    for more in rows[kept..].chunks(kept.max(1)) {
        folded.iter_mut().zip(more).for_each(|(best, row)| *best = u8x16::from(*best).max((*row).into()).to_array());
    }
    nth_largest(&folded, &ranks)
}
