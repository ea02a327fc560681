//! Starting other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A command that runs in the workspace's root.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    // `cargo run` set these to describe xtask. Build scripts watch them, and would run again for each change.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// Cargo with these words as its first arguments.
pub fn cargo(words: &str) -> Command {
    let mut cargo = command(env!("CARGO"));
    // As under maturin, the Python extension leaves Python's symbols to the interpreter that loads it.
    cargo.env("PYO3_BUILD_EXTENSION_MODULE", "1").args(words.split(' '));
    cargo
}

pub trait Run {
    /// Shows the command, runs it, and fails if it does.
    fn run(&mut self) -> Result<()>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let words = [self.get_program()].into_iter().chain(self.get_args());
        let shown = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        eprintln!("$ {shown}");
        let status = self.status().with_context(|| format!("could not start `{shown}`"))?;
        ensure!(status.success(), "`{shown}` ended with {status}");
        Ok(())
    }
}
