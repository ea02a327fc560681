//! Judging searches: against relevance labels, against exact scores, and by the clock.

mod curve;
mod exact;
mod latency;
mod live;
mod meter;
mod relevance;
mod sample;

pub use curve::{Point, Truth, curve};
pub use exact::ExactSearch;
pub use latency::Latency;
pub use live::{Estimate, LiveRecall, Replay};
pub use meter::RecallMeter;
pub use relevance::{Labels, Quality, drop_own_hit};

use crate::Hit;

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
