//! `cargo xtask cross`

use anyhow::{Context, Result};

use crate::process::{Run, cargo, root};

const USUAL_TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

/// Checks the crates' Rust for other systems. Their dependencies' C is not compiled, and nothing is linked or run.
pub fn run(targets: &[&str]) -> Result<()> {
    let no_compiler = root().join("xtask/no_compiler.sh");
    for target in if targets.is_empty() { &USUAL_TARGETS } else { targets } {
        let mut check = cargo("check --workspace --exclude mv-bench --all-features --target");
        check.arg(target).envs(["CC", "AR"].map(|tool| (format!("{tool}_{target}"), &no_compiler)));
        check.run().with_context(|| format!("if its standard library is missing, run `rustup target add {target}`"))?;
    }
    Ok(())
}
