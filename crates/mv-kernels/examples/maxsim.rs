//! Ranks three documents by MaxSim on every back end of this processor.

use mv_kernels::{Backend, FloatLanes, Measure};

fn main() {
    let query = FloatLanes::new(&[1.0, 0.0, 0.0, 1.0], 2, Measure::Dot);
    let documents: [&[f32]; 3] = [&[1.0, 0.0], &[0.6, 0.8], &[1.0, 0.0, 0.0, 1.0]];
    for simd in Backend::available() {
        println!("{}: {:?}", simd.name(), documents.map(|document| simd.maxsim(&query, document)));
    }
}
