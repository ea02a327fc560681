//! Crowds: many near-equal vectors in one document, such as the blank patches of a page's margins.
//!
//! A crowd says no more than one of its vectors does. Left in, it would take the centroids, make up the trial queries,
//! and be read by every search. It is stored whole all the same, and counts in every score that a user sees.

use mv_kernels::{FloatLanes, LANES, Measure, active};

use super::Stored;
use crate::constants::calibration::{CROWD_SHARE, LEAST_CROWD, NEAR_EQUAL, SAMPLED_VECTORS};

/// Steps of this share of a length never fall into a pattern, as margins do.
const GOLDEN_STEP: f64 = 0.618_033_988_75;
/// Documents on which the distance between unrelated vectors is measured.
const MEASURED_DOCUMENTS: usize = 64;
/// The squared distance between two unrelated vectors of length one.
const UNRELATED: f32 = 2.0;

/// The place of this turn, among so many.
fn scattered(turn: usize, places: usize) -> usize {
    ((turn as f64 * GOLDEN_STEP).fract() * places as f64) as usize
}

/// What a vector is to its document.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Distinct,
    /// It stands for a crowd.
    Leader,
    Follower,
}

#[derive(Clone, Copy)]
pub(crate) struct Crowds {
    dim: usize,
    /// The squared distance between unrelated vectors.
    unrelated: f32,
}

impl Crowds {
    /// For vectors that are placed in a [`Space`](super::Space).
    pub(crate) fn in_space(dim: usize) -> Self {
        Self { dim, unrelated: UNRELATED }
    }

    /// For vectors like those of `sample`. A mean distance would be a crowd's own, so this goes by the greatest.
    pub(crate) fn fit(sample: &[Stored], dim: usize) -> Self {
        let width = |document: &Stored| {
            let vectors = document.window(0, SAMPLED_VECTORS).decode();
            vectors.chunks_exact(dim).map(|other| active().squared_l2(&vectors[..dim], other)).fold(0.0, f32::max)
        };
        let long_enough = sample.iter().filter(|document| document.rows() >= LEAST_CROWD);
        let widths: Vec<f32> = long_enough.take(MEASURED_DOCUMENTS).map(width).collect();
        Self { dim, unrelated: widths.iter().sum::<f32>() / widths.len().max(1) as f32 }
    }

    /// The role of each of a document's vectors; none if it has no crowd.
    pub(crate) fn roles(&self, vectors: &[f32]) -> Option<Vec<Role>> {
        let rows = vectors.len() / self.dim;
        if rows < LEAST_CROWD {
            return None;
        }
        // A crowd is so large that one of a few probes falls into it.
        let probes: [usize; LANES] = std::array::from_fn(|at| scattered(at, rows));
        let vector = |row: usize| &vectors[row * self.dim..][..self.dim];
        let mut nearness = vec![[0.0; LANES]; rows];
        active().score_floats(
            &FloatLanes::new(&probes.map(vector).concat(), self.dim, Measure::L2),
            vectors,
            &mut nearness,
        );

        let mut roles = vec![Role::Distinct; rows];
        for (lane, probe) in probes.into_iter().enumerate() {
            // Short vectors lie close together without being alike.
            let unrelated = self.unrelated.min(UNRELATED * active().dot(vector(probe), vector(probe)));
            let is_near = |row: &usize| -nearness[*row][lane] <= NEAR_EQUAL * unrelated;
            if (0..rows).filter(is_near).count() >= LEAST_CROWD.max(rows / CROWD_SHARE) {
                let is_new = roles[probe] == Role::Distinct;
                for row in (0..rows).filter(is_near) {
                    if roles[row] == Role::Distinct {
                        roles[row] = if is_new && row == probe { Role::Leader } else { Role::Follower };
                    }
                }
            }
        }
        roles.contains(&Role::Leader).then_some(roles)
    }

    /// About `count` vectors, spread over all of `documents`.
    pub(crate) fn spread_over(&self, documents: &[Stored], count: usize) -> Vec<f32> {
        let each = count.div_ceil(documents.len().max(1));
        let mut vectors = Vec::new();
        for (turn, document) in documents.iter().step_by(documents.len().div_ceil(count).max(1)).enumerate() {
            let sampled = self.sampled(document);
            let rows = sampled.len() / self.dim;
            // The start moves on, since models give their first vectors a role of their own.
            let first = scattered(turn, rows.saturating_sub(each) + 1);
            vectors.extend_from_slice(&sampled[first * self.dim..][..each.min(rows) * self.dim]);
        }
        vectors
    }

    /// What a document adds to a sample: its vectors, up to a limit, with one for each crowd.
    pub(crate) fn sampled(&self, document: &Stored) -> Vec<f32> {
        let vectors = document.window(0, SAMPLED_VECTORS).decode();
        let Some(roles) = self.roles(&vectors) else { return vectors.into_owned() };
        let kept = vectors.chunks_exact(self.dim).zip(roles).filter(|(_, role)| *role != Role::Follower);
        kept.flat_map(|(vector, _)| vector).copied().collect()
    }
}
