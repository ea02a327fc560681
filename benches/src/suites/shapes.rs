//! Queries, scores and corpora other than the usual ones.

use anyhow::Result;
use mv_index::similarity::usim;
use mv_index::{IndexOptions, Metric};

use crate::bench::Bench;
use crate::build::Built;
use crate::data::{Data, vectors_of};
use crate::measure::{Workload, on_threads, time};
use crate::table::{figure, header, ratio, row, share};
use crate::truth::Task;

pub fn against_exact(bench: &Bench) -> Result<()> {
    let data = bench.prefix(4000, 50);
    header(
        format_args!("{data}, default effort. A longer query is several joined, and a shorter one is cut"),
        "Shape | Recall | ms | Scan of stored codes, ms | Exact f32, ms | Times faster than exact",
    );
    let built = Built::new(&data, IndexOptions::new(data.dim))?;
    for vectors in [4, 16, 32, 128] {
        let from =
            |first| data.queries.iter().cycle().skip(first).flatten().take(vectors * data.dim).copied().collect();
        let resized = Data { queries: (0..data.queries.len()).map(from).collect(), ..data.clone() };
        report(&format!("queries of {vectors} vectors"), &built, &resized, Task::USUAL)?;
    }
    for gamma in [2, 4] {
        report(&format!("gamma {gamma}"), &built, &data, Task { gamma, ..Task::USUAL })?;
    }
    report("metric dot", &built, &data, Task::USUAL)?;
    for metric in [Metric::Cosine, Metric::L2] {
        let mut options = IndexOptions::new(data.dim);
        options.metric = metric;
        report(&format!("metric {metric}"), &Built::new(&data, options)?, &data, Task { metric, ..Task::USUAL })?;
    }
    let few = data.prefix(100, usize::MAX);
    report(&format!("{} documents", few.documents), &Built::new(&few, IndexOptions::new(few.dim))?, &few, Task::USUAL)
}

fn report(name: &str, built: &Built, data: &Data, task: Task) -> Result<()> {
    let (workload, documents) = (Workload::new(data, task)?, data.load()?);
    let (point, scan) = (workload.point(&built.index, None)?, workload.scan_ms(&built.index)?);
    let (documents, queries) = (vectors_of(&documents), &data.queries[..data.queries.len().min(4)]);
    let score = |query: &Vec<f32>| time(|| usim(query, &documents, data.dim, task.metric, None, task.gamma));
    let exact = on_threads(1, || queries.iter().map(score).sum::<Result<f64>>())? / queries.len() as f64;
    row!(name, share(point.recall), figure(point.ms), figure(scan), figure(exact), ratio(exact, point.ms));
    Ok(())
}
