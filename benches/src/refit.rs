//! Fits the search's constants to the data at hand, one at a time, and prints the values to put in `fitted.rs`.

use std::time::Instant;

use anyhow::Result;
use mv_index::{Aim, Fitted, Hit, Index, SearchLog, SearchOptions, Strategy};

use crate::bench::Bench;
use crate::table::{figure, header, row};

const K: usize = 10;
/// An effort at which estimating every document finds what a scan does.
const REFERENCE_EF: usize = 600;
/// Each constant is tried at these multiples of its value.
const STEPS: [f32; 2] = [0.75, 1.33];
/// The constants affect each other, so each is visited more than once.
const SWEEPS: usize = 2;
/// A change must lower the loss by this much, which is more than its noise.
const LEAST_GAIN: f64 = 0.02;
/// Times are compared where a search misses this share of a scan's hits.
const MISSES: f64 = 0.03;
/// The efforts of the first round that are measured, around that point.
const EFFORTS: [usize; 3] = [30, 60, 120];
/// Keeps the logarithms finite where nothing is missed, or expected to be.
const LEAST_MISSES: f64 = 1e-3;

struct Trials<'a> {
    index: &'a Index,
    queries: Vec<&'a [f32]>,
    /// Each query's k-th best score from stored codes.
    thresholds: Vec<f32>,
}

/// One query's first round.
struct Round {
    misses: f64,
    expected_misses: f64,
    seconds: f64,
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

impl Trials<'_> {
    fn rounds(&self, fitted: &Fitted, ef: usize) -> Result<Vec<Round>> {
        let round = |(query, threshold): (&&[f32], &f32)| {
            let log = SearchLog::default();
            let options = SearchOptions { ef: Some(ef), log: Some(&log), fitted, ..SearchOptions::top(K) };
            let start = Instant::now();
            let hits = self.index.search(query, &options)?;
            Ok(Round {
                seconds: start.elapsed().as_secs_f64(),
                misses: hits.iter().filter(|hit| hit.score < *threshold).count() as f64 / K as f64,
                expected_misses: log.report().expected_misses.into(),
            })
        };
        self.queries.iter().zip(&self.thresholds).map(round).collect()
    }

    /// Lower is better, and a difference is a share: of the time, or of the likelihood of each miss.
    fn loss(&self, fitted: &Fitted, aim: Aim) -> Result<f64> {
        let by_effort: Vec<Vec<Round>> = EFFORTS.iter().map(|ef| self.rounds(fitted, *ef)).collect::<Result<_>>()?;
        let misses = |rounds: &[Round]| mean(rounds.iter().map(|round| round.misses)).max(LEAST_MISSES);
        Ok(match aim {
            Aim::Speed => {
                let time = |rounds: &[Round]| mean(rounds.iter().map(|round| round.seconds));
                let points: Vec<_> = by_effort.iter().map(|rounds| (misses(rounds).ln(), time(rounds).ln())).collect();
                on_line(&points, MISSES.ln())
            }
            Aim::Truth => mean(by_effort.iter().map(|rounds| mean(rounds.iter().map(surprise)) / misses(rounds))),
        })
    }
}

/// Minus the log-likelihood of a round's misses, if they are Poisson with the expected mean, up to a constant.
fn surprise(round: &Round) -> f64 {
    let expected = round.expected_misses.max(LEAST_MISSES);
    expected - round.misses * expected.ln()
}

/// The height at `x` of the least-squares line through `points`.
fn on_line(points: &[(f64, f64)], x: f64) -> f64 {
    let mean_x = mean(points.iter().map(|point| point.0));
    let mean_y = mean(points.iter().map(|point| point.1));
    let covariance: f64 = points.iter().map(|(x, y)| (x - mean_x) * (y - mean_y)).sum();
    let variance: f64 = points.iter().map(|(x, _)| (x - mean_x).powi(2)).sum();
    mean_y + covariance / variance.max(f64::MIN_POSITIVE) * (x - mean_x)
}

pub fn run(bench: &Bench) -> Result<()> {
    let index = &bench.default_index()?.index;
    let queries = bench.data.query_slices();
    let deep = SearchOptions { ef: Some(REFERENCE_EF), strategy: Strategy::Estimates, ..SearchOptions::top(K) };
    let kth_score = |hits: &Vec<Hit>| hits.last().map_or(f32::NEG_INFINITY, |hit| hit.score);
    let thresholds = index.search_batch(&queries, &deep)?.iter().map(kth_score).collect();
    let trials = Trials { index, queries, thresholds };

    let mut before = Fitted::ONE_ROUND;
    let mut best = before;
    let aims: Vec<Aim> = before.named().into_iter().map(|(_, aim, _)| aim).collect();
    for (at, aim) in aims.iter().enumerate().cycle().take(SWEEPS * aims.len()) {
        // Measured again for each constant, since the machine's speed drifts.
        let loss = trials.loss(&best, *aim)?;
        for step in STEPS {
            let mut trial = best;
            *trial.named()[at].2 *= step;
            if trials.loss(&trial, *aim)? < loss - LEAST_GAIN {
                best = trial;
                break;
            }
        }
    }
    header(format_args!("Fitted to {}", bench.data), "Constant | Aim | Now | Fitted");
    for ((name, aim, now), (_, _, fitted)) in before.named().into_iter().zip(best.named()) {
        row!(name, format!("{aim:?}"), figure(f64::from(*now)), figure(f64::from(*fitted)));
    }
    Ok(())
}

#[test]
fn a_line_is_fitted_and_extended() {
    assert_eq!(on_line(&[(0.0, 1.0), (1.0, 3.0), (2.0, 5.0)], 4.0), 9.0);
    assert_eq!(on_line(&[(1.0, 1.0), (1.0, 3.0)], 4.0), 2.0);
}
