//! Exact scores, with no index. Documents and queries are rows of `dim` numbers, and may be padded with zero rows.
//!
//! For a query `Q` with weights `w`, `USim(Q, D)` is the sum over `q` in `Q` of `w[q]` times the mean of the `gamma`
//! largest `sim(q, d)` for `d` in `D`. With `w = 1` and `gamma = 1` it is MaxSim.

use mv_graph::Mode;
use mv_kernels::{FloatLanes, LANES, Measure, active};
use mv_quant::Precision;
use rayon::prelude::*;

use crate::document::{Cleaned, clean};
use crate::error::require;
use crate::limits::MAX_DOCUMENT_VECTORS;
use crate::model::Codec;
use crate::search::Query;
use crate::{IndexOptions, Metric, Result, in_pool};

/// Fewer numbers than this are scored sooner than threads wake.
const PARALLEL_FROM: usize = 1 << 18;

fn clean_document(vectors: &[f32], dim: usize, metric: Metric) -> Result<Cleaned<'_>> {
    let cleaned = clean(vectors, dim, metric, MAX_DOCUMENT_VECTORS)?;
    require!(!cleaned.vectors.is_empty(), "it has no vectors");
    Ok(cleaned)
}

/// Whether cleaning will leave these vectors as they are, to judge by the first and the last.
fn looks_clean(vectors: &[f32], dim: usize, metric: Metric) -> bool {
    let mut rows = vectors.chunks_exact(dim);
    let is_used = |row: Option<&[f32]>| row.is_some_and(|row| row.iter().any(|x| *x != 0.0));
    let fits = rows.remainder().is_empty() && rows.len() <= MAX_DOCUMENT_VECTORS;
    metric != Metric::Cosine && fits && is_used(rows.next()) && is_used(rows.next_back())
}

/// Each document's MaxSim with the query, by the dot product. Large inputs use all cores.
pub fn maxsim(query: &[f32], documents: &[&[f32]], dim: usize) -> Result<Vec<f32>> {
    usim(query, documents, dim, Metric::Dot, None, 1)
}

/// Each document's USim with the query. A document shorter than `gamma` uses all its vectors.
pub fn usim(
    query: &[f32],
    documents: &[&[f32]],
    dim: usize,
    metric: Metric,
    weights: Option<&[f32]>,
    gamma: usize,
) -> Result<Vec<f32>> {
    let options = IndexOptions { metric, ..IndexOptions::new(dim) };
    options.validate()?;
    let (query, codec) = (Query::new(query, weights, gamma, &options)?, Codec::raw(&options));
    let score_all = |first: usize, documents: &[&[f32]]| -> Result<Vec<f32>> {
        let mut prepared = codec.prepare(&query.vectors, Mode::Asymmetric, Precision::Fine);
        let score = |(at, document): (usize, &&[f32])| {
            let mut score = |vectors: &[f32]| query.score(&codec, &mut prepared, bytemuck::cast_slice(vectors));
            // The kernel hides the wait for memory, which the check cannot. So it goes first where it is likely to stand.
            let early = looks_clean(document, dim, metric).then(|| score(document));
            let cleaned =
                clean_document(document, dim, metric).map_err(|error| error.about(format_args!("document {at}")))?;
            Ok(early.filter(|_| cleaned.vectors.len() == document.len()).unwrap_or_else(|| score(&cleaned.vectors)))
        };
        (first..).zip(documents).map(score).collect()
    };
    if documents.iter().map(|document| document.len()).sum::<usize>() < PARALLEL_FROM {
        return score_all(0, documents);
    }
    in_pool(|| {
        let share = documents.len().div_ceil(8 * rayon::current_num_threads());
        let parts = documents.par_chunks(share).enumerate().map(|(part, documents)| score_all(part * share, documents));
        Ok(parts.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?.concat())
    })
}

/// The weight of a graph edge: `(USim(u, v) / |u| + USim(v, u) / |v|) / 2`, with `w = 1` and `gamma = 1`.
///
/// It is symmetric, does not change when a document's vectors are all repeated, and lies in `[-1, 1]` for the cosine.
pub fn edge_weight(u: &[f32], v: &[f32], dim: usize, metric: Metric) -> Result<f32> {
    both_ways(u, v, dim, metric, |from, to| sum_of_best(from, to, dim, metric))
}

/// The accelerated similarity: [`edge_weight`] from fewer comparisons, and never above it.
///
/// Each side's vectors are clustered. A cluster's centre picks the `shortlist` best vectors of the other side, and its
/// members are scored against those alone. It pays for documents of many hundreds of vectors.
pub fn accelerated_edge_weight(u: &[f32], v: &[f32], dim: usize, metric: Metric, shortlist: usize) -> Result<f32> {
    require!(shortlist > 0, "the shortlist must hold at least one vector");
    both_ways(u, v, dim, metric, |from, to| {
        let centres = in_pool(|| mv_quant::kmeans(from, dim, (from.len() / dim).div_ceil(2 * LANES), 2, 0));
        let mut members = vec![Vec::new(); centres.len()];
        from.chunks_exact(dim)
            .zip(in_pool(|| centres.assign(from)))
            .for_each(|(vector, id)| members[id as usize].extend(vector));
        let mut centre = vec![0.0; dim];
        let cluster_total = |(id, members): (usize, &Vec<f32>)| {
            centres.decode(id, &mut centre);
            let mut ranked: Vec<_> =
                to.chunks_exact(dim).map(|other| (metric.on_cleaned().similarity(&centre, other), other)).collect();
            let kept = shortlist.min(ranked.len());
            ranked.select_nth_unstable_by(kept - 1, |a, b| b.0.total_cmp(&a.0));
            sum_of_best(
                members,
                &ranked[..kept].iter().map(|(_, other)| *other).collect::<Vec<_>>().concat(),
                dim,
                metric,
            )
        };
        members.iter().enumerate().map(cluster_total).sum()
    })
}

fn sum_of_best(from: &[f32], to: &[f32], dim: usize, metric: Metric) -> f32 {
    active().maxsim(&FloatLanes::new(from, dim, if metric == Metric::L2 { Measure::L2 } else { Measure::Dot }), to)
}

fn both_ways(u: &[f32], v: &[f32], dim: usize, metric: Metric, total: impl Fn(&[f32], &[f32]) -> f32) -> Result<f32> {
    let u = clean_document(u, dim, metric).map_err(|error| error.about("the first document"))?.vectors;
    let v = clean_document(v, dim, metric).map_err(|error| error.about("the second document"))?.vectors;
    Ok((total(&u, &v) / (u.len() / dim) as f32 + total(&v, &u) / (v.len() / dim) as f32) / 2.0)
}
