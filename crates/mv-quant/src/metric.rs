//! What it means for two vectors to be similar.

use std::borrow::Cow;

use mv_kernels::active;
use serde::{Deserialize, Serialize};

use crate::Error;

/// A similarity. Higher is always better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Metric {
    /// The dot product.
    #[default]
    Dot,
    /// The cosine, taken as zero for a zero vector.
    Cosine,
    /// Minus the squared L2 distance.
    L2,
    /// Minus the L1 distance. Only floats and unrotated scalar codes have it.
    L1,
}

impl Metric {
    /// The exact similarity of two vectors.
    pub fn similarity(self, a: &[f32], b: &[f32]) -> f32 {
        self.of_normalized(&self.normalized(a, a.len()), &self.normalized(b, b.len()))
    }

    pub(crate) fn of_normalized(self, a: &[f32], b: &[f32]) -> f32 {
        match self {
            Self::Dot | Self::Cosine => active().dot(a, b),
            Self::L2 => -active().squared_l2(a, b),
            Self::L1 => -active().l1(a, b),
        }
    }

    /// Scales rows to unit length for the cosine, which from then on is a dot product.
    pub(crate) fn normalized(self, vectors: &[f32], dim: usize) -> Cow<'_, [f32]> {
        assert!(vectors.len().is_multiple_of(dim), "{}", Error::PartialVector { numbers: vectors.len(), dim });
        let mut vectors = Cow::Borrowed(vectors);
        if self == Self::Cosine {
            vectors.to_mut().chunks_exact_mut(dim).for_each(normalize);
        }
        vectors
    }
}

/// Scales a vector to unit length, however long or short it is. A zero vector stays zero.
pub fn normalize(vector: &mut [f32]) {
    let square = match active().dot(vector, vector) {
        square @ 1e-30..1e30 => f64::from(square),
        _ => vector.iter().map(|x| f64::from(*x).powi(2)).sum(),
    };
    if square > 0.0 {
        let factor = square.sqrt().recip();
        vector.iter_mut().for_each(|x| *x = (f64::from(*x) * factor) as f32);
    }
}

pub(crate) fn norm(vector: &[f32]) -> f32 {
    active().dot(vector, vector).sqrt()
}
