//! Where a structure ends, and another block, a wider id or another segment begins.
//!
//! This crate's unit tests get the second of each pair, so that a few thousand documents reach every case. Stored
//! indexes depend on the block and the id width, so unit tests cannot open the fixtures; the tests in `tests/` do.

pub(super) const fn shrunk_in_tests(usual: usize, shrunk: usize) -> usize {
    if cfg!(test) { shrunk } else { usual }
}

/// Documents in a block of the navigation table: an entry is 16 bits, and a block's running scores stay in the cache.
pub(crate) const BLOCK_DOCUMENTS: usize = shrunk_in_tests(1 << 16, 256);
/// The most centroids whose ids a route holds in 16 bits.
pub(crate) const NARROW_IDS: usize = shrunk_in_tests(1 << 16, 512);
/// The most centroids of a router.
pub(crate) const MAX_CENTROIDS: usize = 1 << 20;
/// The most rows of a query's table, whose slots are 16 bits.
pub(crate) const TABLE_ROWS: usize = shrunk_in_tests(1 << 16, 1024);

/// Writing a segment holds its routes and lists in memory, so it has at most so many documents and vectors.
pub(crate) const SEGMENT_DOCUMENTS: usize = shrunk_in_tests(1 << 21, 2048);
pub(crate) const SEGMENT_VECTORS: usize = shrunk_in_tests(1 << 25, 1 << 15);
