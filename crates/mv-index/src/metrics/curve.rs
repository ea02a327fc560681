//! Recall against latency, at efforts around one of interest.

use std::time::{Duration, Instant};

use super::latency::search_times;
use super::{ExactSearch, Latency, Ranking, RecallMeter, percentile, ranking};
use crate::search::Plan;
use crate::{Index, Recall, Result, SearchOptions};

/// The other efforts, as multiples of the one of interest.
const EFFORT_FACTORS: [f64; 6] = [0.25, 0.5, 0.7, 1.4, 2.0, 4.0];
/// A query's time is the median of this many. The efforts take turns, so a busy spell does not fall on just one.
const TIMING_ROUNDS: usize = 3;
/// No round starts later than this: searches so slow are steady enough.
const TIMING_BUDGET: Duration = Duration::from_secs(3);

/// The true best documents of some queries.
pub enum Truth<'a> {
    /// From the original vectors.
    Original(ExactSearch<'a>),
    /// From the stored codes.
    Stored(RecallMeter<'a>),
}

/// What searches at one effort gave.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Point {
    /// With the effort.
    pub recall: Recall,
    /// Of warm searches, one at a time.
    pub latency: Latency,
    /// Whether a search that names no effort gets this one.
    pub is_default: bool,
    /// Whether this is the effort of interest.
    pub is_chosen: bool,
}

/// Measures at `ef`, at the default effort and at several others, in order of effort. `truth` is that of `queries`.
pub fn curve(index: &Index, queries: &[&[f32]], truth: &Truth, ef: Option<usize>) -> Result<Vec<Point>> {
    let k = match truth {
        Truth::Original(exact) => exact.k,
        Truth::Stored(meter) => meter.k,
    };
    let documents = index.len()?;
    let default = Plan::new(&*index.snapshot()?, &SearchOptions::top(k)).ef().unwrap_or(usize::MAX);
    let efforts = efforts(ef.unwrap_or(default), default, k, documents);
    // The default spends its effort otherwise than a search that names the same.
    let named = |effort: usize| Some(effort).filter(|effort| *effort != default || ef == Some(default));
    let options = |ef: usize| SearchOptions { ef: named(ef), ..SearchOptions::top(k) };

    let mut recalls = Vec::new();
    for &ef in &efforts {
        recalls.push(match truth {
            Truth::Stored(meter) => meter.at(named(ef))?,
            Truth::Original(exact) => {
                let found: Vec<Ranking> = index.search_batch(queries, &options(ef))?.into_iter().map(ranking).collect();
                exact.recall(&found, (ef < documents).then_some(ef))
            }
        });
    }
    let mut rounds = vec![Vec::new(); efforts.len()];
    let started = Instant::now();
    for _ in (0..TIMING_ROUNDS).take_while(|round| *round == 0 || started.elapsed() < TIMING_BUDGET) {
        for (ef, rounds) in efforts.iter().zip(&mut rounds) {
            rounds.push(search_times(index, queries, &options(*ef))?);
        }
    }
    let point = |at: usize| Point {
        recall: recalls[at],
        latency: Latency::of((0..queries.len()).map(|query| median_time(&rounds[at], query)).collect()),
        is_default: efforts[at] == default,
        is_chosen: efforts[at] == ef.unwrap_or(default),
    };
    Ok((0..efforts.len()).map(point).collect())
}

fn efforts(chosen: usize, default: usize, k: usize, documents: usize) -> Vec<usize> {
    let others = EFFORT_FACTORS.map(|factor| ((chosen as f64 * factor) as usize).max(k));
    let mut efforts: Vec<usize> = others.into_iter().filter(|ef| *ef < documents).chain([chosen, default]).collect();
    efforts.sort_unstable();
    efforts.dedup();
    efforts
}

fn median_time(rounds: &[Vec<f64>], query: usize) -> f64 {
    let mut times: Vec<f64> = rounds.iter().map(|times| times[query]).collect();
    times.sort_by(f64::total_cmp);
    percentile(&times, 50)
}
