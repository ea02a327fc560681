//! Limits on input. Past them, a call is refused and changes nothing.

/// The largest dimension.
pub const MAX_DIM: usize = 1 << 16;
/// The most vectors in one document.
pub const MAX_DOCUMENT_VECTORS: usize = 1 << 22;
/// The most vectors in one query.
pub const MAX_QUERY_VECTORS: usize = 1 << 16;
/// The longest id, in bytes of UTF-8.
pub const MAX_ID_BYTES: usize = 4096;
/// The largest metadata of one document, in bytes of JSON.
pub const MAX_METADATA_BYTES: usize = 16 << 20;
/// How deep metadata may nest.
pub const MAX_METADATA_DEPTH: usize = 64;
/// The largest magnitude of a coordinate or a weight. A query whose scores would still overflow f32 is refused.
pub const MAX_MAGNITUDE: f32 = 1e15;
/// The longest filter text, in bytes. Bound parameters do not count.
pub const MAX_FILTER_BYTES: usize = 16 << 20;
/// How deep parentheses and `NOT` may nest in a filter.
pub const MAX_FILTER_DEPTH: usize = 128;
/// How many different fields one filter may name. Each is held in memory once it is used.
pub const MAX_FILTER_FIELDS: usize = 128;
/// The longest pattern of a `LIKE`, in bytes.
pub const MAX_PATTERN_BYTES: usize = 4096;
/// The longest keywords, in bytes of UTF-8.
pub const MAX_KEYWORD_BYTES: usize = 1 << 20;
/// The most values in one similarity map.
pub const MAX_MAP_VALUES: usize = 1 << 28;
