#![doc = include_str!("../README.md")]

mod checked;
mod codebook;
mod encoder;
mod encoding;
mod error;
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
mod stored;

pub use codebook::Codebook;
pub use encoder::Encoder;
pub use encoding::Encoding;
pub use error::{Error, MAX_DIM};
pub use kmeans::{Centroids, kmeans};
pub use metric::{Metric, normalize};
pub use multi_query::MultiQuery;
pub use options::{EncoderOptions, Fallback};
pub use query::{Precision, Query};
pub use rotation::{Rotation, RotationKind};

/// What `mv-index` builds on. Like every hidden item, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::parts::EncoderParts;
    pub use crate::residual::MAX_RESIDUAL_CENTROIDS;
    pub use crate::sign_lists::{ListQuery, NearList, Scan, SignLists};
}

fn seeded(seed: u64) -> rand_chacha::ChaCha8Rng {
    rand::SeedableRng::seed_from_u64(seed)
}
