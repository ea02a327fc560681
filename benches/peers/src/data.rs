//! Unit vectors and queries from a folder, and the truth about them.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub const K: usize = 10;

/// A node this close to the `K`th best is as good, since duplicates and rounding make ties.
const TIE: f32 = 1e-6;

pub struct Data {
    pub dim: usize,
    pub vectors: Vec<Vec<f32>>,
    pub queries: Vec<Vec<f32>>,
}

impl Data {
    pub fn read(folder: &Path) -> Result<Self> {
        let (vectors, queries) = (read_rows(&folder.join("vectors.npy"))?, read_rows(&folder.join("queries.npy"))?);
        ensure!(vectors.len() >= K && !queries.is_empty(), "the folder has too few vectors");
        ensure!(vectors[0].len() == queries[0].len(), "the queries' dimension is not the vectors'");
        Ok(Self { dim: vectors[0].len(), vectors, queries })
    }

    fn score(&self, query: &[f32], node: u32) -> f32 {
        mv_kernels::active().dot(query, &self.vectors[node as usize])
    }

    /// For each query, the least score that counts as one of the `K` best among the accepted nodes.
    pub fn thresholds(&self, accept: impl Fn(u32) -> bool) -> Vec<f32> {
        let threshold = |query: &Vec<f32>| {
            let accepted = (0..self.vectors.len() as u32).filter(|node| accept(*node));
            let mut scores: Vec<f32> = accepted.map(|node| self.score(query, node)).collect();
            scores.resize(scores.len().max(K), f32::NEG_INFINITY);
            *scores.select_nth_unstable_by(K - 1, |a, b| b.total_cmp(a)).1 - TIE
        };
        self.queries.iter().map(threshold).collect()
    }

    pub fn recall(&self, found: &[Vec<u32>], thresholds: &[f32]) -> f64 {
        let mut hits = 0;
        for ((query, nodes), threshold) in self.queries.iter().zip(found).zip(thresholds) {
            hits += nodes.iter().filter(|node| self.score(query, **node) >= *threshold).count();
        }
        hits as f64 / (K * self.queries.len()) as f64
    }
}

/// The rows along the last axis of an array of f32, scaled to unit length.
fn read_rows(path: &Path) -> Result<Vec<Vec<f32>>> {
    let read = || -> Result<Vec<Vec<f32>>> {
        let file = npyz::NpyFile::new(BufReader::new(File::open(path)?))?;
        let dim = *file.shape().last().filter(|dim| **dim > 0).context("it has no rows")? as usize;
        let mut rows: Vec<Vec<f32>> = file.into_vec::<f32>()?.chunks(dim).map(<[f32]>::to_vec).collect();
        rows.iter_mut().for_each(|row| mv_graph::quant::normalize(row));
        Ok(rows)
    };
    read().with_context(|| format!("could not read {}", path.display()))
}
