#![doc = include_str!("../README.md")]

mod build;
mod codes;
#[cfg(feature = "quant")]
mod encoder;
mod entry;
mod estimator;
mod hnsw;
mod links;
mod order;
mod scorer;
mod tree;
mod walk;

pub use build::BuildOptions;
pub use codes::{CodeBuffer, Codes};
pub use estimator::{AbstractEstimator, Mode};
pub use hnsw::Hnsw;
pub use scorer::Neighbour;

/// What `mv-index` builds on. Like every hidden item, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::build::Guide;
    pub use crate::links::Links;
    pub use crate::order::{InsertionOrder, local_intrinsic_dimensionality};
    pub use crate::scorer::Scorer;
    pub use crate::walk::Walk;
}

/// The most nodes that a graph can hold.
pub const MAX_NODES: usize = 1 << 30;

/// Stands where there is no node.
const NONE: u32 = u32::MAX;
