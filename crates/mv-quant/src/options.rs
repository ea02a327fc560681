//! Settings for fitting an encoder.

use crate::{Codebook, Metric, RotationKind};

/// How to fit an [`Encoder`](crate::Encoder). An encoding ignores the settings that are not its own.
///
/// More may come, so end a literal with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct EncoderOptions {
    /// The similarity to estimate.
    pub metric: Metric,
    /// Seeds rotations and k-means.
    pub seed: u64,
    /// Scalar codes have no rotation by default; one helps a global range when the coordinates' spreads differ.
    /// Sketches and RaBitQ always rotate, by default with Hadamard.
    pub rotation: Option<RotationKind>,
    /// The lowest and highest value of global scalar codes. By default it is calibrated on the sample.
    pub range: Option<(f32, f32)>,
    /// How many projections a sketch has, rounded up to a multiple of 32. By default, one per dimension.
    pub projections: Option<usize>,
    /// What `rabitq-refined` rescores from.
    pub fallback: Fallback,
    /// `rabitq-refined` rescores whatever may lie within this distance (minus the similarity); infinity rescores all.
    /// By default it comes from the sample's tenth-neighbour distances.
    pub tau: Option<f32>,
    /// The centroids of residual codes. By default they are trained on the sample.
    pub codebook: Option<Codebook>,
    #[doc(hidden)]
    pub _non_exhaustive: NonExhaustive,
}

/// No other crate can name it. Unlike `#[non_exhaustive]`, that still allows `..Default::default()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct NonExhaustive;

/// The finer code that `rabitq-refined` keeps beside its bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fallback {
    /// The vector itself.
    F32,
    /// The vector in half precision.
    F16,
    /// 8-bit codes.
    #[default]
    Byte,
}
