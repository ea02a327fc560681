//! Multi-vector search.
