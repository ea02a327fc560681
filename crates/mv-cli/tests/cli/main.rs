//! Drives the real `mvsearch` binary.

mod add;
#[cfg(feature = "text")]
mod docs;
#[cfg(feature = "text")]
mod folders;
mod items;
mod keywords;
#[cfg(feature = "text")]
mod layouts;
mod measure;
mod processes;
mod search;
mod shell;
mod store;
mod text;
