//! The matrix products of every back end, against sums in f64.

use mv_kernels::{Backend, Integers, LANES, Line, PANEL, TILE_ROWS};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

type Rows = Vec<Vec<f32>>;

/// Rows of inputs, and each output's weights.
fn matrices() -> impl Strategy<Value = (Rows, Rows)> {
    let rows = |inputs, count| prop::collection::vec(prop::collection::vec(-1f32..1.0, inputs), count);
    prop_oneof![1..70usize, Just(384), Just(512)]
        .prop_flat_map(move |inputs| (rows(inputs, 1..20), rows(inputs, 1..PANEL + 1)))
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum()
}

/// In floats if there is no `kind`.
fn multiply(simd: Backend, kind: Option<Integers>, rows: &Rows, weights: &Rows) -> Vec<[f32; PANEL]> {
    let inputs = rows[0].len();
    let mut out = vec![[f32::INFINITY; PANEL]; rows.len()];
    let take = |row: usize, column: usize, values: [f32; LANES]| out[row][column..][..LANES].copy_from_slice(&values);
    let Some(kind) = kind else {
        let mut panel = vec![Line::default(); inputs];
        for (output, weights) in weights.iter().enumerate() {
            panel.iter_mut().zip(weights).for_each(|(line, weight)| line.0[output] = *weight);
        }
        simd.multiply_floats(&rows.concat(), inputs, &panel, take);
        return out;
    };
    let padded = |row: &[f32]| [row, &vec![0.0; Integers::padded_len(inputs) - inputs]].concat();
    let mut panel = vec![Line::default(); kind.panel_lines(inputs)];
    for (output, weights) in weights.iter().enumerate() {
        simd.round_weights(kind, &mut padded(weights), &mut panel, output);
    }
    let mut tiles = vec![vec![Line::default(); kind.tile_lines(inputs)]; rows.len().div_ceil(TILE_ROWS)];
    for (at, row) in rows.iter().enumerate() {
        simd.round_inputs(kind, &mut padded(row), &mut tiles[at / TILE_ROWS], at % TILE_ROWS);
    }
    simd.multiply_integers(kind, &tiles.concat(), rows.len(), &panel, take);
    out
}

/// Errors are measured against the product of the two lengths. For `I16` the bound is that of 512 inputs that all
/// round the same way. For `I8` the worst is a lone input, which rotates into equal ones: AVX2 gives its weights 32 steps.
fn check(rows: &Rows, weights: &Rows) {
    for simd in Backend::available() {
        let in_bytes = if simd.name() == "avx2" { 0.025 } else { 0.015 };
        for (kind, tolerance) in [(None, 1e-6), (Some(Integers::I16), 7e-4), (Some(Integers::I8), in_bytes)] {
            for (row, out) in rows.iter().zip(multiply(simd, kind, rows, weights)) {
                for (weights, actual) in weights.iter().zip(out) {
                    let error = (f64::from(actual) - dot(row, weights)).abs();
                    let allowed = tolerance * (dot(row, row) * dot(weights, weights)).sqrt();
                    assert!(error <= allowed, "{simd:?}, {kind:?}: off by {error}, more than {allowed}");
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn products_match((rows, weights) in matrices()) {
        check(&rows, &weights);
    }
}

#[test]
fn the_largest_levels_overflow_nothing() {
    // A single coordinate rotates into levels that are all the largest.
    let single = |value| [vec![value], vec![0.0; 255]].concat();
    let rows = vec![single(2e4), single(-1e-3), vec![1.0; 256], vec![0.0; 256]];
    check(&rows, &rows);
}

#[test]
fn a_nan_is_not_rounded_away() {
    let (clean, mut damaged) = (vec![vec![1.0; 512]], vec![vec![1.0; 512]]);
    damaged[0][7] = f32::NAN;
    for simd in Backend::available() {
        for kind in [Integers::I8, Integers::I16] {
            assert!(multiply(simd, Some(kind), &damaged, &clean)[0][0].is_nan());
            assert!(multiply(simd, Some(kind), &clean, &damaged)[0][0].is_nan());
        }
    }
}
