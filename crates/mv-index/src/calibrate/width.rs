//! How much recall a codec's errors cost, on a sample of the documents.

use mv_graph::Mode;
use mv_quant::Precision;
use rayon::prelude::*;

use super::queries::QueryMaker;
use super::scores::{deviation, kth_best, perturbed};
use crate::IndexOptions;
use crate::constants::calibration::{
    BOILERPLATE, CODE_SHARES_OF_MISSES, CROWDING_POWER, WIDTH_DEPTH, WIDTH_DRAWS, WIDTH_ENCODED, WIDTH_ENCODED_VECTORS,
    WIDTH_QUERIES,
};
use crate::constants::search::USUAL_K as K;
use crate::model::{Codec, Stored};
use crate::search::Query;

/// Documents that one thread scores before it takes more, since it first prepares every query.
const DOCUMENTS_PER_JOB: usize = 64;

/// The share of the best documents that the codes' errors may cost. The search's misses take the rest of the target.
pub(crate) fn code_misses(options: &IndexOptions) -> f32 {
    CODE_SHARES_OF_MISSES[options.preset as usize] * (1.0 - options.recall_to_keep())
}

struct Ranking {
    query: Query<'static>,
    /// The best exact scores, falling.
    scores: Vec<f32>,
    best_documents: Vec<Vec<f32>>,
}

pub(crate) struct WidthTrial<'a> {
    raw: &'a Codec,
    rankings: Vec<Ranking>,
    /// The best of a corpus lie closer together than the best of its sample.
    crowding: f32,
}

fn exact_scorer<'a>(raw: &'a Codec, query: &'a Query) -> impl FnMut(&[f32]) -> f32 {
    let mut prepared = raw.prepare(&query.vectors, Mode::Asymmetric, Precision::Fine);
    move |vectors| query.score(raw, &mut prepared, bytemuck::cast_slice(vectors))
}

/// Drops the queries that many documents hold nearly whole, such as a footer. No width could order such near ties.
fn drop_boilerplate(raw: &Codec, rankings: &mut Vec<Ranking>) {
    let shortfall = |Ranking { query, scores, .. }: &Ranking| {
        (exact_scorer(raw, query)(&query.vectors) - scores[scores.len() - 1]) / query.len() as f32
    };
    let mut shortfalls: Vec<f32> = rankings.iter().map(shortfall).collect();
    shortfalls.sort_by(f32::total_cmp);
    // The upper quartile, since boilerplate can be most of a corpus.
    if let Some(usual) = shortfalls.get(shortfalls.len() * 3 / 4).filter(|usual| **usual > 0.0) {
        rankings.retain(|ranking| shortfall(ranking).abs() >= BOILERPLATE * usual);
    }
}

impl<'a> WidthTrial<'a> {
    /// `sample` is drawn from a corpus of `documents`. Without `given` queries, some are made from the sample.
    pub(crate) fn new(raw: &'a Codec, sample: &[Stored], documents: usize, given: &[Vec<f32>]) -> Self {
        let maker = QueryMaker::new(sample, raw.encoder.dim());
        let query = |turn: usize| match given.get(turn * given.len() / WIDTH_QUERIES) {
            Some(vectors) => {
                (Query::weighted(vectors.clone(), vec![1.0; vectors.len() / raw.encoder.dim()]), Vec::new())
            }
            None => maker.make(turn),
        };
        let (queries, sources): (Vec<Query>, Vec<Vec<usize>>) = (0..WIDTH_QUERIES).map(query).unzip();
        let scorers = || queries.iter().map(|query| exact_scorer(raw, query)).collect::<Vec<_>>();
        let by_document = sample.par_iter().with_min_len(DOCUMENTS_PER_JOB).map_init(scorers, |scorers, document| {
            let vectors = document.decode();
            scorers.iter_mut().map(|score| score(&vectors)).collect::<Vec<f32>>()
        });
        let scores: Vec<Vec<f32>> = by_document.collect();
        let ranking = |(turn, query): (usize, &Query<'static>)| {
            let mut ranked: Vec<usize> = (0..sample.len()).filter(|doc| !sources[turn].contains(doc)).collect();
            ranked.sort_by(|a, b| scores[*b][turn].total_cmp(&scores[*a][turn]));
            let around_k = ranked.iter().skip(K / 2).take(WIDTH_ENCODED);
            Ranking {
                query: query.clone(),
                scores: ranked.iter().take(WIDTH_DEPTH).map(|doc| scores[*doc][turn]).collect(),
                best_documents: around_k
                    .map(|doc| sample[*doc].window(0, WIDTH_ENCODED_VECTORS).decode().into_owned())
                    .collect(),
            }
        };
        let mut rankings: Vec<Ranking> =
            queries.par_iter().enumerate().map(ranking).filter(|ranking| ranking.scores.len() > K).collect();
        if given.is_empty() {
            drop_boilerplate(raw, &mut rankings);
        }
        let tail = |count: usize| (count.max(WIDTH_DEPTH) as f32 / K as f32).ln();
        // Real queries have answers, whose lead over the rest does not shrink so.
        let crowding =
            if given.is_empty() { (tail(documents) / tail(sample.len())).max(1.0).powf(CROWDING_POWER) } else { 1.0 };
        Self { raw, rankings, crowding }
    }

    /// The share of the best ten that a scan of these codes would miss.
    pub(crate) fn miss_rate(&self, codec: &Codec, mode: Mode) -> f32 {
        let misses = |Ranking { query, scores, best_documents }: &Ranking| {
            let (mut exact, mut prepared) =
                (exact_scorer(self.raw, query), codec.prepare(&query.vectors, mode, Precision::Fine));
            let error =
                |vectors: &Vec<f32>| query.score(codec, &mut prepared, &codec.encode(vectors.clone())) - exact(vectors);
            let noise = self.crowding * deviation(&best_documents.iter().map(error).collect::<Vec<_>>());
            let least = kth_best(scores, K);
            let missed = |draw: u32| {
                let mut seen: Vec<(f32, f32)> =
                    scores.iter().map(|score| (perturbed(*score, noise, draw), *score)).collect();
                seen.sort_by(|a, b| b.0.total_cmp(&a.0));
                seen[..K].iter().filter(|(_, score)| *score < least).count()
            };
            (0..WIDTH_DRAWS).map(missed).sum::<usize>()
        };
        self.rankings.par_iter().map(misses).sum::<usize>() as f32
            / (self.rankings.len().max(1) * K * WIDTH_DRAWS as usize) as f32
    }
}
