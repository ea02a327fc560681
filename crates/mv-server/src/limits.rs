//! Limits on requests, beside those of [`mv_index::limits`] and of the [`Config`](crate::Config).

/// The most hits of one search.
pub const MAX_K: usize = 10_000;
/// The most hits that the searches of one batch may ask for together.
pub const MAX_BATCH_HITS: usize = 100_000;
/// The most documents that one request adds, gets, lists or reranks.
pub const MAX_DOCUMENTS: usize = 10_000;
/// The most changes in one transaction.
pub const MAX_CHANGES: usize = 1_000;
/// The most queries, or texts to rank or encode, in one request.
pub const MAX_QUERIES: usize = 1_000;
/// The most ids in a subset, an update or a deletion.
pub const MAX_IDS: usize = 100_000;
/// The most vectors in one query. A page of ColPali has 1,030.
pub const MAX_QUERY_VECTORS: usize = 2_048;
/// The largest body of a single search or look-up, in bytes.
pub const MAX_SEARCH_BYTES: usize = 8 << 20;
/// The most coordinates in the vectors of one answer.
pub const MAX_ANSWER_NUMBERS: usize = 1 << 24;
/// The longest name of an index or a backup, in bytes.
pub const MAX_NAME_BYTES: usize = 200;
/// The most connections that are kept open between requests.
pub const MAX_CONNECTIONS: usize = 1_024;
