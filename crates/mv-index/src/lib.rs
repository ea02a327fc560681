//! Multi-vector search.

pub mod filter;
