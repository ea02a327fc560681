#![cfg_attr(feature = "quant", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "quant"), doc = "HNSW over any [`AbstractEstimator`].")]

mod build;
mod candidate;
mod check;
mod codes;
mod compact;
mod error;
mod estimator;
mod format;
mod hnsw;
mod links;
mod options;
mod order;
mod save;
mod scorer;
mod search;
mod storage;
mod stored;
mod tree;
#[cfg(feature = "quant")]
mod vectors;
mod walk;

pub use codes::{CodeBuffer, Codes};
pub use error::{Cause, Damage, Error};
pub use estimator::{AbstractEstimator, Mode};
pub use format::FORMAT_VERSION;
pub use hnsw::Hnsw;
#[cfg(feature = "quant")]
pub use mv_quant as quant;
pub use options::BuildOptions;
pub use scorer::Neighbour;
pub use storage::{Mapped, Owned, Storage};

/// What `mv-index` builds on. Like every hidden item, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::build::Guide;
    pub use crate::links::Links;
    pub use crate::order::{InsertionOrder, local_intrinsic_dimensionality};
    pub use crate::scorer::Scorer;
    pub use crate::walk::Walk;
}

/// The most nodes that a graph can hold, removed ones included.
pub const MAX_NODES: usize = 1 << 30;

/// Stands where there is no node.
const NONE: u32 = u32::MAX;
