//! Drives the real `mvsearch` binary.

mod add;
#[cfg(feature = "text")]
mod docs;
mod measure;
mod processes;
mod search;
mod shell;
mod text;
