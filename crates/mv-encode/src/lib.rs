#![doc = include_str!("../README.md")]

mod checkpoint;
mod error;
#[cfg(feature = "hub")]
mod hub;
mod identity;
mod load;
mod model;
mod network;
mod passages;
mod prepared;
mod recipe;
mod tokenizer;
mod weights;

pub use checkpoint::Download;
pub use error::{Error, Result};
pub use load::LoadOptions;
pub use model::{Encoding, Model};
pub use network::Precision;
pub use prepared::Cache;
