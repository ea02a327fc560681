//! `cargo xtask bench`

use anyhow::Result;

use crate::process::{Run, cargo, root, target};

/// A crate's name picks its criterion benches, and `peers` the comparisons. Everything else is for the report in `benches/`.
pub fn run(args: &[&str]) -> Result<()> {
    match args {
        [] => report(args).and_then(|()| criterion("mv-*", args)),
        [name, rest @ ..] if name.starts_with("mv-") => criterion(name, rest),
        ["peers", rest @ ..] => peers(rest),
        _ => report(args),
    }
}

fn report(args: &[&str]) -> Result<()> {
    // Paths in the arguments are relative to where the user stands.
    cargo("run --release --package mv-bench --").args(args).current_dir(std::env::current_dir()?).run()
}

fn peers(args: &[&str]) -> Result<()> {
    let mut run = cargo("run --release --manifest-path");
    run.arg(root().join("benches/peers/Cargo.toml")).arg("--").args(args);
    run.env("CARGO_TARGET_DIR", target()).current_dir(std::env::current_dir()?).run()
}

fn criterion(name: &str, args: &[&str]) -> Result<()> {
    let brief = ["--warm-up-time", "--measurement-time"].into_iter().zip(["0.2", "1"]);
    let unset = brief.filter(|(option, _)| !args.iter().any(|arg| arg.starts_with(option)));
    let mut bench = cargo("bench --package mv-bench --features criterion --bench");
    bench.args([name, "--"]).args(unset.flat_map(<[&str; 2]>::from)).args(args).run()
}
