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
        let breadth = depth.powf(0.6) / selectivity.powf(0.17);
        let entries = (5.0 * ef) as usize + 64;
        Self {
            cells: 8.0 * breadth,
            probes: 17.0 * breadth,
            entries,
            reach: (0.2 * ef).ceil() as usize,
            refined: Extent {
                least: k + (ef / 4.0) as usize,
                most: k + entries / 2,
                deviations: 3.0 + 0.7 * depth.ln(),
            },
            margin: (5.0 * depth.powf(0.4)).min(48.0),
            // A missed best vector is a rare but large error, so this stage stops later than a Gaussian would need.
            finalists: Extent {
                least: k + (0.4 * ef.sqrt()) as usize,
                most: 2 * k + (ef / 2.0) as usize,
                deviations: 4.3 + 1.1 * depth.ln(),
            },
            merge_budget: 0.1 / depth.max(1.0).powf(0.25),
        }
    }

    /// How many of a walk's results to rescore, where each document is one vector.
    pub(crate) fn point_finalists(ef: usize, k: usize) -> Extent {
        Extent { least: k + ef / 16, most: usize::MAX, deviations: 2.0 + 0.4 * (ef as f32 / USUAL_EF).ln() }
    }
}
