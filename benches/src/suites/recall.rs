//! Whether default settings keep their recall.

use anyhow::Result;
use mv_graph::internal::local_intrinsic_dimensionality;
use mv_index::{Document, IndexOptions, Preset};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::bench::Bench;
use crate::build::Built;
use crate::data::{Data, Shape};
use crate::measure::Workload;
use crate::table::{figure, header, ratio, row, share};
use crate::truth::Task;

fn build(data: &Data, preset: Preset) -> Result<Built> {
    let mut options = IndexOptions::new(data.dim);
    options.preset = preset;
    Built::new(data, options)
}

fn at_10_and_100(data: &Data) -> Result<[Workload<'_>; 2]> {
    Ok([Workload::new(data, Task::USUAL)?, Workload::new(data, Task { k: 100, ..Task::USUAL })?])
}

pub fn presets(bench: &Bench) -> Result<()> {
    let workloads = at_10_and_100(&bench.data)?;
    header(
        &bench.data,
        "Preset | Codes | Bytes per vector | k | Default recall | ms | Best ms at the preset's recall | Ratio",
    );
    for &preset in &bench.args.presets {
        let built = if preset == Preset::default() { bench.default_index()? } else { &build(&bench.data, preset)? };
        let (codes, bytes) = (built.encoders()?, figure(built.bytes_per_vector()?));
        for (k, workload) in [10, 100].iter().zip(&workloads) {
            let point = workload.point(&built.index, None)?;
            let [best] = workload.ms_at(&built.index, [preset.target_recall().into()])?;
            row!(preset, codes, bytes, k, share(point.recall), figure(point.ms), figure(best), ratio(point.ms, best));
        }
    }
    Ok(())
}

pub fn generated(bench: &Bench) -> Result<()> {
    let usual = Shape::USUAL;
    header(
        format_args!(
            "Generated sets: {} vectors a document, dimension {}, intrinsic {}",
            usual.vectors, usual.dim, usual.intrinsic_dim
        ),
        "Set | Documents | Preset | Codes | Recall at 10 | ms | Recall at 100 | ms | Scan ms",
    );
    for (name, shape) in [
        ("dimension 48", Shape { dim: 48, ..usual }),
        ("dimension 96", Shape { dim: 96, ..usual }),
        ("dimension 384", Shape { dim: 384, ..usual }),
        ("pages of 1,000 vectors", Shape { documents: 400, vectors: 1000, ..usual }),
        ("common offset of length 3", Shape { offset: 3.0, ..usual }),
        ("intrinsic 8", Shape { intrinsic_dim: 8, ..usual }),
        ("intrinsic 32", Shape { intrinsic_dim: 32, ..usual }),
        ("intrinsic 128", Shape { intrinsic_dim: 128, ..usual }),
    ] {
        let data = bench.cut(&Data::generate(shape), usize::MAX, 100);
        let [ten, hundred] = at_10_and_100(&data)?;
        for &preset in &bench.args.presets {
            let built = build(&data, preset)?;
            let cells = |workload: &Workload| {
                workload
                    .point(&built.index, None)
                    .map(|point| format!("{} | {}", share(point.recall), figure(point.ms)))
            };
            let (ten, hundred, scan) = (cells(&ten)?, cells(&hundred)?, figure(ten.scan_ms(&built.index)?));
            row!(name, data.documents, preset, built.encoders()?, ten, hundred, scan);
        }
    }
    Ok(())
}

pub fn orders(bench: &Bench) -> Result<()> {
    let data = bench.prefix(4000, 200);
    let (workload, documents) = (Workload::new(&data, Task::USUAL)?, data.load()?);
    let means: Vec<f32> = documents.iter().flat_map(|document| mean_vector(document, data.dim)).collect();
    let topics = mv_quant::kmeans(&means, data.dim, documents.len().min(32), 10, 0).assign(&means);
    let lids: Vec<f32> = means.par_chunks(data.dim).map(|mean| lid(mean, &means)).collect();
    let mut random: Vec<usize> = (0..documents.len()).collect();
    random.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(0));
    let sorted_by = |key: &dyn Fn(usize) -> f32| {
        let mut order = random.clone();
        order.sort_by(|a, b| key(*a).total_cmp(&key(*b)));
        order
    };
    header(
        format_args!("{data}. Topics (k-means) and LID are those of each document's mean vector"),
        "Input order | Default recall, one add | Default recall, five adds",
    );
    for (name, order) in [
        ("random", random.clone()),
        ("by topic", sorted_by(&|at| topics[at] as f32)),
        ("ascending LID", sorted_by(&|at| lids[at])),
        ("descending LID", sorted_by(&|at| -lids[at])),
    ] {
        let recall = |adds: usize| {
            let built = Built::filled(IndexOptions::new(data.dim), |index| {
                let mut batches = order.chunks(order.len().div_ceil(adds));
                Ok(batches.try_for_each(|batch| index.add(batch.iter().map(|at| documents[*at].clone())))?)
            })?;
            workload.recall(&built.index, None).map(share)
        };
        row!(name, recall(1)?, recall(5)?);
    }
    Ok(())
}

fn mean_vector(document: &Document, dim: usize) -> impl Iterator<Item = f32> {
    let rows = (document.vectors.len() / dim) as f32;
    (0..dim).map(move |axis| document.vectors.iter().skip(axis).step_by(dim).sum::<f32>() / rows)
}

/// From 100 neighbours, besides the point itself.
fn lid(point: &[f32], all: &[f32]) -> f32 {
    let distance = |other| mv_kernels::active().squared_l2(point, other).sqrt();
    let mut distances: Vec<f32> = all.chunks(point.len()).map(distance).collect();
    let last = 100.min(distances.len() - 1);
    distances.select_nth_unstable_by(last, f32::total_cmp);
    local_intrinsic_dimensionality(&distances[..=last])
}
