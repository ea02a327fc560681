//! Building and searching a graph of single vectors, in each mode.

use criterion::Criterion;
use mv_graph::{BuildOptions, Hnsw, Mode};
use mv_index::Generator;
use mv_quant::{Encoder, EncoderOptions, Encoding};

const DIM: usize = 128;

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let generator = Generator::new(DIM, 48, 0);
    let vectors: Vec<Vec<f32>> = (0..10_000).map(|number| generator.document(number, 1).vectors).collect();
    let vectors: Vec<&[f32]> = vectors.iter().map(Vec::as_slice).collect();
    let queries = generator.query(0, 256);
    let encoder = Encoder::fit(Encoding::RaBitQ(4), DIM, &[], &EncoderOptions::default())?;
    for mode in [Mode::Asymmetric, Mode::Symmetric] {
        let build = |count: usize| {
            let mut graph = Hnsw::new(encoder.clone(), mode, BuildOptions::default());
            graph.insert(&vectors[..count]);
            graph
        };
        let mut group = criterion.benchmark_group(format!("{mode:?}"));
        group.bench_function("build 1000", |run| run.iter(|| build(1000)));
        let (graph, mut queries) = (build(vectors.len()), queries.chunks(DIM).cycle());
        group.bench_function("search", |run| run.iter(|| queries.next().map(|query| graph.search(query, 10, 64))));
    }
    criterion.final_summary();
    Ok(())
}
