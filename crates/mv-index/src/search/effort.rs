//! How one number, `ef`, sets the size of every stage.
//!
//! The proportions give the least time at recall 0.95 on ColBERT vectors, around `ef = 60`. Other data needs another
//! `ef`, which calibration finds.

use super::cutoff::Extent;

const USUAL_EF: f32 = 60.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// Cells per query vector whose centroids get a row of their own.
    pub(crate) cells: f32,
    /// Lists of the navigation table that are read, per query vector.
    pub(crate) probes: f32,
    /// Documents that enter through the navigation table.
    pub(crate) entries: usize,
    /// How many of the best documents have their links followed.
    pub(crate) reach: usize,
    /// Documents rescored on the vectors that the table picks.
    pub(crate) refined: Extent,
    /// How many steps of the table below a lane's best a vector may be, and still be picked.
    pub(crate) margin: f32,
    /// Documents rescored in full.
    pub(crate) finalists: Extent,
    /// The share of the query's energy that merging may lose.
    pub(crate) merge_budget: f32,
}

impl Effort {
    /// `selectivity` is the share of documents that may be returned. The best of a few match less closely than the
    /// best of all, so the table must be finer and more lists must be read.
    pub(crate) fn new(ef: usize, k: usize, selectivity: f32) -> Self {
        let ef = ef.max(k) as f32;
        let depth = ef / USUAL_EF;
        let breadth = depth.powf(0.6) / selectivity.powf(crate::knob("SEL", 0.3));
        let extent = |least: f32, most: f32, deviations: f32| Extent {
            least: k + (least * ef) as usize,
            most: k + (most * ef) as usize,
            deviations: deviations + 0.4 * depth.ln(),
        };
        Self {
            cells: 8.0 * breadth,
            probes: 17.0 * breadth,
            entries: (5.5 * ef) as usize + 32,
            reach: (0.2 * ef).ceil() as usize,
            refined: extent(0.6, 2.5, 2.6),
            margin: (5.0 * depth.sqrt()).min(48.0),
            // A missed best vector is a rare but large error, so this stage stops later than a Gaussian would need.
            finalists: extent(0.05, 0.4, 4.3),
            merge_budget: 0.1 / depth.max(1.0).sqrt(),
        }
    }

    /// How many of a walk's results to rescore, where each document is one vector.
    pub(crate) fn point_finalists(ef: usize, k: usize) -> Extent {
        Extent { least: k + ef / 16, most: usize::MAX, deviations: 2.0 + 0.4 * (ef as f32 / USUAL_EF).ln() }
    }
}
