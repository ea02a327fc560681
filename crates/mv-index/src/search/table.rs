//! The table of byte scores, with one lane per query vector.
//!
//! Only the centroids in some lane's best cells get a row of their own. All others share their cell's row.

use std::cell::RefCell;
use std::ops::Range;

use mv_kernels::{LANES, Scores, Table, TableRow, lanes_at_least, nth_largest, ones};
use wide::u8x16;

use super::effort::Effort;
use crate::constants::sizes::TABLE_ROWS;
use crate::model::{CentroidIds, Router, ScaledLanes};

/// Lane weights are whole numbers up to this.
const WEIGHT_STEPS: f32 = 4096.0;
/// A document on no list scores about this many steps below the last cell that a lane opened.
const BELOW_LAST_CELL: u8 = 8;
/// Centroids between asking for one and scoring it.
const AHEAD: usize = 10;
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

#[derive(Default)]
struct Buffers {
    slots: Vec<u16>,
    /// The cells' rows, then the centroids', then what earlier tables left.
    rows: Vec<TableRow>,
    /// The centroid of each row after the cells'.
    centroids: Vec<u32>,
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
        let (lanes, cell_count) = (ScaledLanes::new(router, vectors), router.codebook.cells().len());
        let mut buffers = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        lanes.tabulate_cells(router, rows_in(&mut buffers.rows, 0..cell_count));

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

    /// Gives rows to the centroids in each lane's best cells, which completes the table.
    pub(crate) fn open_cells(&mut self, router: &Router, effort: &Effort) {
        let (used, first) = (self.used_lanes(), self.cell_count);
        let Buffers { slots, rows, centroids } = &mut self.buffers;
        self.margins = self.emphasis.map(|emphasis| (1.0 + effort.margin * emphasis) as u8);
        self.last_cell =
            about_nth_largest(&rows[..first], self.emphasis.map(|emphasis| effort.cells * emphasis.sqrt()));

        slots.resize(router.cell_of.len().next_power_of_two(), 0);
        slots[..router.cell_of.len()].copy_from_slice(&router.cell_of);
        centroids.clear();
        for cell in (0..first).filter(|cell| lanes_at_least(&rows[*cell], &self.last_cell) & used != 0) {
            let (ids, next) = (router.codebook.ids_in(cell), first + centroids.len());
            if next + ids.len() > TABLE_ROWS {
                break;
            }
            centroids.extend(ids.start as u32..ids.end as u32);
            slots[ids].iter_mut().zip(next..).for_each(|(slot, row)| *slot = row as u16);
        }

        let (all, ids) = (router.codebook.centroids(), &centroids[..]);
        let row = all.rows(0..all.len(), router.space.is_l2);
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

    /// A document's score by its centroids, up to a constant.
    #[inline(always)]
    pub(crate) fn estimate(&self, ids: CentroidIds) -> f32 {
        Table::weigh(self.maximum(ids), &self.weights) as f32 * self.unit
    }

    /// Appends the positions of the vectors that come within the margin of the document's best in some lane.
    pub(crate) fn pick(&self, ids: CentroidIds, picked: &mut Vec<u32>) {
        let floor = u8x16::from(self.maximum(ids)).saturating_sub(self.margins.into()).max(self.idle.into());
        match ids {
            CentroidIds::Narrow(ids) => self.table().exceeding(ids, floor.as_array(), picked),
            CentroidIds::Wide(ids) => self.table().exceeding(ids, floor.as_array(), picked),
        }
    }

    /// Appends the centroids that lead their lane by most: lane by lane, and in each the greatest lead first.
    pub(crate) fn probes(&self, first_lane: usize, effort: &Effort, probes: &mut Vec<Probe>) {
        let Buffers { rows, centroids, .. } = &self.buffers;
        let (rows, used) = (&rows[self.cell_count..][..centroids.len()], self.used_lanes());
        let floor = self.last_cell.map(|last| last.saturating_sub(BELOW_LAST_CELL));
        let last = about_nth_largest(rows, self.emphasis.map(|emphasis| effort.probes * emphasis));
        let last = std::array::from_fn(|lane| last[lane].max(floor[lane] + 1));
        let mut keys: Vec<u32> = Vec::with_capacity(2 * LANES * effort.probes.min(1e3) as usize);
        for (row, at) in rows.iter().zip(0..) {
            let lanes = lanes_at_least(row, &last) & used;
            if lanes != 0 {
                keys.extend(ones(lanes.into()).map(|lane| lane << 24 | u32::from(!row[lane as usize]) << 16 | at));
            }
        }
        keys.sort_unstable();
        probes.extend(keys.into_iter().map(|key| {
            let [lane, score, ..] = key.to_be_bytes();
            let steps = (!score).saturating_sub(floor[usize::from(lane)]);
            Probe {
                lane: first_lane as u32 + u32::from(lane),
                centroid: centroids[usize::from(key as u16)],
                lead: f32::from(steps) * f32::from(self.weights[usize::from(lane)]) * self.unit,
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
