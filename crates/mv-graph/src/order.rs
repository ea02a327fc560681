//! The order in which nodes are linked, which moves recall as much as the parameters do.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::links::Links;
use crate::walk::Walk;
use crate::{AbstractEstimator, Codes};

const LID_NEIGHBOURS: usize = 100;

/// The order in which the nodes of one call are linked. It never changes their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum InsertionOrder {
    /// By a seeded hash of each code, so that the input's own order does not matter.
    #[default]
    Shuffled,
    /// By falling local intrinsic dimensionality, from 100 neighbours. Finding those takes a first, shuffled build.
    DescendingLid,
}

/// The maximum-likelihood estimate of the dimension around a point, from the distances to its nearest neighbours.
///
/// Zero distances are left out. If the rest are all equal, it is infinite; if there are none, zero.
pub fn local_intrinsic_dimensionality(distances: &[f32]) -> f32 {
    let farthest = distances.iter().copied().fold(0.0, f32::max);
    let logs: Vec<f32> =
        distances.iter().filter(|distance| **distance > 0.0).map(|distance| (farthest / distance).ln()).collect();
    if logs.is_empty() { 0.0 } else { logs.len() as f32 / logs.iter().sum::<f32>() }
}

/// SplitMix64's finalizer.
pub(crate) fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

/// The highest layer that a node is to be on. Each holds one in `m` of the nodes of the one below.
pub(crate) fn draw_level(node: u32, m: usize, seed: u64) -> usize {
    let bits = mix(mix(!seed) ^ u64::from(node)) >> (u64::BITS - f64::MANTISSA_DIGITS);
    let uniform = (bits + 1) as f64 / (1u64 << f64::MANTISSA_DIGITS) as f64;
    (-uniform.ln() / (m as f64).ln()) as usize
}

pub(crate) fn shuffle(nodes: &mut [u32], codes: &Codes, seed: u64) {
    let word = |bytes: &[u8]| bytes.iter().fold(1, |word, byte| word << 8 | u64::from(*byte));
    nodes.par_sort_by_cached_key(|node| codes.get(*node).chunks(7).fold(seed, |hash, bytes| mix(hash ^ word(bytes))));
}

pub(crate) fn sort_by_falling_lid<E: AbstractEstimator>(
    nodes: &mut [u32],
    estimator: &E,
    codes: &Codes,
    links: &Links,
) {
    let to_self = |node| estimator.compare(&estimator.prepare_code(codes.get(node)), codes.get(node));
    nodes.par_sort_by_cached_key(|node| {
        let (query, own) = (estimator.prepare_code(codes.get(*node)), to_self(*node));
        let mut scorer = |nodes: &[u32], out: &mut [f32]| estimator.compare_many(&query, codes, nodes, out);
        let walk = Walk::search(links, LID_NEIGHBOURS + 1, &mut scorer);
        let others = walk.results().filter(|other| other.node != *node);
        // For the cosine and for L2, this is a multiple of the Euclidean distance.
        let distances: Vec<f32> = others.map(|other| (own - other.score).max(0.0).sqrt()).collect();
        std::cmp::Reverse(local_intrinsic_dimensionality(&distances).to_bits())
    });
}
