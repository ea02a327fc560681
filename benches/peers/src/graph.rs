//! Searches at equal recall, and under filters.

use std::path::Path;

use anyhow::Result;

use crate::data::Data;
use crate::engines::{Engine, NAMES};
use crate::timing::{ROUNDS, timed};

const EFS: [usize; 13] = [10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 448, 640];
const RECALLS: [f64; 3] = [0.9, 0.95, 0.99];

/// Filters pass one node in so many.
const FILTERS: [u32; 4] = [2, 10, 100, 1000];
const FILTERED_EF: usize = 64;
/// Few, since a peer may take the time of a whole scan for each.
const FILTERED_QUERIES: usize = 50;

#[derive(Clone, Copy)]
struct Point {
    ef: usize,
    recall: f64,
    microseconds: f64,
}

struct Rival<'a> {
    name: &'a str,
    engine: Engine,
    build_seconds: f64,
    curve: Vec<Point>,
}

pub fn run(folder: &Path, names: &[&str]) -> Result<()> {
    let mut data = Data::read(folder)?;
    let thresholds = data.thresholds(|_| true);
    let mut rivals = Vec::new();
    for name in if names.is_empty() { &NAMES } else { names } {
        eprintln!("building {name}");
        let (engine, build_seconds) = timed(|| Engine::build(name, &data));
        let engine = engine?;
        rivals.push(Rival { name, curve: curve(&engine, &data, &thresholds)?, engine, build_seconds });
    }
    for _ in 0..ROUNDS {
        for Rival { engine, curve, .. } in &mut rivals {
            for point in curve {
                let (_, microseconds) = search_all(&data, |query| engine.search(query, point.ef))?;
                point.microseconds = point.microseconds.min(microseconds);
            }
        }
    }
    println!("| Engine | Build, s | µs at recall 0.90 | 0.95 | 0.99 |\n|---|---|---|---|---|");
    for Rival { name, build_seconds, curve, .. } in &rivals {
        let times = RECALLS.map(|recall| time_at(curve, recall).map_or("-".into(), |time| format!("{time:.0}")));
        println!("| {name} | {build_seconds:.1} | {} |", times.join(" | "));
    }
    data.queries.truncate(FILTERED_QUERIES);
    compare_filters(&rivals, &data)
}

/// What each query finds, and the mean microseconds.
fn search_all(data: &Data, search: impl Fn(&[f32]) -> Result<Vec<u32>>) -> Result<(Vec<Vec<u32>>, f64)> {
    let (found, seconds) = timed(|| data.queries.iter().map(|query| search(query)).collect::<Result<_>>());
    Ok((found?, seconds * 1e6 / data.queries.len() as f64))
}

/// The points on either side of each recall that is reached.
fn curve(engine: &Engine, data: &Data, thresholds: &[f32]) -> Result<Vec<Point>> {
    let mut points: Vec<Point> = Vec::new();
    for ef in EFS {
        let (found, microseconds) = search_all(data, |query| engine.search(query, ef))?;
        let recall = data.recall(&found, thresholds);
        points.push(Point { ef, recall, microseconds });
        if RECALLS.iter().all(|wanted| recall >= *wanted) {
            break;
        }
    }
    let firsts = RECALLS.iter().filter_map(|wanted| points.iter().position(|point| point.recall >= *wanted));
    let mut needed: Vec<usize> = firsts.flat_map(|first| [first.saturating_sub(1), first]).collect();
    needed.sort_unstable();
    needed.dedup();
    Ok(needed.into_iter().map(|at| points[at]).collect())
}

/// Interpolated between the two points around `recall`.
fn time_at(curve: &[Point], recall: f64) -> Option<f64> {
    let first = curve.iter().position(|point| point.recall >= recall)?;
    let (below, above) = (curve[first.saturating_sub(1)], curve[first]);
    let share = if first == 0 { 0.0 } else { (recall - below.recall) / (above.recall - below.recall) };
    Some(below.microseconds * (above.microseconds / below.microseconds).powf(share))
}

fn compare_filters(rivals: &[Rival], data: &Data) -> Result<()> {
    let thresholds = FILTERS.map(|period| data.thresholds(|node| node % period == 0));
    println!("\n| Engine | µs (recall) if half pass | A tenth | A hundredth | A thousandth |\n|---|---|---|---|---|");
    for Rival { name, engine, .. } in rivals {
        let mut cells = Vec::new();
        for (period, thresholds) in FILTERS.into_iter().zip(&thresholds) {
            let search = |query: &[f32]| engine.search_filtered(query, FILTERED_EF, |node| node % period == 0);
            let (found, microseconds) = search_all(data, search)?;
            cells.push(format!("{microseconds:.0} ({:.3})", data.recall(&found, thresholds)));
        }
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}
