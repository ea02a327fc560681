//! Python environments under `target/`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{Run, cargo, command, root, target};

/// An environment that imports `mv_index` from the source tree.
pub struct Venv(PathBuf);

impl Venv {
    /// Makes the environment, if need be, with these dependency groups and extras of `pyproject.toml`.
    pub fn with(name: &str, groups: &[&str]) -> Result<Self> {
        let venv = Self(target().join("venv").join(name));
        let stamp = venv.0.join("made-from");
        let wanted = format!("{:?} {groups:?}\n{}", root(), fs::read_to_string(root().join("pyproject.toml"))?);
        if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
            let python = std::env::var_os("PYTHON").unwrap_or(if cfg!(windows) { "python" } else { "python3" }.into());
            let made = command(python).args(["-m", "venv"]).arg(&venv.0).run();
            made.context("Python 3.10 or later is needed, with its venv module; PYTHON names the interpreter")?;
            // Python 3.10 has no TOML reader of its own.
            venv.module("pip").args(["install", "--quiet", "--disable-pip-version-check", "tomli"]).run()?;
            venv.python().arg("xtask/install.py").args(groups).run()?;
            fs::write(stamp, wanted)?;
        }
        Ok(venv)
    }

    pub fn python(&self) -> Command {
        command(self.0.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" }))
    }

    pub fn module(&self, name: &str) -> Command {
        let mut python = self.python();
        python.args(["-m", name]);
        python
    }
}

/// Builds the native module and puts it in the source tree, as `maturin develop` would.
///
/// Maturin builds one package, with other features than `cargo test --workspace`, and so compiles nearly everything
/// again. This build shares that one's work: asking for the examples turns on the dev-dependencies' features too.
pub fn build_extension() -> Result<()> {
    let mut build = cargo("build --workspace --lib --examples");
    if cfg!(target_os = "macos") {
        build.env("RUSTFLAGS", "-C link-arg=-Wl,-undefined,dynamic_lookup");
    }
    build.run()?;
    let package = root().join("crates/mv-python/python/mv_index");
    let module = package.join(if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" });
    // A new file, because a running Python may have the old one mapped.
    let _ = fs::remove_file(&module);
    fs::copy(target().join(format!("debug/{DLL_PREFIX}mv_python{DLL_SUFFIX}")), module)?;
    Ok(())
}
