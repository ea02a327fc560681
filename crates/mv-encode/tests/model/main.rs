//! Tests of the public interface, on a tiny checkpoint with random weights.

mod cache;
mod encoding;
mod loading;
mod modernbert;
mod naive;
mod passages;
mod tiny;
