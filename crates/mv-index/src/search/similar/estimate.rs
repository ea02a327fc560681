//! A document's edge weight with the query, from its route alone.
//!
//! The way from the query to the document is the usual estimate. On the way back, each of the document's centroids
//! stands for its vector, and looks up its best score in any lane.

use mv_graph::internal::Scorer;
use mv_kernels::{LANES, active};

use crate::model::{CentroidIds, Router};
use crate::search::Query;
use crate::search::estimate::{Estimator, SegmentScorer};

/// For each centroid, its best score with any of the query's vectors, in the unit of an [`Estimator`]'s estimates.
pub(super) struct WayBack<'a> {
    router: &'a Router,
    /// What each lane's scores in the table lack of its similarities.
    offsets: Vec<f32>,
    best: Vec<f32>,
}

impl<'a> WayBack<'a> {
    pub(super) fn new(router: &'a Router, query: &Query) -> Self {
        let placed = router.space.place_query(&query.vectors);
        let offsets = match router.space.is_l2 {
            true => placed.vectors.chunks_exact(query.dim()).map(|row| -active().dot(row, row) / 2.0).collect(),
            false => placed.offsets.iter().map(|offset| offset / placed.factor).collect(),
        };
        Self { router, offsets, best: Vec::new() }
    }

    /// Takes the scores from the table, with the cells that are open now.
    pub(super) fn read_table(&mut self, estimator: &Estimator) {
        let codebook = &self.router.codebook;
        let mut by_cell = vec![f32::MIN; codebook.cells().len()];
        let mut opened = Vec::new();
        for (block, offsets) in estimator.blocks().iter().zip(self.offsets.chunks(LANES)) {
            let (mut cells, centroids) = block.best_in_rows(offsets);
            centroids.iter().for_each(|(id, _)| cells[usize::from(self.router.cell_of[*id as usize])] = f32::MIN);
            by_cell.iter_mut().zip(cells).for_each(|(best, score)| *best = best.max(score));
            opened.extend(centroids);
        }
        self.best.resize(self.router.cell_of.len(), 0.0);
        by_cell.into_iter().enumerate().for_each(|(cell, score)| self.best[codebook.ids_in(cell)].fill(score));
        opened.into_iter().for_each(|(id, score)| self.best[id as usize] = self.best[id as usize].max(score));
    }

    fn mean<Id: Copy + Into<u32>>(&self, ids: &[Id]) -> f32 {
        let score = |id: &Id| self.best.get((*id).into() as usize).copied().unwrap_or_default();
        ids.iter().map(score).sum::<f32>() / ids.len().max(1) as f32
    }

    fn estimate(&self, route: &[u8]) -> f32 {
        let Some(route) = self.router.read(route) else { return 0.0 };
        let mean = match route.ids {
            CentroidIds::Narrow(ids) => self.mean(ids),
            CentroidIds::Wide(ids) => self.mean(ids),
        };
        route.gain.apply(mean, 0.0)
    }
}

/// Estimates the edge weight, up to a constant, in one segment.
pub(super) struct BothWays<'a> {
    pub(super) there: SegmentScorer<'a>,
    pub(super) back: &'a WayBack<'a>,
}

impl Scorer for BothWays<'_> {
    fn score(&mut self, docs: &[u32], out: &mut [f32]) {
        /// So many routes stay in the cache from the one way to the other.
        const TOGETHER: usize = 128;
        for (docs, out) in docs.chunks(TOGETHER).zip(out.chunks_mut(TOGETHER)) {
            self.there.score(docs, out);
            // What a document's centroids miss counts on the way back too.
            let mut summaries = [0.0; TOGETHER];
            self.there.estimator.score_summaries(self.there.routes, docs, &mut summaries[..docs.len()]);
            for ((doc, there), summary) in docs.iter().zip(out).zip(summaries) {
                *there = (*there + self.back.estimate(self.there.routes.get(*doc)) + summary) / 2.0;
            }
        }
    }

    fn accepts(&self, doc: u32) -> bool {
        self.there.accepts(doc)
    }

    fn expect(&self, links: &[u32]) {
        self.there.expect(links);
    }
}
