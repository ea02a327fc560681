//! Finding, among many documents at once, those that may be versions of each other.
//!
//! Versions tend to have the same vector farthest out in a random direction, and that vector tends to lie on the same
//! side of a random plane. Two such vectors' sides make a key, and documents that share a key are candidates.

use mv_kernels::{FloatLanes, LANES, Measure, Scores, active};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::constants::calibration::SAMPLED_VECTORS;
use crate::model::Stored;
use crate::seeded;

/// Each key uses two of a block's directions.
pub(crate) const KEYS: usize = LANES / 2;
/// The planes that a key's first vector is tested on, and its second. Both can be the same vector.
const PLANES: [u32; 2] = [0x0000_0fff, 0x0fff_0000];
/// Each key's planes are so many further on.
const PLANES_STEP: u32 = u32::BITS / KEYS as u32;

struct Directions {
    /// Two blocks, which give a bit each to the sides of a vector.
    lanes: FloatLanes,
    /// Where the planes cross them.
    centre: [Scores; 2],
    dim: usize,
}

impl Directions {
    fn new(mean: &[f32]) -> Self {
        let directions: Vec<f32> = seeded(0).sample_iter(StandardNormal).take(2 * LANES * mean.len()).collect();
        let lanes = FloatLanes::new(&directions, mean.len(), Measure::Dot);
        let mut centre = [[0.0; LANES]; 2];
        active().score_floats(&lanes, mean, &mut centre);
        Self { lanes, centre, dim: mean.len() }
    }

    fn keys(&self, document: &Stored) -> [u64; KEYS] {
        let vectors = document.window(0, SAMPLED_VECTORS).decode();
        let rows = vectors.len() / self.dim;
        let mut scores = vec![[0.0; LANES]; 2 * rows];
        active().score_floats(&self.lanes, &vectors, &mut scores);
        let sides_of_farthest = |lane: usize| {
            let row = (0..rows).max_by(|a, b| scores[*a][lane].total_cmp(&scores[*b][lane])).unwrap_or(0);
            let sides = scores[row].iter().chain(&scores[rows + row]).zip(self.centre.as_flattened());
            sides.fold(0, |bits, (score, centre)| bits << 1 | u32::from(score > centre))
        };
        std::array::from_fn(|key| {
            let half = |at: usize| sides_of_farthest(2 * key + at) & PLANES[at].rotate_left(key as u32 * PLANES_STEP);
            u64::from(half(0)) << u32::BITS | u64::from(half(1))
        })
    }
}

/// For each of `documents` and each key, two other documents that share it, if any do. `mean` is their vectors' mean.
pub(crate) fn candidates(documents: &[Stored], mean: &[f32]) -> Vec<[[Option<u32>; 2]; KEYS]> {
    let directions = Directions::new(mean);
    let keys: Vec<[u64; KEYS]> = documents.par_iter().map(|document| directions.keys(document)).collect();
    let mut candidates = vec![[[None; 2]; KEYS]; documents.len()];
    for key in 0..KEYS {
        let mut sorted: Vec<(u64, u32)> = keys.iter().map(|keys| keys[key]).zip(0..).collect();
        sorted.par_sort_unstable();
        for sharing in sorted.chunk_by(|a, b| a.0 == b.0).filter(|sharing| sharing.len() > 1) {
            // Each key pairs them up differently, so that a document's copies do not hide its versions.
            let others = sharing.iter().cycle().skip(1 + key % (sharing.len() - 1));
            for ((_, document), (_, other)) in sharing.iter().zip(others) {
                candidates[*document as usize][key][0] = Some(*other);
                candidates[*other as usize][key][1] = Some(*document);
            }
        }
    }
    candidates
}
