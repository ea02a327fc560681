//! Reads users' files: vectors with their ids and metadata, texts, and relevance labels.
//!
//! A file's format follows from its extension. Print errors with `{:#}`, which gives the file, the line and the cause.

mod array;
mod file;
mod json_vectors;
mod lines;
mod lists;
mod metadata;
#[cfg(feature = "parquet")]
mod parquet;
mod qrels;
mod reader;
mod record;
mod table;
#[cfg(test)]
mod tests;
mod texts;

pub use lists::read_ids;
pub use qrels::{Qrels, read_qrels};
pub use reader::{Batch, Layout, Reader, Source, Summary};
pub use texts::{Text, read_texts};

/// The most numbers (vectors times dimensions) that one document of an array may have.
const MAX_DOCUMENT_VALUES: usize = 1 << 30;
/// The longest line of a text file, and the largest file of a text folder.
const MAX_LINE_BYTES: usize = 256 << 20;

/// Items read one at a time.
type Stream<T> = Box<dyn Iterator<Item = anyhow::Result<T>> + Send>;
