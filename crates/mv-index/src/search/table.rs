//! The table of byte scores, with one lane per query vector.
//!
//! Only the centroids in some lane's best cells get a row of their own. All others share their cell's row.

use std::ops::Range;

use mv_kernels::{ByteLanes, LANES, Scores, Table, TableRow, active, lanes_at_least, nth_largest, ones};
use mv_quant::Centroids;
use wide::u8x16;

use super::effort::Effort;
use crate::model::{CentroidIds, Router};

/// Lane weights are whole numbers up to this.
const WEIGHT_STEPS: f32 = 4096.0;
/// Leads are measured from this many steps below the last cell that a lane opened.
const BELOW_LAST_CELL: u8 = 8;

/// A list of the navigation table to read, and what being on it adds to a document.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pub(crate) lane: u32,
    pub(crate) centroid: u32,
    /// How far the centroid scores above those that are not worth reading.
    pub(crate) lead: f32,
}

/// The table for one block of lanes.
pub(crate) struct TableBlock {
    slots: Vec<u16>,
    /// The cells' rows, then the centroids'.
    rows: Vec<TableRow>,
    cell_count: usize,
    /// In each lane, the score of the last cell that it opened.
    cell_floor: TableRow,
    /// The centroid of each row after the cells'.
    centroids: Vec<u32>,
    weights: [i16; LANES],
    /// What one step of a weight times one step of a score is worth.
    unit: f32,
    /// A bit for each lane that has weight.
    lanes: u16,
    /// Each lane's weight over the mean weight. Heavy lanes decide more of a score, so they get more of the effort.
    emphasis: Scores,
    margins: TableRow,
}

impl TableBlock {
    /// `vectors` holds up to [`LANES`] query vectors, in the router's space.
    pub(crate) fn fill(router: &Router, vectors: &[f32], weights: &[f32], is_l2: bool, effort: &Effort) -> Self {
        let (codebook, dim) = (&router.codebook, router.space.dim());
        let lanes = ByteLanes::new(vectors, dim, Centroids::BITS);
        // In the router's space, vectors are centred and of length one on average, whatever the model.
        let (mut low, mut gain) = ([0.0; LANES], [0.0; LANES]);
        for (lane, vector) in vectors.chunks_exact(dim).enumerate() {
            let length = active().dot(vector, vector).sqrt();
            let nearest = length.min(router.reach);
            let (usual, high) =
                if is_l2 { (-0.5, (length - nearest / 2.0) * nearest) } else { (0.0, length * router.reach) };
            low[lane] = usual - length * router.reach.min(2.0) / 4.0;
            gain[lane] = 255.0 / (high - low[lane]).max(1e-20);
        }
        let (cells, all) = (codebook.cells(), codebook.centroids());
        let cell_count = cells.len();
        let mut rows = Vec::with_capacity(4 * cell_count);
        rows.resize(cell_count, [0; LANES]);
        active().tabulate_levels(&lanes, Centroids::BITS, cells.rows(0..cell_count, is_l2), [&low, &gain], &mut rows);

        let worth: Scores = std::array::from_fn(|lane| weights.get(lane).map_or(0.0, |weight| weight / gain[lane]));
        let unit = worth.into_iter().fold(f32::MIN_POSITIVE, f32::max) / WEIGHT_STEPS;
        let weights = worth.map(|worth| (worth / unit + 0.5) as i16);
        let weighted = weights.iter().rev().fold(0u16, |lanes, weight| lanes << 1 | u16::from(*weight > 0));
        let mean = weights.iter().map(|weight| f32::from(*weight)).sum::<f32>() / weighted.count_ones() as f32;
        let emphasis = weights.map(|weight| f32::from(weight) / mean);
        let floor = nth_largest(&rows, &emphasis.map(|emphasis| (effort.cells * emphasis.sqrt()).ceil() as u32));
        let probed = (0..cell_count).filter(|cell| lanes_at_least(&rows[*cell], &floor) & weighted != 0);
        let mut end = cell_count;
        // Slots are 16 bits wide.
        let fits = |ids: &Range<usize>| {
            end += ids.len();
            end <= 1 << 16
        };
        let probed: Vec<Range<usize>> = probed.map(|cell| codebook.ids_in(cell)).take_while(fits).collect();
        rows.resize(end.min(1 << 16).next_power_of_two(), [0; LANES]);
        let (mut slots, mut centroids) = (Vec::with_capacity(all.len().next_power_of_two()), Vec::with_capacity(end));
        slots.extend_from_slice(&router.cell_of);
        slots.resize(slots.len().next_power_of_two(), 0);
        for (at, ids) in probed.iter().enumerate() {
            probed.get(at + 1).into_iter().for_each(|next| all.prefetch(next.clone()));
            let first = cell_count + centroids.len();
            slots[ids.clone()].iter_mut().zip(first..).for_each(|(slot, row)| *slot = row as u16);
            centroids.extend(ids.start as u32..ids.end as u32);
            let out = &mut rows[first..first + ids.len()];
            active().tabulate_levels(&lanes, Centroids::BITS, all.rows(ids.clone(), is_l2), [&low, &gain], out);
        }
        let margins = emphasis.map(|emphasis| (effort.margin * emphasis) as u8);
        Self {
            cell_floor: floor,
            slots,
            rows,
            cell_count,
            centroids,
            weights,
            unit,
            lanes: weighted,
            emphasis,
            margins,
        }
    }

    #[inline(always)]
    fn table(&self) -> Table<'_> {
        Table::new(&self.slots, &self.rows)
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
        let (floor, lanes, table) =
            (u8x16::from(self.maximum(ids)).saturating_sub(self.margins.into()).to_array(), self.lanes, self.table());
        match ids {
            CentroidIds::Narrow(ids) => table.reaching(ids, &floor, lanes, picked),
            CentroidIds::Wide(ids) => table.reaching(ids, &floor, lanes, picked),
        }
    }

    /// Appends the centroids that lead their lane by most, heavy lanes getting more of them.
    pub(crate) fn probes(&self, first_lane: usize, effort: &Effort, probes: &mut Vec<Probe>) {
        let (rows, lanes) = (&self.rows[self.cell_count..][..self.centroids.len()], self.lanes);
        // Measured from well below the last list read, a lead is about what a document gains over one on no list.
        // Measured from about what a document on no list scores, a lead is what being on the list gains it.
        let floor = self.cell_floor.map(|floor| floor.saturating_sub(BELOW_LAST_CELL));
        let last = nth_largest(rows, &self.emphasis.map(|emphasis| (effort.probes * emphasis).ceil() as u32));
        let last = std::array::from_fn(|lane| last[lane].max(floor[lane] + 1));
        // Lane by lane, and in each the greatest lead first.
        let mut keys: Vec<u32> = Vec::new();
        for (row, at) in rows.iter().zip(0..) {
            for lane in ones(u64::from(lanes_at_least(row, &last) & lanes)) {
                keys.push(lane << 24 | u32::from(!row[lane as usize]) << 16 | at);
            }
        }
        keys.sort_unstable();
        probes.extend(keys.into_iter().map(|key| {
            let [lane, score, ..] = key.to_be_bytes();
            let lead = f32::from((!score).saturating_sub(floor[usize::from(lane)]))
                * f32::from(self.weights[usize::from(lane)]);
            Probe {
                lane: first_lane as u32 + u32::from(lane),
                centroid: self.centroids[usize::from(key as u16)],
                lead: lead * self.unit,
            }
        }));
    }
}
