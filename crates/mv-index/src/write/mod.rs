//! Changing an index.
//!
//! A [`Writer`] stages raw documents on disk, and marks deletions in a [`draft`] of the next version. Its commit takes
//! the documents in ([`intake`]) and swaps the manifest. Nothing before that swap is visible to anyone.
//!
//! All else is upkeep, which a [`policy`] cuts into bounded [`steps`]. Each is prepared on one version without the
//! write lock, and installed in a later one. [`upkeep`] runs them, and a [`worker`] does that in the background.

mod commit;
mod draft;
mod entry;
mod intake;
mod patches;
mod policy;
mod rewrite;
mod staging;
mod steps;
#[cfg(test)]
mod tests;
mod train;
mod upkeep;
mod which;
mod widen;
mod worker;
mod writer;

pub(crate) use policy::is_upkeep_due;
pub use which::Which;
pub(crate) use worker::Worker;
pub use writer::Writer;
