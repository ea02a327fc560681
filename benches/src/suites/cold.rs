//! What a first search reads from the disk.

use anyhow::Result;

use crate::bench::Bench;

#[cfg(target_os = "linux")]
pub fn first_search(bench: &Bench) -> Result<()> {
    use std::fs;

    use anyhow::Context;
    use mv_index::{Index, SearchOptions};

    use crate::measure::{spread, time};
    use crate::table::{header, row};

    let megabytes_read = || -> Result<f64> {
        let counts = fs::read_to_string("/proc/self/io")?;
        let bytes = counts.lines().find_map(|line| line.strip_prefix("read_bytes: ")).context("no count of reads")?;
        Ok(bytes.parse::<f64>()? / 1e6)
    };
    // The system keeps what is mapped, so these searches get a copy that no other handle has open.
    let copy = tempfile::tempdir()?;
    bench.default_index()?.index.backup(copy.path(), &Default::default())?;
    let (mut reads, mut times) = (Vec::new(), Vec::new());
    for query in bench.data.queries.iter().take(20) {
        for entry in fs::read_dir(copy.path())? {
            rustix::fs::fadvise(fs::File::open(entry?.path())?, 0, None, rustix::fs::Advice::DontNeed)?;
        }
        let before = megabytes_read()?;
        times.push(time(|| Index::open(copy.path())?.search(query, &SearchOptions::top(10)))?);
        reads.push(megabytes_read()? - before);
    }
    header(format_args!("{}; open and first search, nothing cached", bench.data), "Cost | Mean | Median | Most");
    row!("MB read", spread(reads));
    row!("ms", spread(times));
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn first_search(_: &Bench) -> Result<()> {
    println!("store/cold needs Linux");
    Ok(())
}
