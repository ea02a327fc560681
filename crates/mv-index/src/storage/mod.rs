//! The format: how files are laid out, named and committed. `docs/format.md` describes it.
//!
//! Each kind of file has one module, with its disk types, its writer and its reader. They are plain data, which
//! `persist` turns into what the rest of the crate works with. Nothing here knows what a code, a route or a filter means.

pub(crate) mod any_format;
pub(crate) mod backup;
pub(crate) mod columns;
pub(crate) mod directory;
pub(crate) mod folder;
mod format1;
pub(crate) mod frame;
mod list;
pub(crate) mod lock;
pub(crate) mod manifest;
mod mmap;
pub(crate) mod model;
pub(crate) mod name;
pub(crate) mod patch;
mod point_lists;
pub(crate) mod queries;
pub(crate) mod record;
pub(crate) mod residency;
pub(crate) mod segment;
pub(crate) mod spool;
pub(crate) mod terms;
pub(crate) mod version;

/// The format version that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 2;
