//! The parts of the `mvsearch` command, as a library so that tests and fuzzers can reach them.

pub mod input;
