//! One query, and its true best documents.

use std::collections::{HashMap, HashSet};

use mv_graph::Mode;
use mv_quant::Precision;

use super::Reference;
use super::queries::QueryMaker;
use super::scores::{kth_best, simulate};
use crate::constants::calibration::{MIN_SOURCES, TRUTH_DEEPENINGS, TRUTH_EFFORT, TRUTH_SPARE, UNSEEN_SHARE};
use crate::model::Stored;
use crate::search::{Allowed, Plan, Query, Scored, Search};
use crate::snapshot::{Address, Snapshot};
use crate::{Encoding, Result, SearchOptions, SearchReport, Strategy};

/// The raw vectors of the documents that a writer is adding, by id.
pub(crate) type Originals<'a> = HashMap<&'a str, &'a [u8]>;

/// Where the candidates for the truth come from. Only the last way uses the navigation table and the graph.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Candidates {
    /// The best by their stored codes, of all documents.
    Scanned,
    /// The same, after an estimate of every document has ruled most out.
    Estimated,
    /// The best of a search with at least this effort, whose cost grows far less with the index.
    Searched { ef: usize },
}

pub(crate) struct Trial<'a> {
    pub(crate) query: Query<'a>,
    /// The documents that it may find, if not all.
    allowed: Option<&'a Allowed<'a>>,
    /// The documents that the query was made from, which would be too easy to find.
    left_out: Vec<Address>,
    /// The best documents by their stored codes.
    pub(crate) by_codes: Vec<Scored>,
    /// The same documents by their true scores, best first.
    truth: Vec<Scored>,
    pub(crate) reference: Reference,
}

impl<'a> Trial<'a> {
    pub(crate) fn new(query: Query<'a>) -> Self {
        let (by_codes, truth) = (Vec::new(), Vec::new());
        Self { query, allowed: None, left_out: Vec::new(), by_codes, truth, reference: Reference::Exact }
    }

    pub(crate) fn among(self, allowed: &'a Allowed<'a>) -> Self {
        Self { allowed: Some(allowed), ..self }
    }

    pub(crate) fn from_documents(snapshot: &Snapshot, count: usize) -> Result<Vec<Self>> {
        // Centroids serve the very vectors that they were fitted to too well.
        let addresses = snapshot.unseen_sample(count.min(snapshot.documents() / UNSEEN_SHARE).max(MIN_SOURCES));
        let sample: Vec<Stored> = addresses.iter().map(|address| snapshot.stored(*address)).collect::<Result<_>>()?;
        let maker = QueryMaker::new(&sample, snapshot.options().dim);
        let trial = |turn: usize| {
            let (query, sources) = maker.make(turn);
            Self { left_out: sources.into_iter().map(|at| addresses[at]).collect(), ..Self::new(query) }
        };
        Ok((0..count).map(trial).collect())
    }

    /// The best `k`, and what finding them took.
    pub(crate) fn search(&self, snapshot: &Snapshot, k: usize, plan: Plan) -> Result<(Vec<Scored>, SearchReport)> {
        self.search_with(snapshot, SearchOptions::top(k), plan)
    }

    pub(crate) fn search_with(
        &self,
        snapshot: &Snapshot,
        options: SearchOptions,
        plan: Plan,
    ) -> Result<(Vec<Scored>, SearchReport)> {
        let with_sources = SearchOptions { k: options.k.saturating_add(self.left_out.len()), ..options };
        let live = Allowed::live(snapshot);
        let allowed = self.allowed.unwrap_or(&live);
        let search = Search { snapshot, allowed, query: &self.query, options: &with_sources, sources: &self.left_out };
        let (mut found, report) = search.run(plan)?;
        found.retain(|found| !self.left_out.contains(&found.address));
        found.truncate(options.k);
        Ok((found, report))
    }

    /// Finds the true best `k`.
    pub(crate) fn find_truth(
        &mut self,
        snapshot: &Snapshot,
        originals: &Originals,
        k: usize,
        candidates: Candidates,
    ) -> Result<()> {
        for deepening in TRUTH_DEEPENINGS {
            let depth = k.saturating_add(k / 2 + TRUTH_SPARE).saturating_mul(deepening);
            let least_ef = depth.saturating_mul(TRUTH_EFFORT);
            let (plan, strategy) = match candidates {
                Candidates::Scanned => (Plan::Scan, Strategy::Estimates),
                Candidates::Estimated => (Plan::Usual { ef: least_ef }, Strategy::Estimates),
                Candidates::Searched { ef } => (Plan::Usual { ef: ef.max(least_ef) }, Strategy::Both),
            };
            let options = SearchOptions { strategy, ..SearchOptions::top(depth) };
            self.by_codes = self.search_with(snapshot, options, plan)?.0;
            self.rank_truly(snapshot, originals, k)?;
            if candidates == Candidates::Scanned && is_all_f32(snapshot) {
                self.reference = Reference::Exact;
            }
            if self.by_codes.len() < depth || !self.has_late_hit(k) {
                break;
            }
        }
        Ok(())
    }

    /// Whether one of the true best `k` is among the last third of the other candidates, and not just by a tie.
    fn has_late_hit(&self, k: usize) -> bool {
        let late = &self.by_codes[self.by_codes.len() - (self.by_codes.len() - k) / 3..];
        let kth = self.by_codes[k - 1].score;
        late.iter().any(|candidate| candidate.score < kth && candidate.place_in(&self.truth) < k)
    }

    /// Ranks the candidates by their original vectors, or, if any of those is gone, by a simulation of them.
    fn rank_truly(&mut self, snapshot: &Snapshot, originals: &Originals, k: usize) -> Result<()> {
        let original = |Scored { address, .. }: &Scored| -> Result<Option<&[u8]>> {
            let stored = snapshot.stored(*address)?;
            if stored.codec.encoder.encoding() == Encoding::F32 {
                return Ok(Some(stored.codes));
            }
            Ok(originals.get(snapshot.record(*address)?.id).copied())
        };
        let mut exact = snapshot.raw.prepare(&self.query.vectors, Mode::Asymmetric, Precision::Fine);
        let mut exact_score = |vectors: &[u8]| self.query.score(&snapshot.raw, &mut exact, vectors);
        let mut truth = self.by_codes.clone();
        self.reference = match self.by_codes.iter().map(original).collect::<Result<Option<Vec<_>>>>()? {
            Some(originals) => {
                truth.iter_mut().zip(originals).for_each(|(found, original)| found.score = exact_score(original));
                Reference::Reranked
            }
            None => {
                simulate(snapshot, &mut truth, k, exact_score)?;
                Reference::Simulated
            }
        };
        Scored::keep_best(&mut truth, usize::MAX);
        self.truth = truth;
        Ok(())
    }

    /// The share of the true best `k` among the first `k` of `found`.
    pub(crate) fn recall(&self, found: &[Scored], k: usize) -> f32 {
        if self.truth.is_empty() {
            return 1.0;
        }
        let scores: Vec<f32> = self.truth.iter().map(|best| best.score).collect();
        let least = kth_best(&scores, k);
        let k = k.min(scores.len());
        let right: HashSet<Address> =
            self.truth.iter().take_while(|best| best.score >= least).map(|best| best.address).collect();
        // A duplicate has the same score from its codes, and may lie beyond the documents that were ranked.
        let twins: HashSet<u32> = self
            .by_codes
            .iter()
            .filter(|best| right.contains(&best.address))
            .map(|best| best.score.to_bits())
            .collect();
        found.iter().take(k).filter(|found| twins.contains(&found.score.to_bits())).count() as f32 / k as f32
    }
}

/// Whether every document's stored codes are its vectors themselves.
fn is_all_f32(snapshot: &Snapshot) -> bool {
    let mut numbers = snapshot.parts.iter().flat_map(|part| &part.segment.summary.codecs).map(|(number, _)| *number);
    numbers.all(|number| snapshot.codec_numbered(number).is_some_and(|codec| codec.encoder.encoding() == Encoding::F32))
}
