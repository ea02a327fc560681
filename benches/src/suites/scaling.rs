//! More documents, and more threads.

use anyhow::Result;
use mv_index::{IndexOptions, SearchOptions};

use crate::bench::Bench;
use crate::build::Built;
use crate::data::Data;
use crate::measure::{Workload, on_threads, time};
use crate::table::{figure, header, ratio, row, share};
use crate::truth::Task;

pub fn documents(bench: &Bench) -> Result<()> {
    let measure = |data: &Data, built: &Built| {
        let workload = Workload::new(data, Task::USUAL)?;
        let (point, [equal]) = (workload.point(&built.index, None)?, workload.ms_at(&built.index, [0.95])?);
        let costs = [built.cost.seconds, built.cost.cpu_seconds, Some(point.ms), equal];
        row!(data.documents, share(point.recall), costs.map(figure).join(" | "));
        Ok(costs)
    };
    header(&bench.data, "Documents | Default recall | Build s | Build CPU s | Default ms | ms at recall 0.95");
    let tenth = bench.data.prefix(bench.data.documents.div_ceil(10), usize::MAX);
    let small = measure(&tenth, &Built::new(&tenth, IndexOptions::new(tenth.dim))?)?;
    let large = bench.with_fresh_index(|built| measure(&bench.data, built))?;
    row!(
        "ratio",
        "",
        large.iter().zip(small).map(|(large, small)| ratio(*large, small)).collect::<Vec<_>>().join(" | ")
    );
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
