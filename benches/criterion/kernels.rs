//! Each kernel on each back end of this processor.

use std::hint::black_box;

use criterion::Criterion;
use mv_index::Generator;
use mv_kernels::{Backend, ByteLanes, FloatLanes, LANES, LevelRow, Measure, Table};

const DIM: usize = 128;
const ROWS: usize = 96;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let generator = Generator::new(DIM, DIM, 0);
    let (query, document) = (generator.query(0, 32), generator.document(0, ROWS).vectors);
    let halves: Vec<half::f16> = document.iter().copied().map(half::f16::from_f32).collect();
    let levels: Vec<u8> = document.iter().map(|x| (x * 64.0 + 16.0).min(31.0) as u8).collect();
    let row = |at: usize| LevelRow { levels: &levels[at * DIM..][..DIM], scale: 1.0, ..LevelRow::default() };
    let (floats, bytes) = (FloatLanes::new(&query, DIM, Measure::Dot), ByteLanes::new(&query, DIM, 5));
    let (a, b) = (&query[..DIM], &document[..DIM]);

    for simd in Backend::available() {
        let mut group = criterion.benchmark_group(simd.name());
        group.bench_function("dot", |run| run.iter(|| simd.dot(black_box(a), b)));
        group.bench_function("l2", |run| run.iter(|| simd.squared_l2(black_box(a), b)));
        group.bench_function("hamming", |run| run.iter(|| simd.hamming(black_box(row(0).levels), row(1).levels)));
        group.bench_function("maxsim f32", |run| run.iter(|| simd.maxsim(&floats, black_box(&document))));
        group.bench_function("maxsim f16", |run| run.iter(|| simd.maxsim_f16(&floats, black_box(&halves))));
        group.bench_function("maxsim int8", |run| run.iter(|| simd.maxsim_levels(black_box(&bytes), 5, ROWS, row)));
        group.bench_function("hadamard", |run| {
            run.iter_batched_ref(|| a.to_vec(), |values| simd.hadamard(values), criterion::BatchSize::SmallInput)
        });
    }

    let slots: Vec<u16> = (0..1 << 15).map(|id| id % 4096).collect();
    let rows: Vec<[u8; LANES]> = (0..4096).map(|row| [row as u8; LANES]).collect();
    let (table, ids) = (Table::new(&slots, &rows), (0..ROWS as u16).map(|at| at * 331).collect::<Vec<_>>());
    criterion.bench_function("table maximum", |run| run.iter(|| table.maximum(black_box(&ids))));
    criterion.final_summary();
}
