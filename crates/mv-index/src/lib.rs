#![doc = include_str!("../README.md")]

mod calibrate;
mod changes;
mod constants;
mod diagnose;
mod document;
mod error;
pub mod filter;
mod generate;
mod id_order;
mod index;
mod info;
mod items;
mod json;
pub mod keywords;
mod latest;
pub mod limits;
pub mod metrics;
mod model;
mod options;
mod part;
pub mod passages;
mod persist;
pub mod pooling;
mod progress;
mod ranked_bits;
mod search;
pub mod similarity;
mod similarity_map;
mod snapshot;
mod storage;
#[cfg(feature = "text")]
pub mod text;
mod texts;
mod threads;
mod warming;
mod write;

pub use calibrate::{Calibration, QuerySource, Recall, Reference};
#[doc(hidden)]
pub use constants::fitted::{Aim, Fitted};
pub use diagnose::{Diagnosis, Spread};
pub use document::Document;
pub use error::{Error, Result};
pub use filter::Filter;
pub use generate::Generator;
pub use index::Index;
pub use info::Info;
pub use items::Item;
pub use keywords::{KeywordStatistics, Keywords};
pub use mv_graph::Mode;
pub use mv_graph::internal::InsertionOrder;
pub use mv_quant::Encoding;
pub use options::{IndexOptions, Metric, Preset, parse_mode};
pub use passages::{FILE_FIELD, SOURCE_FIELD, TEXT_FIELD};
pub use progress::{Progress, Stage};
pub use search::{After, Hit, Match, Outcome, SearchLog, SearchOptions, SearchReport, Strategy, parse_time_budget};
pub use similarity_map::SimilarityMap;
pub use storage::FORMAT_VERSION;
pub use texts::{take_text, with_text};
pub use threads::in_pool;
pub use write::{Which, Writer};

#[cfg(target_endian = "big")]
compile_error!("index files hold little-endian arrays that are read in place");

fn seeded(seed: u64) -> rand_chacha::ChaCha8Rng {
    rand::SeedableRng::seed_from_u64(seed)
}
