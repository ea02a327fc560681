//! What each part of MV-HNSW is worth.

use anyhow::{Result, ensure};
use mv_index::similarity::{edge_weight, maxsim};
use mv_index::{IndexOptions, InsertionOrder, Metric, Strategy};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::bench::Bench;
use crate::build::Built;
use crate::data::{BUCKETS, vectors_of};
use crate::measure::Workload;
use crate::table::{figure, header, row, share};
use crate::truth::Task;

pub fn strategies(bench: &Bench) -> Result<()> {
    let index = &bench.default_index()?.index;
    header(&bench.data, "Filter | Strategy | ms at recall 0.90 | ms at 0.95");
    for (filter, buckets) in [("none", BUCKETS), ("10%", BUCKETS / 10)] {
        let mut workload = Workload::new(&bench.data, Task { buckets, ..Task::USUAL })?;
        for strategy in [Strategy::Graph, Strategy::Navigation, Strategy::Both] {
            workload.strategy = strategy;
            let [low, high] = workload.ms_at(index, [0.90, 0.95])?;
            row!(filter, format!("{strategy:?}"), figure(low), figure(high));
        }
    }
    Ok(())
}

pub fn builds(bench: &Bench) -> Result<()> {
    let data = bench.prefix(8000, 100);
    let mut workload = Workload::new(&data, Task::USUAL)?;
    header(&data, "Build | CPU s | Graph alone: ms at recall 0.90 | at 0.95 | Both: ms at 0.90 | at 0.95");
    for (name, accelerated, order) in [
        ("accelerated similarity, shuffled", true, InsertionOrder::Shuffled),
        ("full similarity, shuffled", false, InsertionOrder::Shuffled),
        ("accelerated similarity, descending LID", true, InsertionOrder::DescendingLid),
    ] {
        let mut options = IndexOptions::new(data.dim);
        (options.accelerated_edges, options.insertion_order) = (accelerated, order);
        let built = Built::new(&data, options)?;
        let mut cells = |strategy| -> Result<String> {
            workload.strategy = strategy;
            Ok(workload.ms_at(&built.index, [0.90, 0.95])?.map(figure).join(" | "))
        };
        row!(name, figure(built.cost.cpu_seconds), cells(Strategy::Graph)?, cells(Strategy::Both)?);
    }
    Ok(())
}

/// Whether documents that are close under the edge weight score alike across queries.
pub fn consistency(bench: &Bench) -> Result<()> {
    const NEAR: usize = 10;
    let data = bench.prefix(1000, 200);
    ensure!(data.documents > NEAR && data.queries.len() > 2, "this needs over {NEAR} documents and 2 queries");
    let documents = data.load()?;
    let documents = vectors_of(&documents);
    let scores = data.queries.iter().map(|query| Ok(maxsim(query, &documents, data.dim)?));
    let scores: Vec<Vec<f32>> = scores.collect::<Result<_>>()?;
    // Some queries score high on everything, which makes any two documents correlate.
    let centred: Vec<Vec<f32>> = scores.iter().map(|row| centre(row)).collect();

    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let (mut nearest, mut near, mut random) = (Vec::new(), Vec::new(), Vec::new());
    for anchor in (0..documents.len()).step_by(documents.len().div_ceil(50)) {
        let weigh =
            |other: usize| Ok((edge_weight(documents[anchor], documents[other], data.dim, Metric::Dot)?, other));
        let others = (0..documents.len()).into_par_iter().filter(|other| *other != anchor);
        let mut others: Vec<(f32, usize)> = others.map(weigh).collect::<Result<_>>()?;
        others.sort_by(|a, b| b.0.total_cmp(&a.0));
        let pair = |rank: usize| (anchor, others[rank].1);
        nearest.push(pair(0));
        near.extend((0..NEAR).map(pair));
        random.extend((0..NEAR).map(|_| pair(rng.random_range(0..others.len()))));
    }

    header(&data, "Pairs | Count | Mean correlation of scores across queries | With each query's mean taken off");
    for (name, pairs) in [("nearest under f", nearest), ("10 nearest under f", near), ("random", random)] {
        let mean_correlation = |scores: &[Vec<f32>]| {
            let column = |document: usize| scores.iter().map(|row| row[document]).collect::<Vec<_>>();
            pairs.iter().map(|(a, b)| correlation(&column(*a), &column(*b))).sum::<f64>() / pairs.len() as f64
        };
        row!(name, pairs.len(), share(mean_correlation(&scores)), share(mean_correlation(&centred)));
    }
    Ok(())
}

fn centre(values: &[f32]) -> Vec<f32> {
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    values.iter().map(|value| value - mean).collect()
}

/// Pearson's.
fn correlation(a: &[f32], b: &[f32]) -> f64 {
    mv_quant::Metric::Cosine.similarity(&centre(a), &centre(b)).into()
}

#[test]
fn correlation_ignores_offset_and_scale() {
    assert!((correlation(&[1.0, 2.0, 3.0], &[50.0, 30.0, 10.0]) + 1.0).abs() < 1e-6);
    assert!((correlation(&[1.0, 2.0, 3.0], &[1.0, 3.0, 2.0]) - 0.5).abs() < 1e-6);
}
