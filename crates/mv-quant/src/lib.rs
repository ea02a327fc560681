#![doc = include_str!("../README.md")]

mod codebook;
mod encoder;
mod encoding;
mod grid;
mod kmeans;
mod metric;
mod multi_query;
mod options;
mod parts;
mod query;
mod refined;
mod residual;
mod rotation;
mod sign_lists;

pub use codebook::Codebook;
pub use encoder::Encoder;
pub use encoding::Encoding;
pub use kmeans::{Centroids, kmeans};
pub use metric::{Metric, normalize};
pub use multi_query::MultiQuery;
pub use options::{EncoderOptions, Fallback};
pub use parts::EncoderParts;
pub use query::{Precision, Query};
pub use residual::MAX_RESIDUAL_CENTROIDS;
pub use rotation::{Rotation, RotationKind};
pub use sign_lists::{ListQuery, NearList, Scan, SignLists};

/// An encoder was asked for that cannot be made. The message says why.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

fn seeded(seed: u64) -> rand_chacha::ChaCha8Rng {
    rand::SeedableRng::seed_from_u64(seed)
}
