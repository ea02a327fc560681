//! How long searches take.

use std::time::Instant;

use serde::Serialize;

use super::percentile;
use crate::{Index, Result, SearchOptions};

/// How long single searches take, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Latency {
    /// The mean.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The 95th percentile.
    pub p95: f64,
    /// The 99th percentile.
    pub p99: f64,
}

impl Latency {
    /// Times each query in turn. Search for them once before, or this measures the disk.
    pub fn measure(index: &Index, queries: &[&[f32]], options: &SearchOptions) -> Result<Self> {
        search_times(index, queries, options).map(Self::of)
    }

    /// Summarizes times in milliseconds.
    pub fn of(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        let [p50, p95, p99] = [50, 95, 99].map(|percent| percentile(&times, percent));
        Self { mean: times.iter().sum::<f64>() / times.len().max(1) as f64, p50, p95, p99 }
    }
}

/// Each query's, in milliseconds.
pub(super) fn search_times(index: &Index, queries: &[&[f32]], options: &SearchOptions) -> Result<Vec<f64>> {
    let time = |query: &&[f32]| {
        let start = Instant::now();
        index.search(query, options).map(|_| start.elapsed().as_secs_f64() * 1e3)
    };
    queries.iter().map(time).collect()
}

#[test]
fn percentiles_are_nearest_ranks() {
    let latency = Latency::of((1..=200).rev().map(f64::from).collect());
    assert_eq!(latency, Latency { mean: 100.5, p50: 100.0, p95: 190.0, p99: 198.0 });
    assert_eq!(Latency::of(vec![3.0]).p50, 3.0);
}
