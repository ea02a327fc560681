//! Tests of the public interface, on a tiny checkpoint with random weights.

mod encoding;
mod loading;
mod naive;
mod passages;
mod tiny;
