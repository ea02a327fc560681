//! Metadata filters: a small part of SQL's `WHERE`, evaluated over one immutable segment at a time.
//!
//! ```
//! use mv_index::{Filter, SearchOptions};
//!
//! let filter = Filter::parse("year >= 2020 AND tags = ?", &["rust".into()])?;
//! let options = SearchOptions { filter: Some(&filter), ..SearchOptions::top(10) };
//! # Ok::<(), mv_index::filter::FilterError>(())
//! ```

mod advice;
mod bits;
mod cache;
mod column;
mod error;
mod expr;
mod extract;
mod lexer;
mod parser;
mod scalar;
mod stored;
#[cfg(test)]
mod tests;

#[doc(hidden)]
pub use cache::Columns;
pub use error::FilterError;
pub(crate) use stored::Indexer;

use crate::storage::frame::Frame;

/// The keys that lead from a document's metadata to a field.
type FieldPath = Vec<String>;

/// A parsed filter with its parameters bound.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    fields: Vec<FieldPath>,
    root: expr::Expr,
}

impl Filter {
    /// Parses `text`, taking one of `params` for each `?` in it.
    pub fn parse(text: &str, params: &[serde_json::Value]) -> Result<Filter, FilterError> {
        parser::parse(text, params)
    }

    /// The documents of a segment for which the filter is true: document `i` is bit `i % 64` of word `i / 64`, and
    /// bits past `docs` are zero.
    ///
    /// `metadata(i)` is document `i`'s JSON object; anything else counts as no metadata. It is called only for fields
    /// that `columns` lacks, so each segment needs its own `columns`. A segment has at most 2^32 documents.
    #[doc(hidden)] // Public for the fuzzer.
    pub fn matches<'a>(
        &self,
        columns: &Columns,
        docs: usize,
        metadata: &(dyn Fn(usize) -> &'a [u8] + Sync),
    ) -> Vec<u64> {
        self.matches_in(None, columns, docs, metadata)
    }

    /// [`Filter::matches`], which parses no JSON for a field whose column is stored in `file`.
    pub(crate) fn matches_in<'a>(
        &self,
        file: Option<&Frame>,
        columns: &Columns,
        docs: usize,
        metadata: &(dyn Fn(usize) -> &'a [u8] + Sync),
    ) -> Vec<u64> {
        let load = |field: &FieldPath| {
            let stored = file.and_then(|file| stored::read_column(file, field, docs));
            let _ahead = file.filter(|_| stored.is_none()).map(Frame::read_ahead);
            stored.unwrap_or_else(|| column::Column::build(field, docs, metadata))
        };
        let columns: Vec<_> = self.fields.iter().map(|field| columns.get(field, docs, || load(field))).collect();
        self.root.docs_where(true, &columns, docs).into_words()
    }
}
