//! Each kernel that NumKong has too, on data in the cache.

use std::hint::black_box;

use anyhow::{Result, ensure};
use mv_kernels::{ByteLanes, ByteVector, FloatLanes, Integers, LevelRow, Line, Measure, PANEL, TILE_ROWS, active};
use numkong::{Dot, Euclidean, Hamming, MaxSimPackedMatrix, PackedMatrix, Tensor, u1x8};

use crate::timing::{ROUNDS, timed};

const DIMS: [usize; 4] = [100, 128, 384, 1536];
/// Kernels on pairs meet so many vectors in each run.
const ROWS: usize = 16;
/// The query's vectors, the document's, and their dimension: those of ColBERT.
const MAXSIM: (usize, usize, usize) = (32, 96, 128);
/// The rows, inputs and outputs of a matrix product: those of a layer of BERT.
const PRODUCT: (usize, usize, usize) = (96, 768, 768);
const SECONDS_PER_ROUND: f64 = 0.02;

pub fn run() -> Result<()> {
    println!("| Kernel | mv-kernels, ns | NumKong, ns | Ratio |\n|---|---|---|---|");
    DIMS.into_iter().try_for_each(floats)?;
    DIMS.into_iter().filter(|dim| dim.is_multiple_of(mv_kernels::GROUP)).try_for_each(bytes)?;
    [128, 1024, 8192].into_iter().try_for_each(bits)?;
    maxsim()?;
    products()
}

/// Rows of unit length.
fn unit_rows(count: usize, dim: usize, phase: f32) -> Vec<f32> {
    let mut numbers: Vec<f32> = (0..count * dim).map(|at| ((at as f32).powf(1.3) + phase).sin()).collect();
    numbers.chunks_mut(dim).for_each(mv_graph::quant::normalize);
    numbers
}

/// Prints the time for each of the `calls` in one run of either side, once their results agree to within `slack`.
fn compare(name: &str, calls: usize, slack: f64, mut sides: [&mut dyn FnMut() -> f64; 2]) -> Result<()> {
    let [ours, theirs] = sides.each_mut().map(|side| side());
    ensure!((ours - theirs).abs() <= slack, "{name}: {ours} is not NumKong's {theirs}");
    let mut best = [f64::INFINITY; 2];
    let mut repeats = [1; 2];
    for _ in 0..4 * ROUNDS {
        for ((side, best), repeats) in sides.iter_mut().zip(&mut best).zip(&mut repeats) {
            let (_, seconds) = timed(|| (0..*repeats).map(|_| side()).sum::<f64>());
            *best = best.min(seconds * 1e9 / (*repeats * calls) as f64);
            *repeats = (SECONDS_PER_ROUND * 1e9 / (*best * calls as f64)).ceil() as usize;
        }
    }
    println!("| {name} | {:.1} | {:.1} | {:.2} |", best[0], best[1], best[1] / best[0]);
    Ok(())
}

/// The sum of `kernel` between the first row and each.
fn each_row<T>(rows: &[T], kernel: impl Fn(&[T], &[T]) -> Option<f64>) -> f64 {
    let (rows, len) = (black_box(rows), rows.len() / ROWS);
    rows.chunks_exact(len).map(|row| kernel(&rows[..len], row).unwrap_or(f64::NAN)).sum()
}

fn floats(dim: usize) -> Result<()> {
    let (simd, rows) = (active(), unit_rows(ROWS, dim, 0.0));
    let mut ours = || each_row(&rows, |a, b| Some(simd.dot(a, b).into()));
    compare(&format!("Dot, {dim} f32"), ROWS, 1e-4, [&mut ours, &mut || each_row(&rows, f32::dot)])?;
    let mut ours = || each_row(&rows, |a, b| Some(simd.squared_l2(a, b).into()));
    compare(&format!("L2, {dim} f32"), ROWS, 1e-4, [&mut ours, &mut || each_row(&rows, f32::sqeuclidean)])
}

/// Numbers as signed bytes, and as the levels that stand for the same.
fn rounded(numbers: &[f32]) -> (Vec<i8>, Vec<u8>) {
    let largest = numbers.iter().fold(0.0, |largest: f32, x| largest.max(x.abs()));
    numbers.iter().map(|x| (x / largest * 64.0).round() as i8).map(|byte| (byte, byte.cast_unsigned() ^ 128)).unzip()
}

fn bytes(dim: usize) -> Result<()> {
    let (signed, levels) = rounded(&unit_rows(ROWS, dim, 0.0));
    let query = ByteVector::new(&Vec::from_iter(signed[..dim].iter().copied().map(f32::from)), 8);
    let mut ours = || {
        let (levels, mut out) = (black_box(&levels), [0.0; ROWS]);
        let row = |at: usize| LevelRow { levels: &levels[at * dim..], scale: 1.0, shift: -0.5, bias: 0.0 };
        active().dot_levels(&query, 8, row, &mut out);
        out.into_iter().map(f64::from).sum()
    };
    let mut theirs = || each_row(&signed, |a, b| i8::dot(a, b).map(f64::from));
    compare(&format!("Dot, {dim} int8"), ROWS, 20.0 * dim as f64, [&mut ours, &mut theirs])
}

fn bits(count: usize) -> Result<()> {
    let bytes: Vec<u8> = unit_rows(ROWS, count / 8, 0.0).iter().map(|x| (x.to_bits() >> 8) as u8).collect();
    let (simd, wrapped) = (active(), Vec::from_iter(bytes.iter().copied().map(u1x8)));
    let mut ours = || each_row(&bytes, |a, b| Some(simd.hamming(a, b).into()));
    let mut theirs = || each_row(&wrapped, |a, b| u1x8::hamming(a, b).map(f64::from));
    compare(&format!("Hamming, {count} bits"), ROWS, 0.0, [&mut ours, &mut theirs])
}

/// NumKong picks each best row in int8, and scores that one in floats. It sums one minus each cosine.
fn maxsim() -> Result<()> {
    let (simd, (lanes, rows, dim)) = (active(), MAXSIM);
    let (query, document) = (unit_rows(lanes, dim, 1.0), unit_rows(rows, dim, 2.0));
    let (floats, slack) = (FloatLanes::new(&query, dim, Measure::Dot), 0.01 * lanes as f64);

    let pack =
        |numbers: &[f32]| Tensor::<f32>::from_slice(numbers, &[numbers.len() / dim, dim]).view().try_maxsim_pack();
    let packed = (pack(&query)?, pack(&document)?);
    let mut theirs = || lanes as f64 - packed.0.score(black_box(&packed.1));
    compare("MaxSim, f32", 1, slack, [&mut || simd.maxsim(&floats, black_box(&document)).into(), &mut theirs])?;

    let pack = |numbers: &[f32]| {
        let halves: Vec<numkong::f16> = numbers.iter().copied().map(numkong::f16::from_f32).collect();
        MaxSimPackedMatrix::try_pack(&Tensor::<numkong::f16>::from_slice(&halves, &[numbers.len() / dim, dim]).view())
    };
    let packed = (pack(&query)?, pack(&document)?);
    let mut theirs = || lanes as f64 - f64::from(packed.0.score(black_box(&packed.1)));
    let halves: Vec<half::f16> = document.iter().copied().map(half::f16::from_f32).collect();
    compare("MaxSim, f16", 1, slack, [&mut || simd.maxsim_f16(&floats, black_box(&halves)).into(), &mut theirs])?;

    let (bytes, (signed, levels)) = (ByteLanes::new(&query, dim, 8), rounded(&document));
    let scale =
        simd.dot(&document, &document).sqrt() / signed.iter().map(|x| f32::from(*x).powi(2)).sum::<f32>().sqrt();
    let row = |at: usize| LevelRow { levels: &levels[at * dim..], scale, shift: -0.5 * scale, bias: 0.0 };
    let mut ours = || simd.maxsim_levels(black_box(&bytes), 8, rows, row).into();
    compare("MaxSim, int8 against f16", 1, slack, [&mut ours, &mut theirs])
}

/// Both sides start from weights and inputs in their own layouts, and give the first output as their result.
fn products() -> Result<()> {
    let (simd, (rows, inputs, outputs)) = (active(), PRODUCT);
    let (left, weights) = (unit_rows(rows, inputs, 0.0), unit_rows(outputs, inputs, 0.0));
    let mut out = vec![0.0; rows * outputs];
    let mut put = |panel: usize, row: usize, column: usize, values: mv_kernels::Scores| {
        out[row * outputs + panel * PANEL + column..][..values.len()].copy_from_slice(&values);
        out[0]
    };

    let line = |weights: &[f32], input: usize| Line(std::array::from_fn(|output| weights[output * inputs + input]));
    let lines = |weights| (0..inputs).map(|input| line(weights, input)).collect();
    let panels: Vec<Vec<Line>> = weights.chunks(PANEL * inputs).map(lines).collect();
    let mut ours = || {
        let mut first = 0.0;
        for (at, panel) in panels.iter().enumerate() {
            simd.multiply_floats(&left, inputs, panel, |row, column, values| first = put(at, row, column, values));
        }
        first.into()
    };
    let tensor = Tensor::<f32>::from_slice(&left, &[rows, inputs]);
    let packed = PackedMatrix::try_pack(&Tensor::<f32>::from_slice(&weights, &[outputs, inputs]))?;
    let mut sums = Tensor::<f64>::try_full(&[rows, outputs], 0.0)?;
    let mut theirs = || tensor.try_dots_packed_into(&packed, &mut sums).map_or(f64::NAN, |()| sums.as_slice()[0]);
    compare("Matrix product, f32", 1, 1e-4, [&mut ours, &mut theirs])?;

    let kind = Integers::I8;
    let mut panels = vec![vec![Line::default(); kind.panel_lines(inputs)]; outputs / PANEL];
    for (at, weights) in weights.chunks(inputs).enumerate() {
        simd.round_weights(kind, &mut weights.to_vec(), &mut panels[at / PANEL], at % PANEL);
    }
    let mut tiles = vec![vec![Line::default(); kind.tile_lines(inputs)]; rows.div_ceil(TILE_ROWS)];
    for (at, row) in left.chunks(inputs).enumerate() {
        simd.round_inputs(kind, &mut row.to_vec(), &mut tiles[at / TILE_ROWS], at % TILE_ROWS);
    }
    let tiles = tiles.concat();
    let mut ours = || {
        let mut first = 0.0;
        for (at, panel) in panels.iter().enumerate() {
            simd.multiply_integers(kind, &tiles, rows, panel, |row, column, values| {
                first = put(at, row, column, values)
            });
        }
        first.into()
    };
    let (left, weights) = (rounded(&left).0, rounded(&weights).0);
    let square = |row: &[i8]| row.iter().map(|x| f64::from(*x).powi(2)).sum::<f64>();
    let scale = (square(&left[..inputs]) * square(&weights[..inputs])).sqrt();
    let tensor = Tensor::<i8>::from_slice(&left, &[rows, inputs]);
    let packed = PackedMatrix::try_pack(&Tensor::<i8>::from_slice(&weights, &[outputs, inputs]))?;
    let mut sums = Tensor::<i32>::try_full(&[rows, outputs], 0)?;
    let mut theirs =
        || tensor.try_dots_packed_into(&packed, &mut sums).map_or(f64::NAN, |()| f64::from(sums.as_slice()[0]) / scale);
    compare("Matrix product, int8", 1, 0.02, [&mut ours, &mut theirs])
}
