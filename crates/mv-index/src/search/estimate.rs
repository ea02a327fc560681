//! A document's score from its route alone: what the graph's walk sees.

use mv_graph::internal::{Scorer, Walk};
use mv_graph::{Codes, Neighbour};
use mv_kernels::{LANES, prefetch};
use mv_quant::internal::ListQuery;

use super::allowed::Mask;
use super::meter::Meter;
use super::query::weighted_mean;
use super::table::{Probe, TableBlock};
use super::{Query, Scored};
use crate::Result;
use crate::model::{PlacedQuery, Route, Router};
use crate::snapshot::Address;

/// Documents of one block of lanes that are estimated between two looks at the clock.
const BETWEEN_READINGS: usize = 4096;
/// Routes between asking for one and reading it.
const AHEAD: usize = 5;
/// The same for summaries, which take far less time each.
const SUMMARIES_AHEAD: usize = 16;

/// A query made ready for routes.
pub(crate) struct Estimator<'a> {
    router: &'a Router,
    /// None where each document is one vector.
    blocks: Vec<TableBlock>,
    /// The weighted mean of its vectors, in the router's space.
    prepared_mean: mv_quant::Query,
    /// What an estimate of one is worth in the scores that users see.
    unit: f32,
    /// Stands in for a damaged one.
    blank_summary: Vec<u8>,
}

impl<'a> Estimator<'a> {
    /// Scores the router's cells. Until some are opened, each centroid scores as its cell does.
    pub(crate) fn for_sets(router: &'a Router, query: &Query) -> Self {
        let placed = router.space.place_query(&query.vectors);
        let total = query.total_weight().max(f32::MIN_POSITIVE);
        let shares: Vec<f32> = query.weights.iter().map(|weight| weight / total).collect();
        let blocks = placed.vectors.chunks(LANES * router.space.dim()).zip(shares.chunks(LANES));
        let summaries = Self::of_summaries(router, &placed, query);
        Self {
            blocks: blocks.map(|(vectors, shares)| TableBlock::new(router, vectors, shares)).collect(),
            // Under L2 the table holds half of each similarity.
            unit: if router.space.is_l2 { 2.0 * summaries.unit } else { summaries.unit },
            ..summaries
        }
    }

    /// Against one vector, a query ranks as its weighted mean does.
    pub(crate) fn for_points(router: &'a Router, query: &Query) -> Self {
        Self::of_summaries(router, &router.space.place_query(&query.vectors), query)
    }

    fn of_summaries(router: &'a Router, placed: &PlacedQuery, query: &Query) -> Self {
        Self {
            router,
            blocks: Vec::new(),
            prepared_mean: router.summary.prepare(&weighted_mean(&placed.vectors, &query.weights)),
            unit: placed.factor * query.total_weight(),
            blank_summary: vec![0; router.summary.code_len()],
        }
    }

    /// For the lists of a segment of single vectors.
    pub(crate) fn for_lists(&self) -> Option<ListQuery<'_>> {
        self.router.summary.prepare_for_lists(&self.prepared_mean)
    }

    pub(crate) fn blocks(&self) -> &[TableBlock] {
        &self.blocks
    }

    pub(crate) fn unit(&self) -> f32 {
        self.unit
    }

    /// How close the query's vectors lie to their best cells, where 1 is as close as the documents' do.
    pub(crate) fn closeness(&self, weights: &[f32]) -> f32 {
        let lanes = self.blocks.iter().flat_map(TableBlock::closeness).zip(weights);
        let mean = lanes.map(|(closeness, weight)| closeness * weight).sum::<f32>() / weights.iter().sum::<f32>();
        mean / self.router.usual_closeness
    }

    /// Opens so many cells for each query vector, counting those that are open already.
    pub(crate) fn open_cells(&mut self, cells: f32, pick_margin: f32) {
        self.blocks.iter_mut().for_each(|block| block.open_cells(self.router, cells, pick_margin));
    }

    /// About so many lists to read for each query vector.
    pub(crate) fn probes(&self, count: f32) -> Vec<Probe> {
        let mut probes = Vec::new();
        for (block, first_lane) in self.blocks.iter().zip((0..).step_by(LANES)) {
            block.probes(first_lane, count, &mut probes);
        }
        probes
    }

    /// The rows of a document's vectors that are likely to be some query vector's best.
    pub(crate) fn pick(&self, route: Route, picked: &mut Vec<u32>) {
        picked.clear();
        self.blocks.iter().for_each(|block| block.pick(route.ids, picked));
        if self.blocks.len() > 1 {
            picked.sort_unstable();
            picked.dedup();
        }
        route.listing.to_rows(picked);
    }

    /// Merges the results of a walk in `part` into `best`, which keeps `count` at most, best first.
    pub(crate) fn merge_results(&self, walk: &Walk, part: u32, best: &mut Vec<Scored>, count: usize) {
        let is_first = best.is_empty();
        best.extend(walk.results().map(|Neighbour { node, score }| Scored {
            score: score * self.unit,
            address: Address { part, doc: node },
        }));
        if !is_first {
            Scored::keep_best(best, count);
        }
    }

    /// The part of each document's estimate that comes from its summary.
    #[inline]
    pub(crate) fn score_summaries(&self, routes: Codes, docs: &[u32], out: &mut [f32]) {
        let blank = &self.blank_summary[..];
        let summary = move |doc: &u32| routes.get(*doc).get(..blank.len()).unwrap_or(blank);
        docs.iter().take(SUMMARIES_AHEAD).map(summary).for_each(prefetch);
        self.router.summary.similarities(
            &self.prepared_mean,
            #[inline(always)]
            move |at| {
                docs.get(at + 2 * SUMMARIES_AHEAD).into_iter().for_each(|doc| prefetch(routes.bounds_of(*doc)));
                docs.get(at + SUMMARIES_AHEAD).map(summary).into_iter().for_each(prefetch);
                summary(&docs[at])
            },
            out,
        );
    }

    /// A rough estimate of each of `docs`, in place of the sum of its leads.
    pub(crate) fn complete_leads(&self, routes: Codes, docs: &[u32], leads: &mut [f32]) {
        let base = self.blocks.iter().map(TableBlock::base_of_leads).sum();
        let mut shares = vec![0.0; docs.len()];
        self.score_summaries(routes, docs, &mut shares);
        for ((doc, leads), share) in docs.iter().zip(leads).zip(shares) {
            *leads = Route::read_gain(routes.get(*doc), self.blank_summary.len()).apply(*leads, base) + share;
        }
    }

    #[inline]
    fn estimate(&self, routes: Codes, docs: &[u32], out: &mut [f32]) {
        const BATCH: usize = 32;
        let blank = Route::blank(&self.blank_summary);
        if self.blocks.is_empty() {
            return self.score_summaries(routes, docs, out);
        }
        let base = self.blocks.iter().map(TableBlock::base).sum();
        docs.iter().take(4 * AHEAD).for_each(|doc| prefetch(routes.bounds_of(*doc)));
        docs.iter().take(AHEAD).for_each(|doc| prefetch(routes.get(*doc)));
        for (out, first) in out.chunks_mut(BATCH).zip((0..).step_by(BATCH)) {
            let (mut summaries, mut corrections) = ([blank.summary; BATCH], [0.0; BATCH]);
            for (at, out) in out.iter_mut().enumerate() {
                docs.get(first + at + 4 * AHEAD).iter().for_each(|doc| prefetch(routes.bounds_of(**doc)));
                docs.get(first + at + AHEAD).iter().for_each(|doc| prefetch(routes.get(**doc)));
                let route = self.router.read(routes.get(docs[first + at])).unwrap_or(blank);
                *out = route.gain.apply(self.blocks.iter().map(|block| block.estimate(route.ids)).sum(), base);
                summaries[at] = route.summary;
            }
            self.router.summary.similarities(&self.prepared_mean, |at| summaries[at], &mut corrections[..out.len()]);
            out.iter_mut().zip(corrections).for_each(|(out, correction)| *out += correction);
        }
    }
}

/// What a walk does with the documents that a filter or a deletion shuts out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shut {
    Skipped,
    /// They are estimated too, so that their links can be followed.
    PassedThrough,
}

/// An [`Estimator`] over one segment.
pub(crate) struct SegmentScorer<'a> {
    pub(crate) estimator: &'a Estimator<'a>,
    pub(crate) routes: Codes<'a>,
    pub(crate) mask: &'a Mask<'a>,
    pub(crate) shut: Shut,
}

impl SegmentScorer<'_> {
    /// Offers every allowed document to a walk, as far as there is time.
    pub(crate) fn offer_all(&mut self, walk: &mut Walk, meter: &mut Meter) -> Result<()> {
        let at_once = BETWEEN_READINGS.div_ceil(self.estimator.blocks.len().max(1));
        for (at, docs) in self.mask.docs().chunks(at_once).enumerate() {
            if at > 0 && !meter.has_time()? {
                break;
            }
            walk.offer(docs, self);
        }
        Ok(())
    }
}

impl Scorer for SegmentScorer<'_> {
    #[inline]
    fn score(&mut self, docs: &[u32], out: &mut [f32]) {
        if self.shut == Shut::PassedThrough || docs.iter().all(|doc| self.mask.has(*doc)) {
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
