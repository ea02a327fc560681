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
mod cache;
mod column;
mod error;
mod expr;
mod extract;
mod field_keys;
mod group_field;
mod keys;
mod lexer;
mod parser;
mod pattern;
mod scalar;
mod stored;
#[cfg(test)]
mod tests;

#[doc(hidden)]
pub use cache::Columns;
pub use error::FilterError;
pub(crate) use field_keys::FieldKeys;
pub use group_field::GroupField;
pub(crate) use keys::Key;
pub(crate) use parser::parse_field;
pub(crate) use stored::Indexer;

use std::sync::Arc;

use mv_kernels::Bits;

use crate::storage::frame::Frame;

/// The keys that lead from a document's metadata to a field.
pub(crate) type FieldPath = Vec<String>;

/// The metadata in one segment or patch.
pub(crate) struct Fields<'a, 'm> {
    /// No JSON is parsed for a field whose column is stored here.
    pub(crate) file: Option<&'a Frame>,
    pub(crate) columns: &'a Columns,
    pub(crate) docs: usize,
    pub(crate) metadata: &'a (dyn Fn(usize) -> &'m [u8] + Sync),
}

impl Fields<'_, '_> {
    fn column(&self, field: &[String]) -> Arc<column::Column> {
        self.columns.get(field, self.docs, || {
            let stored = self.file.and_then(|file| stored::read_column(file, field, self.docs));
            let _ahead = self.file.filter(|_| stored.is_none()).map(Frame::read_ahead);
            stored.unwrap_or_else(|| column::Column::build(field, self.docs, self.metadata))
        })
    }

    /// The documents for which the filter is true.
    pub(crate) fn matching(&self, filter: &Filter) -> Bits {
        let columns: Vec<_> = filter.fields.iter().map(|field| self.column(field)).collect();
        filter.root.docs_where(true, &columns, self.docs)
    }

    pub(crate) fn keys(&self, field: &[String]) -> FieldKeys {
        FieldKeys(self.column(field))
    }
}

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
        Fields { file: None, columns, docs, metadata }.matching(self).0
    }
}
