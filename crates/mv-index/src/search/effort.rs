//! How one number, `ef`, sets the size of every stage.
//!
//! The proportions give the least time at recall 0.95 on ColBERT vectors, around `ef = 60`. Other data needs another
//! `ef`, which calibration finds.

use super::cutoff::Extent;

const USUAL_EF: f32 = 60.0;
/// How many equal lanes weigh as evenly as the merged vectors of a usual query.
const USUAL_LANES: std::ops::Range<f32> = 9.0..24.0;
/// The closeness below which a query grows likely to be about something else than the documents.
const OFF_TOPIC: f32 = 0.95;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// Cells per query vector whose centroids get a row of their own.
    pub(crate) cells: f32,
    /// Lists of the navigation table that are read, per query vector.
    pub(crate) probes: f32,
    /// Documents that enter through the navigation table.
    pub(crate) entries: usize,
    /// Those of them that are estimated.
    pub(crate) shortlist: usize,
    /// How many of the best documents have their links followed. Lists grow with the corpus and links do not, so a
    /// larger one walks more.
    pub(crate) reach: usize,
    /// Documents rescored on the vectors that the table picks.
    pub(crate) refined: Extent,
    /// How many steps of the table below a lane's best a vector may be, and still be picked.
    pub(crate) margin: f32,
    /// Documents rescored in full.
    pub(crate) finalists: Extent,
}

/// How many times the usual effort a query needs for the usual recall.
///
/// Centroids say less about a query that lies far from all of them, and far less about one on another topic. A query of
/// few vectors has fewer errors to average out, and one of very many spreads its leads thin. Routing sees only each
/// vector's best match, whatever `gamma` is. The powers are fitted to the misses of ColBERT queries.
pub(crate) fn hardness(closeness: f32, weights: &[f32], gamma: usize) -> f32 {
    let (total, closeness): (f32, _) = (weights.iter().sum(), closeness.max(0.1));
    let lanes = weights.iter().map(|weight| (weight / total).powi(2)).sum::<f32>().recip();
    let distance = closeness.powf(-1.2) * (OFF_TOPIC / closeness).max(1.0).powi(4);
    let length = (USUAL_LANES.start / lanes).max(1.0).powf(1.15) * (lanes / USUAL_LANES.end).max(1.0).sqrt();
    let hardness = distance * length * (gamma as f32 / 2.0).max(1.0).sqrt();
    if hardness.is_nan() { 1.0 } else { hardness.clamp(0.5, 12.0) }
}

impl Effort {
    /// `share` is that of the documents that may be returned. The best of a few match less closely than the best of
    /// all, so the table must be finer and more lists must be read.
    pub(crate) fn new(ef: usize, k: usize, documents: usize, share: f32) -> Self {
        let ef = ef.max(k) as f32;
        let depth = ef / USUAL_EF;
        let breadth = depth.powf(0.6) / share.powf(0.17);
        let shortlist = (2.3 * ef) as usize + 32;
        Self {
            cells: 6.5 * breadth,
            probes: 19.0 * breadth,
            entries: shortlist + (6.0 * ef) as usize + 32,
            shortlist,
            reach: (ef * (documents as f32 / 2e6).min(0.15)).ceil() as usize,
            refined: Extent {
                least: k + (ef / 4.0) as usize,
                most: k + (2.5 * ef) as usize + 32,
                deviations: 3.0 + 0.7 * depth.ln(),
            },
            margin: (5.0 * depth.powf(0.4)).min(48.0),
            // A missed best vector is a rare but large error, so this stage stops later than a Gaussian would need.
            finalists: Extent {
                least: k + (0.4 * ef.sqrt()) as usize,
                most: 2 * k + (ef / 2.0) as usize,
                deviations: 4.3 + 1.1 * depth.ln(),
            },
        }
    }

    /// The share of the query's energy that merging may lose.
    pub(crate) fn merge_budget(ef: usize) -> f32 {
        0.1 / (ef as f32 / USUAL_EF).max(1.0).powf(0.25)
    }

    /// How many of a walk's results to rescore, where each document is one vector.
    pub(crate) fn point_finalists(ef: usize, k: usize) -> Extent {
        Extent { least: k + ef / 16, most: usize::MAX, deviations: 2.0 + 0.4 * (ef as f32 / USUAL_EF).ln() }
    }
}
