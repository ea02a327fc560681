//! Changing an index.
//!
//! A [`Writer`] stages raw documents on disk, and marks deletions in a draft of the snapshot. Its commit follows a
//! [`policy`] to decide what to [`train`] and which segments to [`rewrite`], calibrates if that is due, and swaps the
//! manifest. Nothing before that swap is visible to anyone.

mod draft;
mod policy;
mod rewrite;
mod staging;
mod train;
mod writer;

pub use writer::Writer;
