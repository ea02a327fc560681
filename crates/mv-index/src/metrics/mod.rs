//! Judging searches: against relevance labels, against exact scores, and by the clock.

mod exact;
mod relevance;

use std::time::Instant;

pub use exact::ExactSearch;
pub use relevance::{Labels, Quality};
use serde::Serialize;

use crate::{Hit, Index, Result, SearchOptions};

/// One query's results: ids with their scores, best first.
pub type Ranking = Vec<(String, f32)>;

/// The ids and scores of hits.
pub fn ranking(hits: Vec<Hit>) -> Ranking {
    hits.into_iter().map(|hit| (hit.id, hit.score)).collect()
}

/// The least of the `sorted` values that `percent` of them do not exceed; zero if there are none.
pub(crate) fn percentile<T: Copy + Default>(sorted: &[T], percent: usize) -> T {
    sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
}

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
        let time = |query: &&[f32]| {
            let start = Instant::now();
            index.search(query, options).map(|_| start.elapsed().as_secs_f64() * 1e3)
        };
        queries.iter().map(time).collect::<Result<_>>().map(Self::of)
    }

    fn of(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        let [p50, p95, p99] = [50, 95, 99].map(|percent| percentile(&times, percent));
        Self { mean: times.iter().sum::<f64>() / times.len().max(1) as f64, p50, p95, p99 }
    }
}

#[test]
fn percentiles_are_nearest_ranks() {
    let latency = Latency::of((1..=200).rev().map(f64::from).collect());
    assert_eq!(latency, Latency { mean: 100.5, p50: 100.0, p95: 190.0, p99: 198.0 });
    assert_eq!(Latency::of(vec![3.0]).p50, 3.0);
}
