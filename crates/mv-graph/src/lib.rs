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

pub use build::{BuildOptions, Guide};
pub use codes::{CodeBuffer, Codes};
pub use estimator::{AbstractEstimator, Mode};
pub use hnsw::Hnsw;
pub use links::Links;
pub use order::{InsertionOrder, local_intrinsic_dimensionality};
pub use scorer::{Neighbour, Scorer};
pub use walk::Walk;

/// The most nodes that a graph can hold.
pub const MAX_NODES: usize = 1 << 30;

/// Stands where there is no node.
const NONE: u32 = u32::MAX;
