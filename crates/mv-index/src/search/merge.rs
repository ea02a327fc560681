//! Ward merging of near-duplicate query vectors into weighted ones.
//!
//! Kernels work on blocks of lanes, so merging pays only when it frees a whole block. It goes as far as an error budget
//! allows: ColBERT's padded queries halve, while a query of distinct vectors stays as it is.

use mv_kernels::{FloatLanes, LANES, Measure, active};

use super::query::{Query, weighted_mean};
use crate::constants::model::MOST_MERGED;

/// `placed` holds the query's vectors in the space that they are compared in.
pub(crate) fn merge<'a>(query: &'a Query, placed: &[f32], budget: f32) -> Query<'a> {
    let (count, dim) = (query.len(), query.dim());
    let unmerged = || Query::weighted(&*query.vectors, query.weights.clone());
    if count <= LANES || count > MOST_MERGED {
        return unmerged();
    }
    let energy = |(vector, weight): (&[f32], &f32)| weight * active().dot(vector, vector);
    let mut allowance = budget * placed.chunks_exact(dim).zip(&query.weights).map(energy).sum::<f32>();
    let mut ward = Ward::new(placed, dim, &query.weights);
    let (mut leaders, mut accepted): (Vec<usize>, _) = ((0..count).collect(), None);
    for remaining in (LANES..count).rev() {
        let (kept, gone, cost) = ward.join_cheapest();
        allowance -= cost;
        if allowance < 0.0 || allowance.is_nan() {
            break;
        }
        leaders.iter_mut().for_each(|leader| *leader = if *leader == gone { kept } else { *leader });
        if remaining % LANES == 0 {
            accepted = Some(leaders.clone());
        }
    }
    let Some(leaders) = accepted else { return unmerged() };
    let (mut vectors, mut weights, mut members, mut shares) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for leader in (0..count).filter(|row| leaders[*row] == *row) {
        members.clear();
        shares.clear();
        for row in (0..count).filter(|row| leaders[*row] == leader) {
            members.extend_from_slice(&query.vectors[row * dim..][..dim]);
            shares.push(query.weights[row]);
        }
        vectors.extend(weighted_mean(&members, &shares));
        weights.push(shares.iter().sum());
    }
    Query::weighted(vectors, weights)
}

struct Ward {
    /// At `[a * count + b]`, how much joining two clusters adds to the squared error; infinite if it cannot be done.
    costs: Vec<f32>,
    weights: Vec<f32>,
}

impl Ward {
    fn new(vectors: &[f32], dim: usize, weights: &[f32]) -> Self {
        let (count, lanes) = (weights.len(), FloatLanes::new(vectors, dim, Measure::Dot));
        let mut dots = vec![[0.0; LANES]; lanes.blocks() * count];
        active().score_floats(&lanes, vectors, &mut dots);
        let squares: Vec<f32> = (0..count).map(|row| dots[row / LANES * count + row][row % LANES]).collect();
        let weights: Vec<f32> = weights.iter().map(|weight| weight.max(1e-15)).collect();
        let mut costs = vec![0.0; count * count];
        for (a, row) in costs.chunks_exact_mut(count).enumerate() {
            row.chunks_mut(LANES)
                .zip(dots[a..].iter().step_by(count))
                .for_each(|(row, dots)| row.copy_from_slice(&dots[..row.len()]));
            for ((cost, square), weight) in row.iter_mut().zip(&squares).zip(&weights) {
                *cost = (squares[a] + square - 2.0 * *cost).abs() * (weights[a] * weight / (weights[a] + weight));
            }
            row[a] = f32::INFINITY;
        }
        Self { costs, weights }
    }

    /// Returns the cluster that stays, the one that joins it, and the cost.
    fn join_cheapest(&mut self) -> (usize, usize, f32) {
        let Self { costs, weights } = self;
        let count = weights.len();
        // A cost's leading bits and its place in one integer, whose minimum vectorizes.
        let place_mask = (MOST_MERGED * MOST_MERGED - 1) as u32;
        let least = active().vectorize(
            #[inline(always)]
            || {
                let mut least = u32::MAX;
                for (place, cost) in costs.iter().enumerate() {
                    least = least.min(cost.to_bits() & !place_mask | place as u32);
                }
                least
            },
        );
        let place = (least & place_mask) as usize;
        let (kept, gone, cost) = (place / count, place % count, costs[place]);
        // The Lance-Williams update. What is infinite stays so, the pair's own places included.
        let (a, b) = (weights[kept], weights[gone]);
        let mut joined = [0.0; MOST_MERGED];
        let (to_kept, to_gone) = (&costs[kept * count..][..count], &costs[gone * count..][..count]);
        for (((joined, to_kept), to_gone), c) in joined.iter_mut().zip(to_kept).zip(to_gone).zip(&*weights) {
            *joined = (((a + c) * to_kept + (b + c) * to_gone - c * cost) / (a + b + c)).abs();
        }
        for (row, joined) in costs.chunks_exact_mut(count).zip(joined) {
            row[kept] = joined;
            row[gone] = f32::INFINITY;
        }
        costs[kept * count..][..count].copy_from_slice(&joined[..count]);
        costs[gone * count..][..count].fill(f32::INFINITY);
        weights[kept] += weights[gone];
        (kept, gone, cost)
    }
}
