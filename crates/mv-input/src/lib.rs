#![doc = include_str!("../README.md")]

mod array;
mod documents;
mod file;
mod json;
mod json_vectors;
mod lines;
mod lists;
mod metadata;
mod names;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod qrels;
mod reader;
mod record;
mod repeats;
mod rows;
mod table;
mod texts;
mod time;

pub use documents::{Layout, Summary};
pub use lists::read_ids;
pub use options::{Choice, DateOrder, DecimalMark, NeedsChoice, Notes, Options, Quotes, Repeats, Role};
pub use qrels::{Qrels, read_qrels};
pub use reader::{Batch, Reader, Source};
pub use texts::{Text, read_texts};
