//! More documents, and more threads.

use anyhow::Result;
use mv_index::{IndexOptions, SearchOptions};

use crate::bench::Bench;
use crate::build::Built;
use crate::data::{BUCKETS, Data};
use crate::measure::{Workload, on_threads, time};
use crate::table::{figure, header, ratio, row, share};
use crate::truth::Task;

pub fn documents(bench: &Bench) -> Result<()> {
    let data = &bench.data;
    let measure = |name: &str, workload: Workload, built: &Built| {
        let (point, [equal]) = (workload.point(&built.index, None)?, workload.ms_at(&built.index, [0.95])?);
        let costs = [built.cost.seconds, built.cost.cpu_seconds, Some(point.ms), equal];
        row!(name, built.index.len()?, share(point.recall), costs.map(figure).join(" | "));
        Ok::<_, anyhow::Error>(costs)
    };
    header(data, "Part | Documents | Default recall | Build s | Build CPU s | Default ms | ms at recall 0.95");
    // In a corpus that is sorted by topic, most queries are about something else than its first tenth.
    let first = data.prefix(data.documents.div_ceil(10), usize::MAX);
    measure("first tenth", Workload::new(&first, Task::USUAL)?, &Built::new(&first, IndexOptions::new(data.dim))?)?;

    let buckets = BUCKETS / 10;
    let even = Built::filled(IndexOptions::new(data.dim), |index| data.add_buckets_to(index, buckets))?;
    let small = measure("even tenth", Workload::new(data, Task { buckets, ..Task::USUAL })?.unfiltered(), &even)?;
    let large = bench.with_fresh_index(|built| measure("all", Workload::new(data, Task::USUAL)?, built))?;
    let ratios: Vec<String> = large.iter().zip(small).map(|(large, small)| ratio(*large, small)).collect();
    row!("all over even tenth", "", "", ratios.join(" | "));
    Ok(())
}

fn one_thread_against_two(data: &Data, what: &str, cost: impl Fn() -> Result<Option<f64>> + Sync) -> Result<()> {
    let (one, two) = (on_threads(1, &cost)?, on_threads(2, &cost)?);
    header(data, "Work | One thread | Two threads | Times faster");
    row!(what, figure(one), figure(two), ratio(one, two));
    Ok(())
}

pub fn build(bench: &Bench) -> Result<()> {
    let data = bench.prefix(20_000, 200);
    one_thread_against_two(&data, "build, s", || Ok(Built::new(&data, IndexOptions::new(data.dim))?.cost.seconds))
}

pub fn batch(bench: &Bench) -> Result<()> {
    let index = &bench.default_index()?.index;
    let queries = bench.data.query_slices().repeat(5);
    let pass = || time(|| index.search_batch(&queries, &SearchOptions::top(10)));
    one_thread_against_two(&bench.data, "search_batch, ms a query", || {
        Ok(Some(pass()?.min(pass()?) / queries.len() as f64))
    })
}
