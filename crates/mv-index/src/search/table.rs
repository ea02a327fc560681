//! The table of byte scores, with one lane per query vector.
//!
//! Only the centroids in some lane's best cells get a row of their own. All others share their cell's row.

use mv_kernels::{ByteLanes, LANES, Scores, Table, TableRow, active, lanes_at_least, nth_largest};
use mv_quant::Centroids;

use super::effort::{Effort, tuned};
use crate::model::{CentroidIds, Router};
use crate::snapshot::ones;

/// Lane weights are whole numbers up to this.
const WEIGHT_STEPS: f32 = 4096.0;
/// Rows scored before they are rounded to bytes.
const TILE: usize = 256;
/// Rows between asking for one and using it.
const AHEAD: usize = 24;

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
    /// The centroid of each row after the cells'.
    centroids: Vec<u32>,
    weights: [i16; LANES],
    /// What one step of a weight times one step of a score is worth.
    unit: f32,
}

impl TableBlock {
    /// `vectors` holds up to [`LANES`] query vectors, in the router's space.
    pub(crate) fn fill(router: &Router, vectors: &[f32], weights: &[f32], is_l2: bool, effort: &Effort) -> Self {
        let (codebook, dim) = (&router.codebook, router.space.dim());
        let lanes = ByteLanes::new(vectors, dim, Centroids::BITS);
        let row_of =
            |centroids, id| if is_l2 { Centroids::nearness_row(centroids, id) } else { Centroids::row(centroids, id) };
        let cell_count = codebook.cells().len();
        let mut scores = vec![[0.0; LANES]; cell_count.max(TILE)];
        active().score_levels(&lanes, Centroids::BITS, cell_count, |cell| row_of(codebook.cells(), cell), &mut scores);

        let ceilings = vectors.chunks_exact(dim).map(|vector| active().dot(vector, vector));
        let ceilings = ceilings.map(|square| if is_l2 { square / 2.0 } else { square.sqrt() * router.reach });
        let (low, gain) = scale_to(&scores[..cell_count], ceilings);
        let mut rows: Vec<TableRow> =
            scores[..cell_count].iter().map(|scores| Table::row_of(scores, &low, &gain)).collect();

        let used = (u32::MAX >> (32 - weights.len())) as u16;
        let floor = nth_largest(&rows, &[effort.cells as u32; LANES]);
        let mut centroids: Vec<u32> = Vec::new();
        for (cell, row) in rows.iter().enumerate() {
            let ids = codebook.ids_in(cell);
            if lanes_at_least(row, &floor) & used != 0 && cell_count + centroids.len() + ids.len() <= 1 << 16 {
                centroids.extend(ids.start as u32..ids.end as u32);
            }
        }
        let mut slots = router.cell_of.clone();
        centroids.iter().zip(cell_count..).for_each(|(id, row)| slots[*id as usize] = row as u16);
        rows.reserve(centroids.len());
        for first in (0..centroids.len()).step_by(TILE) {
            let ids = &centroids[first..centroids.len().min(first + TILE)];
            let row = |at: usize| {
                // Cells lie apart in memory, so ask for each row a little before its turn.
                centroids
                    .get(first + at + AHEAD)
                    .iter()
                    .for_each(|id| mv_kernels::prefetch(codebook.centroids().row(**id as usize).levels));
                row_of(codebook.centroids(), ids[at] as usize)
            };
            active().score_levels(&lanes, Centroids::BITS, ids.len(), row, &mut scores);
            rows.extend(scores[..ids.len()].iter().map(|scores| Table::row_of(scores, &low, &gain)));
        }

        let worth: Scores = std::array::from_fn(|lane| weights.get(lane).map_or(0.0, |weight| weight / gain[lane]));
        let unit = worth.into_iter().fold(f32::MIN_POSITIVE, f32::max) / WEIGHT_STEPS;
        Self { slots, rows, centroids, weights: worth.map(|worth| (worth / unit + 0.5) as i16), unit }
    }

    #[inline(always)]
    fn table(&self) -> Table<'_> {
        Table { slots: &self.slots, rows: &self.rows }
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

    fn weighted_lanes(&self) -> u16 {
        self.weights.iter().rev().fold(0, |lanes, weight| lanes << 1 | u16::from(*weight > 0))
    }

    /// Appends the positions of the vectors that come within `margin` of the document's best in some lane.
    pub(crate) fn pick(&self, ids: CentroidIds, margin: u8, picked: &mut Vec<u32>) {
        let (floor, lanes, table) =
            (self.maximum(ids).map(|best| best.saturating_sub(margin)), self.weighted_lanes(), self.table());
        match ids {
            CentroidIds::Narrow(ids) => table.reaching(ids, &floor, lanes, picked),
            CentroidIds::Wide(ids) => table.reaching(ids, &floor, lanes, picked),
        }
    }

    /// Appends the centroids that lead their lane by most, heavy lanes getting more of them.
    pub(crate) fn probes(&self, first_lane: usize, effort: &Effort, probes: &mut Vec<Probe>) {
        let (rows, lanes) = (&self.rows[self.rows.len() - self.centroids.len()..], self.weighted_lanes());
        // Measured from well below the last list read, a lead is about what a document gains over one on no list.
        let floor = nth_largest(rows, &[(tuned(9) * effort.probes).ceil() as u32; LANES]);
        let above = floor.map(|floor| floor.saturating_add(1));
        let mut leads: Vec<u64> = Vec::new();
        for (at, row) in rows.iter().enumerate() {
            for lane in ones(u64::from(lanes_at_least(row, &above) & lanes)) {
                let lead = u64::from(row[lane as usize] - floor[lane as usize]) * self.weights[lane as usize] as u64;
                leads.push(!(lead << 24 | u64::from(lane) << 16 | at as u64));
            }
        }
        let count = (effort.probes * lanes.count_ones() as f32) as usize;
        if count < leads.len() {
            leads.select_nth_unstable(count);
            leads.truncate(count);
        }
        // Lane by lane, and in each the greatest lead first.
        leads.iter_mut().for_each(|key| *key = (!*key & 0xf_0000) << 44 | *key & u64::MAX >> 4);
        leads.sort_unstable();
        probes.extend(leads.into_iter().map(|key| Probe {
            lane: first_lane as u32 + (key >> 60) as u32,
            centroid: self.centroids[usize::from(!key as u16)],
            lead: (!key >> 24) as u32 as f32 * self.unit,
        }));
    }
}

/// The score of byte zero and the steps per unit of score, in each lane. They follow the scores that cells really
/// get, since some models score every pair alike.
fn scale_to(cells: &[Scores], mut ceilings: impl Iterator<Item = f32>) -> (Scores, Scores) {
    let (mut best, mut sum) = ([f32::MIN; LANES], [0.0; LANES]);
    for scores in cells {
        for lane in 0..LANES {
            best[lane] = if scores[lane] > best[lane] { scores[lane] } else { best[lane] };
            sum[lane] += scores[lane];
        }
    }
    let (mut low, mut gain) = ([0.0; LANES], [0.0; LANES]);
    for lane in 0..LANES {
        let mean = sum[lane] / cells.len() as f32;
        let span = best[lane] - mean;
        let high = ceilings.next().unwrap_or(0.0).min(best[lane] + 1.25 * span).max(best[lane]);
        low[lane] = mean - span / 4.0;
        gain[lane] = 255.0 / (high - low[lane]).max(1e-20);
    }
    (low, gain)
}
