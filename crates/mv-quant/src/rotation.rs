//! Random orthogonal maps, which spread a vector's energy evenly over its coordinates.

use mv_kernels::{LANES, active};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::metric::normalize;

/// No entry of an orthogonal matrix passes one, but for rounding.
const MAX_ENTRY: f32 = 1.001;

/// How a [`Rotation`] is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RotationKind {
    /// The Q of a Gaussian matrix: uniform over all rotations, at `dim^2` to apply and `dim^3` to make.
    Qr,
    /// Rounds of random signs and Hadamard transforms: close to uniform, at `dim * log(dim)`.
    Hadamard,
}

/// A random orthogonal map of any dimension.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredRotation")]
pub struct Rotation {
    dim: usize,
    map: Map,
}

#[derive(Deserialize)]
#[serde(rename = "Rotation")]
struct StoredRotation {
    dim: usize,
    map: Map,
}

impl TryFrom<StoredRotation> for Rotation {
    type Error = Error;

    fn try_from(StoredRotation { dim, map }: StoredRotation) -> Result<Self, Error> {
        let is_whole = match &map {
            Map::Rows(rows) => dim.checked_mul(dim) == Some(rows.len()),
            Map::Rounds(factors) => factors.len().is_multiple_of(dim),
        };
        let rotation = Self { dim, map };
        let numbers = rotation.numbers();
        match is_whole && !numbers.is_empty() && numbers.iter().all(|x| x.abs() <= MAX_ENTRY) {
            true => Ok(rotation),
            false => Err(Error::Damaged("its rotation is unsound")),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Map {
    Rows(Vec<f32>),
    /// For each round, a sign per coordinate, times the factor that normalizes the transform where it applies.
    Rounds(Vec<f32>),
}

impl Rotation {
    /// Draws a rotation.
    ///
    /// # Panics
    /// If `dim` is zero.
    pub fn new(kind: RotationKind, dim: usize, seed: u64) -> Self {
        assert!(dim > 0, "a rotation needs at least one dimension");
        let mut rng = crate::seeded(seed);
        let map = match kind {
            RotationKind::Qr => {
                Map::Rows(orthonormalize((0..dim * dim).map(|_| rng.sample(StandardNormal)).collect(), dim))
            }
            RotationKind::Hadamard => {
                let rounds = if dim.is_power_of_two() { 3 } else { 4 };
                let factor = |at: usize| {
                    let window = window(dim, at / dim);
                    let sign = if rng.random() { 1.0 } else { -1.0 };
                    if window.contains(&(at % dim)) { sign / (window.len() as f32).sqrt() } else { sign }
                };
                Map::Rounds((0..rounds * dim).map(factor).collect())
            }
        };
        Self { dim, map }
    }

    /// The dimension of the vectors that it turns.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// All that was drawn.
    pub(crate) fn numbers(&self) -> &[f32] {
        let (Map::Rows(numbers) | Map::Rounds(numbers)) = &self.map;
        numbers
    }

    /// The factors of a Hadamard rotation's rounds; none for a dense one.
    pub(crate) fn factors(&self) -> Option<&[f32]> {
        match &self.map {
            Map::Rounds(factors) => Some(factors),
            Map::Rows(_) => None,
        }
    }

    /// The Hadamard rotation with these factors, if they make whole rounds.
    pub(crate) fn from_factors(dim: usize, factors: &[f32]) -> Option<Self> {
        StoredRotation { dim, map: Map::Rounds(factors.to_vec()) }.try_into().ok()
    }

    /// Rotates a vector in place.
    pub fn apply(&self, vector: &mut [f32]) {
        assert_eq!(vector.len(), self.dim, "the vector's dimension is not the rotation's");
        match &self.map {
            Map::Rows(rows) => {
                let turned: Vec<f32> = rows.chunks_exact(self.dim).map(|row| active().dot(row, vector)).collect();
                vector.copy_from_slice(&turned);
            }
            Map::Rounds(factors) if self.dim.is_power_of_two() && self.dim >= LANES => {
                active().hadamard_rounds(vector, factors);
            }
            Map::Rounds(factors) => active().vectorize(
                #[inline(always)]
                || {
                    for (round, factors) in factors.chunks_exact(self.dim).enumerate() {
                        multiply(vector, factors);
                        active().hadamard(&mut vector[window(self.dim, round)]);
                        mix_halves(vector);
                    }
                },
            ),
        }
    }

    /// Undoes [`Rotation::apply`].
    pub fn invert(&self, vector: &mut [f32]) {
        assert_eq!(vector.len(), self.dim, "the vector's dimension is not the rotation's");
        match &self.map {
            Map::Rows(rows) => {
                let mut restored = vec![0.0; self.dim];
                rows.chunks_exact(self.dim)
                    .zip(&*vector)
                    .for_each(|(row, weight)| add_scaled(&mut restored, row, *weight));
                vector.copy_from_slice(&restored);
            }
            Map::Rounds(factors) => {
                for (round, factors) in factors.chunks_exact(self.dim).enumerate().rev() {
                    mix_halves(vector);
                    active().hadamard(&mut vector[window(self.dim, round)]);
                    multiply(vector, factors);
                }
            }
        }
    }
}

/// The transform needs a power of two, so rounds take the first and the last such stretch in turn.
fn window(dim: usize, round: usize) -> std::ops::Range<usize> {
    let len = 1 << dim.ilog2();
    if round.is_multiple_of(2) { 0..len } else { dim - len..dim }
}

/// Carries energy between the two windows, which may barely overlap. It is its own inverse.
#[inline(always)]
fn mix_halves(vector: &mut [f32]) {
    if !vector.len().is_power_of_two() {
        let (front, back) = vector.split_at_mut(vector.len().div_ceil(2));
        for (a, b) in front.iter_mut().zip(back) {
            (*a, *b) = ((*a + *b) * std::f32::consts::FRAC_1_SQRT_2, (*a - *b) * std::f32::consts::FRAC_1_SQRT_2);
        }
    }
}

#[inline(always)]
fn multiply(vector: &mut [f32], factors: &[f32]) {
    vector.iter_mut().zip(factors).for_each(|(x, factor)| *x *= factor);
}

pub(crate) fn add_scaled(sum: &mut [f32], vector: &[f32], weight: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, x)| *sum += weight * x);
}

/// Gram-Schmidt, with a second pass for what rounding leaves of the first.
fn orthonormalize(mut rows: Vec<f32>, dim: usize) -> Vec<f32> {
    for next in 0..dim {
        let (done, rest) = rows.split_at_mut(next * dim);
        let row = &mut rest[..dim];
        for earlier in done.chunks_exact(dim).chain(done.chunks_exact(dim)) {
            add_scaled(row, earlier, -active().dot(row, earlier));
        }
        normalize(row);
    }
    rows
}
