//! Prints Markdown tables of recall, latency and size, for a folder of vectors or for generated data.

mod bench;
mod build;
mod data;
mod measure;
mod refit;
mod serving;
mod suites;
mod table;
mod truth;

use anyhow::{Result, ensure};
use clap::Parser;

use bench::{Args, Bench};
use suites::PARTS;

fn main() -> Result<()> {
    let args = Args::parse();
    let selects = |name: &str, part: &str| name == part || part.split('/').next() == Some(name);
    for name in &args.suites {
        let known = PARTS.map(|(part, _)| part);
        ensure!(known.iter().any(|part| selects(name, part)), "no suite {name:?}; choose from {}", known.join(", "));
    }
    let bench = Bench::new(args)?;
    if bench.args.refit {
        return refit::run(&bench);
    }
    println!("SIMD back end: {}. Searches run on one thread, and k is 10 unless stated.", mv_kernels::active().name());
    for (part, run) in PARTS {
        if bench.args.suites.is_empty() || bench.args.suites.iter().any(|name| selects(name, part)) {
            let start = std::time::Instant::now();
            println!("\n## {part}");
            run(&bench)?;
            eprintln!("{part} took {:.1?}", start.elapsed());
        }
    }
    Ok(())
}
