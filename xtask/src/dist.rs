//! `cargo xtask dist`

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::process::{Run, root, target};
use crate::python::Venv;

/// The sdist comes before git. Its files carry an old date, so Cargo would take the other's build for its own.
const KINDS: [&str; 3] = ["wheel", "sdist", "git"];
/// Zig links against glibc 2.17, whichever this system has.
const MANYLINUX: [&str; 3] = ["--zig", "--compatibility", "manylinux2014"];

/// Makes the chosen kinds of the Python package, or all, and tries each as a user would.
pub fn run(chosen: &[&str]) -> Result<()> {
    ensure!(chosen.iter().all(|kind| KINDS.contains(kind)), "name any of {}", KINDS.join(", "));
    let venv = Venv::with("dist", &["dist"])?;
    // What pip compiles, the two installs from source share.
    let shared_build = target().join("dist-build");
    let _ = fs::remove_dir_all(&shared_build);
    for kind in KINDS.into_iter().filter(|kind| chosen.is_empty() || chosen.contains(kind)) {
        let source = match kind {
            "wheel" => {
                let platform = if cfg!(target_os = "linux") { &MANYLINUX[..] } else { &[] };
                package(&venv, kind, &[&["build", "--release", "--locked"], platform].concat())?
            }
            "sdist" => package(&venv, kind, &["sdist"])?,
            _ => root().to_owned(),
        };
        venv.python().arg("xtask/try_install.py").arg(source).env("CARGO_TARGET_DIR", &shared_build).run()?;
    }
    Ok(())
}

/// Runs maturin, and returns the file that it made in `dist/`, in place of any earlier one of its kind.
fn package(venv: &Venv, kind: &str, args: &[&str]) -> Result<PathBuf> {
    let folder = Path::new("dist").join(kind);
    let _ = fs::remove_dir_all(root().join(&folder));
    let mut maturin = venv.module("maturin");
    let python = OsStr::to_owned(maturin.get_program());
    maturin.env("CARGO_ZIGBUILD_PYTHON_PATH", python).args(args).arg("--out").arg(&folder).run()?;
    Ok(fs::read_dir(root().join(folder))?.next().context("maturin made no file")??.path())
}
