//! A document's score from its route alone: what the graph's walk sees.

use mv_graph::{Codes, Scorer};
use mv_kernels::{LANES, prefetch};

use super::allowed::Mask;
use super::effort::Effort;
use super::query::weighted_mean;
use super::table::{Probe, TableBlock};
use crate::model::{CentroidIds, Route, Router};

/// Routes between asking for one and reading it.
const AHEAD: usize = 5;
/// The same for summaries, which take far less time each.
const SUMMARIES_AHEAD: usize = 16;

/// A query made ready for routes.
pub(crate) struct Estimator<'a> {
    pub(crate) router: &'a Router,
    /// None where each document is one vector.
    blocks: Vec<TableBlock>,
    mean: mv_quant::Query,
    /// Stands in for a damaged one.
    blank_summary: Vec<u8>,
}

impl<'a> Estimator<'a> {
    /// `placed` holds the query's vectors in the router's space. [`Estimator::open_cells`] must follow.
    pub(crate) fn for_sets(router: &'a Router, placed: &[f32], weights: &[f32]) -> Self {
        let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let shares: Vec<f32> = weights.iter().map(|weight| weight / total).collect();
        let blocks = placed.chunks(LANES * router.space.dim()).zip(shares.chunks(LANES));
        Self {
            blocks: blocks.map(|(vectors, shares)| TableBlock::new(router, vectors, shares)).collect(),
            ..Self::for_points(router, placed, weights)
        }
    }

    /// How close the query's vectors lie to their best cells, where 1 is as close as the documents' do.
    pub(crate) fn closeness(&self, weights: &[f32]) -> f32 {
        let lanes = self.blocks.iter().flat_map(TableBlock::closeness).zip(weights);
        let mean = lanes.map(|(closeness, weight)| closeness * weight).sum::<f32>() / weights.iter().sum::<f32>();
        mean / self.router.usual_closeness
    }

    pub(crate) fn open_cells(&mut self, effort: &Effort) {
        self.blocks.iter_mut().for_each(|block| block.open_cells(self.router, effort));
    }

    /// Against one vector, a query ranks as its weighted mean does.
    pub(crate) fn for_points(router: &'a Router, placed: &[f32], weights: &[f32]) -> Self {
        Self {
            router,
            blocks: Vec::new(),
            mean: router.summary.prepare(&weighted_mean(placed, weights)),
            blank_summary: vec![0; router.summary.code_len()],
        }
    }

    pub(crate) fn probes(&self, effort: &Effort) -> Vec<Probe> {
        let mut probes = Vec::new();
        self.blocks.iter().zip((0..).step_by(LANES)).for_each(|(block, lane)| block.probes(lane, effort, &mut probes));
        probes
    }

    /// The positions of a document's vectors that are likely to be some query vector's best.
    pub(crate) fn pick(&self, ids: CentroidIds, picked: &mut Vec<u32>) {
        picked.clear();
        self.blocks.iter().for_each(|block| block.pick(ids, picked));
        if self.blocks.len() > 1 {
            picked.sort_unstable();
            picked.dedup();
        }
    }

    /// The part of each document's estimate that comes from its summary.
    #[inline]
    pub(crate) fn score_summaries(&self, routes: Codes, docs: &[u32], out: &mut [f32]) {
        let blank = &self.blank_summary[..];
        let summary = move |doc: &u32| routes.get(*doc).get(..blank.len()).unwrap_or(blank);
        docs.iter().take(SUMMARIES_AHEAD).map(summary).for_each(prefetch);
        self.router.summary.similarities(
            &self.mean,
            #[inline(always)]
            move |at| {
                docs.get(at + 2 * SUMMARIES_AHEAD).into_iter().for_each(|doc| prefetch(routes.bounds_of(*doc)));
                docs.get(at + SUMMARIES_AHEAD).map(summary).into_iter().for_each(prefetch);
                summary(&docs[at])
            },
            out,
        );
    }

    #[inline]
    fn estimate(&self, routes: Codes, docs: &[u32], out: &mut [f32]) {
        const BATCH: usize = 32;
        let blank = Route { summary: &self.blank_summary, ids: CentroidIds::Narrow(&[]) };
        if self.blocks.is_empty() {
            return self.score_summaries(routes, docs, out);
        }
        docs.iter().take(4 * AHEAD).for_each(|doc| prefetch(routes.bounds_of(*doc)));
        docs.iter().take(AHEAD).for_each(|doc| prefetch(routes.get(*doc)));
        for (out, first) in out.chunks_mut(BATCH).zip((0..).step_by(BATCH)) {
            let (mut summaries, mut corrections) = ([blank.summary; BATCH], [0.0; BATCH]);
            for (at, out) in out.iter_mut().enumerate() {
                docs.get(first + at + 4 * AHEAD).iter().for_each(|doc| prefetch(routes.bounds_of(**doc)));
                docs.get(first + at + AHEAD).iter().for_each(|doc| prefetch(routes.get(**doc)));
                let route = self.router.read(routes.get(docs[first + at])).unwrap_or(blank);
                (*out, summaries[at]) =
                    (self.blocks.iter().map(|block| block.estimate(route.ids)).sum(), route.summary);
            }
            self.router.summary.similarities(&self.mean, |at| summaries[at], &mut corrections[..out.len()]);
            out.iter_mut().zip(corrections).for_each(|(out, correction)| *out += correction);
        }
    }
}

/// An [`Estimator`] over one segment.
pub(crate) struct SegmentScorer<'a> {
    pub(crate) estimator: &'a Estimator<'a>,
    pub(crate) routes: Codes<'a>,
    pub(crate) mask: &'a Mask<'a>,
    /// Whether documents that are not allowed are scored too, so that a walk can pass through them.
    pub(crate) passes_through: bool,
}

impl Scorer for SegmentScorer<'_> {
    #[inline]
    fn score(&mut self, docs: &[u32], out: &mut [f32]) {
        if self.passes_through || docs.iter().all(|doc| self.mask.has(*doc)) {
            return self.estimator.estimate(self.routes, docs, out);
        }
        let allowed: Vec<u32> = docs.iter().copied().filter(|doc| self.mask.has(*doc)).collect();
        let mut scores = vec![0.0; allowed.len()];
        self.estimator.estimate(self.routes, &allowed, &mut scores);
        let mut scores = scores.into_iter();
        for (doc, out) in docs.iter().zip(out) {
            *out = self.mask.has(*doc).then(|| scores.next()).flatten().unwrap_or(f32::NEG_INFINITY);
        }
    }

    #[inline]
    fn accepts(&self, doc: u32) -> bool {
        self.mask.has(doc)
    }

    #[inline]
    fn expect(&self, links: &[u32]) {
        prefetch(links);
    }
}
