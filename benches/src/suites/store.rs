//! The index as a store: building, opening, changing and filtering.

use std::path::PathBuf;

use anyhow::Result;
use mv_index::{Document, Index, IndexOptions, Progress, SearchOptions};

use crate::bench::Bench;
use crate::build::{Built, cpu_seconds};
use crate::data::BUCKETS;
use crate::measure::{Workload, spread, time};
use crate::table::{figure, header, ratio, row, share};
use crate::truth::Task;

pub fn memory(bench: &Bench) -> Result<()> {
    bench.with_fresh_index(|built| {
        let cost = built.cost;
        header(&bench.data, "Build s | CPU s | Peak private MB | Bytes per vector");
        row!(
            figure(cost.seconds),
            figure(cost.cpu_seconds),
            figure(cost.private_mb),
            figure(built.bytes_per_vector()?)
        );
        Ok(())
    })
}

pub fn open(bench: &Bench) -> Result<()> {
    let path = bench.default_index()?.index.path();
    let open_and_search = |query: &Vec<f32>| {
        time(|| Index::open(path).and_then(|index| Ok((index.search(query, &SearchOptions::top(10))?, index))))
    };
    let pass = || bench.data.queries.iter().take(20).map(open_and_search).collect::<Result<Vec<_>>>();
    pass()?;
    header(format_args!("{}, warm page cache", bench.data), "Work | Mean ms | Median ms | Longest ms");
    row!("open and first search", spread(pass()?));
    Ok(())
}

/// A sync costs nothing on tmpfs, so the gap between the two places is the disk's.
pub fn changes(bench: &Bench) -> Result<()> {
    let (built, documents) = (bench.default_index()?, bench.data.prefix(300, 0).load()?);
    header(
        format_args!("{}; {} calls of each kind", bench.data, documents.len()),
        "Place | Call | Mean ms | Median ms | Longest ms",
    );
    for (place, parent) in [("tmpfs", PathBuf::from("/dev/shm")), ("temporary folder", std::env::temp_dir())] {
        if parent.is_dir() {
            let copy = built.copy_in(&parent)?;
            let add =
                |old: &Document| time(|| copy.index.add([Document { id: format!("new {}", old.id), ..old.clone() }]));
            row!(place, "add one", spread(documents.iter().map(add).collect::<Result<_>>()?));
            let delete = |old: &Document| time(|| copy.index.delete([&old.id]));
            row!(place, "delete one", spread(documents.iter().map(delete).collect::<Result<_>>()?));
            row!(place, "new metadata for 2,000", spread(vec![time(|| tag(&copy.index, 1000..3000))?]));
            // Fewer than make a rewrite due, which closing the copy would wait for.
            let many = (0..bench.data.documents).step_by(5).map(|position| position.to_string());
            row!(place, "delete a fifth at once", spread(vec![time(|| copy.index.delete(many))?]));
        }
    }
    Ok(())
}

fn tag(index: &Index, positions: std::ops::Range<usize>) -> mv_index::Result<()> {
    let mut writer = index.writer(Progress::default())?;
    for position in positions {
        writer.set_metadata(&position.to_string(), Some(&serde_json::json!({"tag": "read"})))?;
    }
    writer.commit()
}

pub fn filters(bench: &Bench) -> Result<()> {
    let index = &bench.default_index()?.index;
    header(format_args!("{}, default effort", bench.data), "Filter matches | Recall | ms | Times unfiltered");
    let mut unfiltered = None;
    for buckets in [BUCKETS, BUCKETS / 2, BUCKETS / 10, BUCKETS / 100, BUCKETS / 1000] {
        let point = Workload::new(&bench.data, Task { buckets, ..Task::USUAL })?.point(index, None)?;
        let matches = format!("{}%", (100 * buckets) as f64 / BUCKETS as f64);
        row!(matches, share(point.recall), figure(point.ms), ratio(point.ms, *unfiltered.get_or_insert(point.ms)));
    }
    Ok(())
}

pub fn growth(bench: &Bench) -> Result<()> {
    let data = &bench.data;
    let workload = Workload::new(data, Task::USUAL)?;
    let once = bench.default_index()?;
    let grown = Built::filled(IndexOptions::new(data.dim), |index| {
        // The second pass replaces every fifth document with itself, which leaves the truth as it is.
        for step in [1, 5] {
            let mut documents = data.stream()?.step_by(step).peekable();
            while documents.peek().is_some() {
                index.add(documents.by_ref().take(data.documents.div_ceil(200)).collect::<Result<Vec<_>>>()?)?;
            }
        }
        Ok(())
    })?;
    header(data, "Arrival | CPU s | Segments | Bytes per vector | Default recall | ms | ms at recall 0.95");
    for (name, built) in [("one build", once), ("200 batches, then a fifth replaced", &grown)] {
        let (point, [equal]) = (workload.point(&built.index, None)?, workload.ms_at(&built.index, [0.95])?);
        let (cpu, segments, bytes) = (built.cost.cpu_seconds, built.index.info()?.segments, built.bytes_per_vector()?);
        row!(name, figure(cpu), segments, figure(bytes), share(point.recall), figure(point.ms), figure(equal));
    }
    Ok(())
}

/// Grows an index from two sevenths of the documents in small calls, with no pause between them.
pub fn live(bench: &Bench) -> Result<()> {
    const BATCH: usize = 20;
    const CALLS_PER_DELETE: usize = 5;

    let documents = bench.data.load()?;
    let first = documents.len() * 2 / 7;
    let tenths = (1..=10).map(|tenth| bench.data.prefix(first + (documents.len() - first) * tenth / 10, usize::MAX));
    let tenths: Vec<_> = tenths.collect();
    let workloads = tenths.iter().map(|data| Workload::new(data, Task::USUAL)).collect::<Result<Vec<_>>>()?;
    let Built { index, cost, .. } = &Built::new(&bench.data.prefix(first, 0), IndexOptions::new(bench.data.dim))?;

    header(&bench.data, "Documents | Default recall | Segments | Call: mean ms | Median ms | Longest ms");
    let (mut added, started) = (first, cpu_seconds());
    for (tenth, workload) in tenths.iter().zip(workloads) {
        let mut times = Vec::new();
        for (call, batch) in documents[added..tenth.documents].chunks(BATCH).enumerate() {
            // Deleted documents come back with the next add, which leaves the truth as it is.
            let gone = if call % CALLS_PER_DELETE == 0 { &documents[added / 2..][..BATCH / 2] } else { &[] };
            if !gone.is_empty() {
                times.push(time(|| index.delete(gone.iter().map(|old| &old.id)))?);
            }
            times.push(time(|| index.add([batch, gone].concat()))?);
            added += batch.len();
        }
        row!(added, share(workload.recall(index, None)?), index.info()?.segments, spread(times));
    }
    index.maintain(&Progress::default())?;
    header(&bench.data, "First build, s | Its CPU s | CPU s since, with all upkeep");
    row!(
        figure(cost.seconds),
        figure(cost.cpu_seconds),
        figure(cpu_seconds().zip(started).map(|(now, then)| now - then))
    );
    Ok(())
}
