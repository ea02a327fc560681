//! Each encoder: encoding a document, and scoring it.

use std::hint::black_box;

use criterion::Criterion;
use mv_index::Generator;
use mv_quant::{Encoder, EncoderOptions, Encoding, Precision, kmeans};

const DIM: usize = 128;

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    let generator = Generator::new(DIM, 48, 0);
    let (sample, query) = (generator.document(0, 4096).vectors, generator.query(0, 32));
    let document = &sample[..96 * DIM];
    for encoding in Encoding::all() {
        let encoder = Encoder::fit(encoding, DIM, &sample, &EncoderOptions::default())?;
        let (codes, prepared) = (encoder.encode(document), encoder.prepare_many(&query, Precision::Fast));
        let mut group = criterion.benchmark_group(encoding.to_string());
        group.bench_function("encode", |run| run.iter(|| encoder.encode(black_box(document))));
        group.bench_function("maxsim", |run| run.iter(|| encoder.maxsim(&prepared, black_box(&codes))));
    }
    criterion.bench_function("k-means", |run| run.iter(|| kmeans(black_box(&sample), DIM, 64, 4, 0)));
    criterion.final_summary();
    Ok(())
}
