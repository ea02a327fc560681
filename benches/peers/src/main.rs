//! Sets `mv-graph` and `mv-kernels` beside the best of their kind, and prints Markdown tables.

mod data;
mod engines;
mod graph;
mod kernels;
mod timing;

use std::path::Path;

fn main() -> anyhow::Result<()> {
    // Without this, NumKong may not use all that the processor has.
    numkong::configure_thread();
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["graph", folder, names @ ..] => graph::run(Path::new(folder), names),
        ["kernels"] => kernels::run(),
        _ => anyhow::bail!("usage: cargo xtask bench peers kernels | graph FOLDER [ENGINE...]"),
    }
}
