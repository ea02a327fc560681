//! `cargo xtask lint`

use anyhow::Result;

use crate::process::{Run, cargo, target};
use crate::python::Venv;

/// The quick checks come first.
pub fn run() -> Result<()> {
    cargo("fmt --all --check").run()?;
    cargo("fmt --check --manifest-path fuzz/Cargo.toml").run()?;
    // Clippy would compile the peers, and their C and C++.
    cargo("fmt --check --manifest-path benches/peers/Cargo.toml").run()?;
    let venv = Venv::with("lint", &["lint"])?;
    venv.module("ruff").arg("check").run()?;
    venv.module("ruff").args(["format", "--check"]).run()?;
    venv.module("mypy").run()?;
    cargo("clippy --workspace --all-targets --all-features -- -D warnings").run()?;
    cargo("clippy --manifest-path fuzz/Cargo.toml --all-targets -- -D warnings")
        .env("CARGO_TARGET_DIR", target())
        // Nothing is linked, so libFuzzer's C++ need not be compiled.
        .env("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a")
        .run()
}
