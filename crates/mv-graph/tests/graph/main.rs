//! The graph against exhaustive search, and its invariants.
#![cfg(feature = "quant")]

mod building;
mod compacting;
mod filtering;
mod saving;

use mv_graph::*;
use mv_quant::{Encoder, EncoderOptions, Encoding, Metric};
use rand::{RngExt, SeedableRng};

const DIM: usize = 16;

fn points(count: usize, seed: u64) -> Vec<Vec<f32>> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| (0..DIM).map(|_| rng.random_range(-1.0..1.0)).collect()).collect()
}

fn graph_of(points: &[Vec<f32>], encoding: Encoding, mode: Mode, options: BuildOptions) -> Hnsw<Encoder> {
    let fitting = EncoderOptions { metric: Metric::L2, ..Default::default() };
    let mut graph = Hnsw::new(Encoder::fit(encoding, DIM, &points.concat(), &fitting).unwrap(), mode, options);
    graph.insert(&points.iter().collect::<Vec<_>>());
    graph.check().unwrap();
    graph
}

fn exact_graph(points: &[Vec<f32>], options: BuildOptions) -> Hnsw<Encoder> {
    graph_of(points, Encoding::F32, Mode::Asymmetric, options)
}

fn recall(data: &[Vec<f32>], search: impl Fn(&[f32]) -> Vec<Neighbour>) -> f32 {
    let hits = points(40, 99).into_iter().map(|query| {
        let mut scores: Vec<f32> = data.iter().map(|point| Metric::L2.similarity(&query, point)).collect();
        let tenth = *scores.select_nth_unstable_by(9, |a, b| b.total_cmp(a)).1;
        search(&query).iter().filter(|found| Metric::L2.similarity(&query, &data[found.node as usize]) >= tenth).count()
    });
    hits.sum::<usize>() as f32 / 400.0
}

fn nodes_of(found: Vec<Neighbour>) -> Vec<u32> {
    found.into_iter().map(|found| found.node).collect()
}
