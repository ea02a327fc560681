//! Files: how they are framed, mapped, named and committed. `docs/format.md` gives the layout.

pub(crate) mod file;
pub(crate) mod folder;
pub(crate) mod manifest;
pub(crate) mod mmap;
pub(crate) mod record;
pub(crate) mod segment;
pub(crate) mod spool;
#[cfg(test)]
mod tests;

/// The format version that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;
