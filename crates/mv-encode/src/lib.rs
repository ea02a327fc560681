#![doc = include_str!("../README.md")]

mod bert;
mod checkpoint;
mod error;
#[cfg(feature = "hub")]
mod hub;
mod layers;
mod model;
mod passages;
mod recipe;
mod tokenizer;
mod weights;

pub use checkpoint::Download;
pub use error::{Error, Result};
pub use model::{Encoding, Model};
