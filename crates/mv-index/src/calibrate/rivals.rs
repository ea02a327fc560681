//! How close each new document's nearest rival is.
//!
//! Documents whose vectors lie a distance `d` apart score within about `d` of each other, whatever the query. Codes
//! with an error `e` then put a share `atan(sqrt(2) e / d) / pi` of such a group's better half into its worse half.

use std::f32::consts::{PI, SQRT_2};

use mv_kernels::{FloatLanes, LANES, Measure, active};
use rayon::prelude::*;

use super::fingerprint::candidates;
use crate::constants::calibration::{CLOSE_RIVAL, EDIT_ALLOWANCE, LEAST_GROUP, RIVALS_SOUGHT, SAMPLED_VECTORS};
use crate::model::{Crowds, Space, Stored};
use crate::search::{Allowed, Plan, Query, Search};
use crate::snapshot::{RAW, Snapshot};
use crate::{Progress, Result, SearchOptions, Stage};

/// The largest error of a code that causes only this share of misses among rivals so far apart.
pub(crate) fn tolerable_error(distance: f32, misses: f32) -> f32 {
    distance * (PI * misses.min(0.25)).tan() / SQRT_2
}

/// For each raw document, the distance to its nearest rival among the others or in `snapshot`, if that is close.
pub(crate) fn rival_distances(
    snapshot: &Snapshot,
    documents: &[Stored],
    space: &Space,
    progress: &Progress,
) -> Result<Vec<Option<f32>>> {
    let live = Allowed::live(snapshot);
    let routed = &live.within(snapshot, |part| snapshot.router_of(part).is_some());
    let crowds = Crowds::fit(documents, space.dim());
    let close = CLOSE_RIVAL * space.scale;
    let nearest = |(document, candidates): (&Stored, [[Option<u32>; 2]; _])| {
        progress.report(Stage::Encoding, 0, documents.len())?;
        let mut others: Vec<u32> = candidates.into_iter().flatten().flatten().collect();
        others.sort_unstable();
        others.dedup();
        if others.len() < LEAST_GROUP && routed.count == 0 {
            return Ok(None);
        }
        let probes = Probes::of(&crowds.sampled(document), space.dim());
        let mut in_group: Vec<f32> =
            others.iter().filter_map(|other| probes.distance_to(&documents[*other as usize], close)).collect();
        in_group.sort_by(f32::total_cmp);
        let mut distances = Vec::from_iter(in_group.get(LEAST_GROUP - 1).copied());

        let query = &Query::weighted(&probes.vectors, vec![1.0; probes.count]);
        let options = &SearchOptions::top(RIVALS_SOUGHT);
        for found in (Search { snapshot, allowed: routed, query, options, sources: &[] }).run(Plan::QUICKEST)?.0 {
            distances.extend(probes.distance_to(&snapshot.stored(found.address)?, close));
        }
        Ok(distances.into_iter().min_by(f32::total_cmp))
    };
    documents.par_iter().zip(candidates(documents, &space.mean)).map(nearest).collect()
}

/// One block of a document's vectors, spread over it.
struct Probes {
    vectors: Vec<f32>,
    count: usize,
    lanes: FloatLanes,
}

impl Probes {
    fn of(vectors: &[f32], dim: usize) -> Self {
        let rows = vectors.len() / dim;
        let count = rows.min(LANES);
        let vectors: Vec<f32> = (0..count).flat_map(|at| &vectors[at * rows / count * dim..][..dim]).copied().collect();
        Self { lanes: FloatLanes::new(&vectors, dim, Measure::L2), vectors, count }
    }

    /// Their usual distance to the rival's nearest vectors, if that is under `close`.
    ///
    /// Copies have equal errors, so they do not count.
    fn distance_to(&self, rival: &Stored, close: f32) -> Option<f32> {
        let theirs = rival.window(0, SAMPLED_VECTORS).decode();
        let squares = |lanes: &FloatLanes| {
            let mut best = [[f32::NEG_INFINITY; LANES]];
            active().raise_floats(lanes, &theirs, &mut best);
            best[0].map(|best| -best)
        };
        let raw = squares(&self.lanes);
        // Most are far, and need no test for copies.
        if raw[..self.count].iter().filter(|square| **square >= close * close).count() > self.count * 3 / 4 {
            return None;
        }
        let as_coded = if rival.number == RAW {
            raw
        } else {
            let restored = rival.codec.decode(&rival.codec.encode(self.vectors.clone())).into_owned();
            squares(&FloatLanes::new(&restored, self.vectors.len() / self.count, Measure::L2))
        };
        let differing = (0..self.count).filter(|lane| as_coded[*lane] > 0.0);
        let mut distances: Vec<f32> = differing.map(|lane| raw[lane].sqrt()).collect();
        distances.sort_by(f32::total_cmp);
        let median = *distances.get(distances.len() / 2)?;
        let mean = distances.iter().sum::<f32>() / distances.len() as f32;
        // A few vectors that were replaced set a version apart only for the queries that match them.
        Some(mean.min(EDIT_ALLOWANCE * median)).filter(|distance| *distance < close)
    }
}
