//! How one number, `ef`, sets the size of every stage.

use crate::knob;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// Cells per query vector whose centroids get a row of their own.
    pub(crate) cells: usize,
    /// Lists of the navigation table that are read, per query vector.
    pub(crate) probes: f32,
    /// Documents that enter through the navigation table.
    pub(crate) entries: usize,
    /// How many of the best documents have their links followed.
    pub(crate) reach: usize,
    /// Documents rescored on the vectors that the table picks.
    pub(crate) refined: usize,
    /// How many steps of the table below a lane's best a vector may be, and still be picked.
    pub(crate) margin: u8,
    /// Documents rescored in full.
    pub(crate) finalists: usize,
    /// The share of the query's energy that merging may lose.
    pub(crate) merge_budget: f32,
}

struct Knobs([f32; 12]);
fn knobs() -> &'static [f32; 12] {
    static K: std::sync::OnceLock<Knobs> = std::sync::OnceLock::new();
    &K.get_or_init(|| {
        Knobs([
            knob("CELLS", 8.0),
            knob("PROBES", 14.0),
            knob("ENTRIES", 5.0),
            knob("REACH", 0.15),
            knob("MARGIN", 4.0),
            knob("FINAL", 0.12),
            knob("MERGE", 0.08),
            knob("PFINAL", 0.25),
            knob("SUMW", 1.2),
            knob("FLOOR", 4.0),
            knob("SEL", 0.3),
            knob("BLEND", 0.0),
        ])
    })
    .0
}
pub(crate) fn tuned(at: usize) -> f32 {
    knobs()[at]
}

impl Effort {
    /// `selectivity` is the share of documents that may be returned. The best of a few match less closely than the
    /// best of all, so the table must be finer and more lists must be read.
    pub(crate) fn new(ef: usize, k: usize, selectivity: f32) -> Self {
        let ef = ef.max(k);
        let (size, depth) = (ef as f32, ef as f32 / 60.0);
        let breadth = depth.powf(0.6) / selectivity.powf(tuned(10));
        Self {
            cells: (tuned(0) * breadth).ceil() as usize,
            probes: tuned(1) * breadth,
            entries: (tuned(2) * size) as usize + 32,
            reach: (tuned(3) * size).ceil() as usize,
            refined: ef,
            margin: (tuned(4) * depth.sqrt()).min(48.0) as u8,
            finalists: ef.min(k + (tuned(5) * size) as usize),
            merge_budget: tuned(6) / depth.max(1.0).sqrt(),
        }
    }

    /// How many of a walk's results to rescore, where each document is one vector.
    pub(crate) fn point_finalists(ef: usize, k: usize) -> usize {
        k + k / 4 + (tuned(7) * ef as f32) as usize
    }
}
