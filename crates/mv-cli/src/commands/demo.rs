use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use indicatif::DecimalBytes;
use mv_index::metrics::{ExactSearch, Latency, ranking};
use mv_index::{Document, Generator, Index, IndexOptions, Metric, SearchOptions};

use crate::progress::Bar;
use crate::terminal::{self, field};

const DIM: usize = 128;
const INTRINSIC_DIM: usize = 48;
const DOCUMENT_VECTORS: usize = 32;
const QUERIES: usize = 50;
const QUERY_VECTORS: usize = 16;
const K: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// How many documents to generate; the speed-up grows with it
    #[arg(long, default_value_t = 4000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    documents: u32,
    /// The same seed gives the same data
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (data, count) = (Generator::new(DIM, INTRINSIC_DIM, self.seed), self.documents as usize);
        field(out, "data", format_args!("{count} generated documents of {DOCUMENT_VECTORS} vectors, dimension {DIM}"))?;
        out.flush()?;
        let documents: Vec<Document> = (0..count).map(|number| data.document(number, DOCUMENT_VECTORS)).collect();
        let queries: Vec<Vec<f32>> = (0..QUERIES).map(|number| data.query(number, QUERY_VECTORS)).collect();
        let queries: Vec<&[f32]> = queries.iter().map(Vec::as_slice).collect();
        let documents: Vec<(&str, &[f32])> = documents.iter().map(|one| (&*one.id, &*one.vectors)).collect();

        let (folder, bar, start) = (tempfile::tempdir()?, Bar::new(), Instant::now());
        let index = Index::create(folder.path(), IndexOptions::new(DIM))?;
        let mut writer = index.writer(bar.progress())?;
        documents.iter().try_for_each(|(id, vectors)| writer.add(id, vectors, None))?;
        writer.commit()?;
        let (built, info) = (start.elapsed().as_secs_f64(), index.info()?);

        bar.show("searching", 0, 0);
        let options = SearchOptions::top(K);
        let found: Vec<_> = index.search_batch(&queries, &options)?.into_iter().map(ranking).collect();
        let mut exact = ExactSearch::new(&queries, DIM, Metric::Dot, K)?;
        let (latency, exact_ms) = rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
            let (latency, start) = (Latency::measure(&index, &queries, &options)?, Instant::now());
            exact.add(&documents)?;
            anyhow::Ok((latency.mean, start.elapsed().as_secs_f64() * 1e3 / QUERIES as f64))
        })?;
        drop(bar);

        let raw = DecimalBytes((info.vectors * DIM * size_of::<f32>()) as u64);
        field(out, "index", format_args!("built in {built:.1} s; {}, from {raw} of f32", DecimalBytes(info.bytes)))?;
        let tuned = info.calibration.iter().flat_map(|calibration| &calibration.points).find(|point| point.k == K);
        terminal::recall(out, &exact.recall(&found, tuned.and_then(|point| point.ef)))?;
        field(out, "search", format_args!("{latency:.3} ms per query, on one thread with {}", info.simd))?;
        field(out, "exact search", format_args!("{exact_ms:.3} ms per query, likewise"))?;
        Ok(field(out, "speed-up", format_args!("{:.1}x", exact_ms / latency))?)
    }
}
