//! Trial queries, and their true best documents.

use std::collections::{HashMap, HashSet};

use mv_graph::Mode;
use mv_quant::Precision;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::Reference;
use crate::search::{Allowed, Query, Scored, Search};
use crate::snapshot::{Address, RAW, Snapshot, Stored};
use crate::{Result, Strategy, seeded};

/// Scores this close, relative to their spread behind the best, are a tie. Among the best, one may dwarf all others.
const TIE: f32 = 1e-4;
/// Documents on which the codes' error is simulated for each query.
const ERROR_PROBES: usize = 6;
/// The share of another document in a query of one vector.
const MIX: f32 = 0.35;
/// The fewest documents that trial queries are made from, if there are as many.
const MIN_SOURCES: usize = 64;
/// Query lengths to try in turn.
const LENGTHS: [usize; 4] = [8, 12, 16, 32];

/// The raw vectors of the documents that a writer is adding, by id.
pub(crate) type Originals<'a> = HashMap<&'a str, &'a [u8]>;

/// The trial query of this turn, and which of `sample` it is made from.
///
/// It is a run of one document's vectors, or of several documents' where that is too short for a query. Where each
/// document is a point, it is a mix of two: real queries lie off the data, where a graph is harder to search.
pub(crate) fn query_from(sample: &[Stored], turn: usize, are_points: bool) -> (Query<'static>, Vec<usize>) {
    let (mut vectors, mut sources, mut rows) = (Vec::new(), Vec::new(), 0);
    let mut rng = seeded(turn as u64);
    while rows < if are_points { 2 } else { LENGTHS[0] } {
        let at = (turn + sources.len() * rng.random_range(1..=sample.len())) % sample.len();
        let length = LENGTHS[turn % LENGTHS.len()].min(sample[at].rows());
        vectors
            .extend_from_slice(&sample[at].window(rng.random_range(0..=sample[at].rows() - length), length).decode());
        sources.push(at);
        rows += length;
    }
    if are_points {
        let other = vectors.split_off(vectors.len() / rows);
        vectors.iter_mut().zip(other).for_each(|(x, other)| *x += MIX * (other - *x));
        rows = 1;
    }
    (Query::weighted(vectors, vec![1.0; rows]), sources)
}

/// The least score that counts as one of the best `k` of `scores`, which fall.
pub(crate) fn kth_best(scores: &[f32], k: usize) -> f32 {
    let kth = scores[k.min(scores.len()) - 1];
    kth - TIE * (kth - scores[scores.len() - 1]) - 1e-6 * kth.abs()
}

/// A score with Gaussian noise. Equal scores get equal noise, as the codes of duplicates have equal errors.
pub(crate) fn perturbed(score: f32, deviation: f32, draw: u32) -> f32 {
    score + deviation * seeded(u64::from(draw) << 32 | u64::from(score.to_bits())).sample::<f32, _>(StandardNormal)
}

pub(crate) fn deviation(values: &[f32]) -> f32 {
    let mean = values.iter().map(|value| f64::from(*value)).sum::<f64>() / values.len() as f64;
    (values.iter().map(|value| (f64::from(*value) - mean).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64)
        .sqrt() as f32
}

pub(crate) struct Trial<'a> {
    pub(crate) query: Query<'a>,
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
        Self { query, left_out: Vec::new(), by_codes: Vec::new(), truth: Vec::new(), reference: Reference::Exact }
    }

    pub(crate) fn from_documents(snapshot: &Snapshot, count: usize) -> Result<Vec<Self>> {
        // Centroids serve the very vectors that they were fitted to too well.
        let addresses = snapshot.unseen_sample(count.min(snapshot.documents() / 16).max(MIN_SOURCES));
        let sample: Vec<Stored> = addresses.iter().map(|address| snapshot.stored(*address)).collect::<Result<_>>()?;
        let trial = |turn: usize| {
            let (query, sources) = query_from(&sample, turn, snapshot.vectors() == snapshot.documents());
            Self { left_out: sources.into_iter().map(|at| addresses[at]).collect(), ..Self::new(query) }
        };
        Ok((0..count).map(trial).collect())
    }

    /// The best `k`, and the effort that the search came to.
    pub(crate) fn search(&self, snapshot: &Snapshot, k: usize, ef: usize) -> Result<(Vec<Scored>, usize)> {
        let (allowed, extra) = (&Allowed::live(snapshot), self.left_out.len());
        let search =
            Search { snapshot, allowed, query: &self.query, k: k.saturating_add(extra), ef, strategy: Strategy::Both };
        let (found, reached) = search.run()?;
        Ok((found.into_iter().filter(|found| !self.left_out.contains(&found.address)).take(k).collect(), reached))
    }

    /// Finds the true best `k`, among what a search at `ef` finds and a little more for the codes' errors.
    pub(crate) fn find_truth(&mut self, snapshot: &Snapshot, originals: &Originals, k: usize, ef: usize) -> Result<()> {
        self.truth = self.search(snapshot, k.saturating_add(k / 2 + 20), ef)?.0;
        self.by_codes = self.truth.clone();
        let mut exact = snapshot.raw.prepare(&self.query.vectors, Mode::Asymmetric, Precision::Fine);
        let mut exact_score = |vectors: &[u8]| self.query.score(&snapshot.raw, &mut exact, vectors);

        let original = |Scored { address, .. }: &Scored| -> Result<Option<&[u8]>> {
            let (stored, record) = (snapshot.stored(*address)?, snapshot.record(*address)?);
            let is_raw = stored.number == RAW || stored.codec.encoder.encoding() == crate::Encoding::F32;
            Ok(if is_raw { Some(stored.codes) } else { originals.get(record.id).copied() })
        };
        if let Some(originals) = self.by_codes.iter().map(original).collect::<Result<Option<Vec<_>>>>()? {
            self.truth.iter_mut().zip(originals).for_each(|(found, original)| found.score = exact_score(original));
            self.reference = Reference::Exact;
        } else {
            let (dim, mut rng) = (self.query.dim(), seeded(u64::from(self.truth[0].score.to_bits())));
            let noise: Vec<f32> = (0..dim + 1024).map(|_| rng.sample(StandardNormal)).collect();
            let mut errors = Vec::new();
            // Errors are less where query and document agree, so they are taken around the rank that matters.
            for found in self.by_codes.iter().cycle().skip(k.min(10) / 2).take(ERROR_PROBES) {
                let stored = snapshot.stored(found.address)?;
                let plausible =
                    stored.codec.plausible_originals(stored.codes, || &noise[rng.random_range(0..1024)..][..dim]);
                errors.push(found.score - exact_score(bytemuck::cast_slice(&plausible)));
            }
            self.truth.iter_mut().for_each(|found| found.score = perturbed(found.score, deviation(&errors), 0));
            self.reference = Reference::Simulated;
        }
        Scored::keep_best(&mut self.truth, usize::MAX);
        Ok(())
    }

    /// The share of the true best `k` among the first `k` of `found`.
    pub(crate) fn recall(&self, found: &[Scored], k: usize) -> f32 {
        if self.truth.is_empty() {
            return 1.0;
        }
        let scores: Vec<f32> = self.truth.iter().map(|best| best.score).collect();
        let (least, k) = (kth_best(&scores, k), k.min(scores.len()));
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

    /// The recall that the codes allow, however hard one searches.
    pub(crate) fn ceiling(&self, k: usize) -> f32 {
        self.recall(&self.by_codes, k)
    }
}
