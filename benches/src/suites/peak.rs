//! The int8 MaxSim kernel, on data that stays in the cache.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use mv_index::Generator;
use mv_kernels::{Backend, ByteLanes, LevelRow};

use crate::bench::Bench;
use crate::table::{figure, header, row};

const DIM: usize = 128;
const QUERY_VECTORS: usize = 32;
const ROWS: usize = 192;

pub fn int8_maxsim(_: &Bench) -> Result<()> {
    let query = Generator::new(DIM, DIM, 0).query(0, QUERY_VECTORS);
    header(
        format_args!("Billions of multiply-adds a second: {QUERY_VECTORS} by {ROWS} vectors of dimension {DIM}"),
        "Back end | 4-bit levels | 5-bit levels | 8-bit levels",
    );
    for simd in Backend::available() {
        let rate = |bits: u8| {
            let lanes = ByteLanes::new(&query, DIM, bits);
            let levels: Vec<u8> = (0..ROWS * DIM).map(|at| (at * 151) as u8 >> (8 - bits)).collect();
            let row = |at: usize| LevelRow { levels: &levels[at * DIM..][..DIM], scale: 1.0, ..LevelRow::default() };
            let burst = |_| {
                let (start, mut calls) = (Instant::now(), 0);
                while start.elapsed() < Duration::from_millis(20) {
                    (0..16).for_each(|_| _ = black_box(simd.maxsim_levels(black_box(&lanes), bits, ROWS, row)));
                    calls += 16;
                }
                (calls * QUERY_VECTORS * ROWS * DIM) as f64 / start.elapsed().as_secs_f64() / 1e9
            };
            figure((0..10).map(burst).fold(0.0, f64::max))
        };
        row!(simd.name(), [4, 5, 8].map(rate).join(" | "));
    }
    Ok(())
}
