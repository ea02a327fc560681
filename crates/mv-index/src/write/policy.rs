//! When to train, merge and calibrate. Each is paid for by changes in proportion to its cost.

use crate::constants::sizes::{SEGMENT_DOCUMENTS, SEGMENT_VECTORS};
use crate::snapshot::Part;
use crate::storage::manifest::Upkeep;

/// Segments from this many documents up have a navigation table. In smaller ones, every document is estimated.
pub(crate) const NAVIGATION_FROM: usize = 128;
/// Segments from this many documents up have a graph.
pub(crate) const GRAPH_FROM: usize = 1024;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub(crate) documents: usize,
    pub(crate) vectors: usize,
}

impl Size {
    pub(crate) fn of(part: &Part) -> Self {
        Self { documents: part.documents, vectors: part.vectors }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self { documents: self.documents + other.documents, vectors: self.vectors + other.vectors }
    }

    pub(crate) fn fits_a_segment(self) -> bool {
        self.documents <= SEGMENT_DOCUMENTS && self.vectors <= SEGMENT_VECTORS
    }

    /// Whether an index stays raw and is scanned: that is quick enough, or there is too little to choose codes on.
    pub(crate) fn stays_raw(self) -> bool {
        self.documents < 64 || self.documents < 2048 && self.vectors < 16_384
    }
}

/// Whether the corpus has outgrown its centroids or drifted from them. A compaction is quicker to think so.
pub(crate) fn needs_training(upkeep: &Upkeep, vectors: usize, compacting: bool) -> bool {
    let (growth, drift) = (vectors as f64 / upkeep.vectors_at_training as f64, upkeep.misfit_vectors / vectors as f64);
    if compacting {
        !(0.67..1.5).contains(&growth) || drift > 0.01
    } else {
        !(0.1..2.5).contains(&growth) || drift > 0.04
    }
}

pub(crate) fn needs_calibration(upkeep: &Upkeep, vectors: usize) -> bool {
    upkeep.vectors_since_calibration > vectors / 4
}

/// Which parts to rewrite along with `added`: those that are a quarter deleted, and those no more than twice as large
/// as all smaller ones together. So sizes rise threefold, and a search meets few segments.
pub(crate) fn parts_to_merge(parts: &[Part], added: Size) -> Vec<bool> {
    let mut chosen: Vec<bool> = parts.iter().map(|part| 4 * part.documents < 3 * part.segment.len()).collect();
    let mut rising: Vec<usize> = (0..parts.len()).collect();
    rising.sort_by_key(|at| parts[*at].vectors);
    let (mut smaller, mut through) = (added, 0);
    for (rank, at) in rising.iter().enumerate() {
        let merged = smaller.plus(Size::of(&parts[*at]));
        if parts[*at].vectors <= 2 * smaller.vectors && merged.fits_a_segment() {
            through = rank + 1;
        }
        smaller = merged;
    }
    rising[..through].iter().for_each(|at| chosen[*at] = true);
    chosen
}
