//! `cargo xtask test`

use anyhow::Result;

use crate::process::{Run, cargo, target};
use crate::python::{Venv, build_extension};

/// Arguments after the first go to `cargo test` or to pytest.
pub fn run(args: &[&str]) -> Result<()> {
    match args {
        [] => {
            cargo("test --workspace").run()?;
            run(&["python"])
        }
        ["python" | "mv-python", rest @ ..] => pytest("test", &["test"], "", rest),
        ["adapters", rest @ ..] => {
            // LangChain's suite leaves its async tests unmarked.
            let args = [&["--asyncio-mode=auto"], rest].concat();
            pytest("adapters", &["test", "test-adapters", "pylate", "langchain"], "adapters", &args)
        }
        ["ray", rest @ ..] => pytest("ray", &["test", "ray"], "ray", rest),
        ["server", rest @ ..] => server(rest),
        [name, rest @ ..] => cargo("test --all-features --package").arg(name).args(rest).run(),
    }
}

/// Against the real command. Asking for the examples gives it the features of `cargo test`, whose work it then shares.
fn server(args: &[&str]) -> Result<()> {
    let venv = Venv::with("server", &["test", "test-server"])?;
    cargo("build --workspace --bin mvsearch --examples").run()?;
    let mut pytest = venv.module("pytest");
    pytest.env("MVSEARCH", target().join("debug/mvsearch")).args(["--quiet", "crates/mv-server/tests"]).args(args).run()
}

/// Each suite has an environment of its own, so the plain tests show that the package needs only NumPy.
fn pytest(venv: &str, groups: &[&str], folder: &str, args: &[&str]) -> Result<()> {
    let venv = Venv::with(venv, groups)?;
    build_extension()?;
    venv.module("pytest").arg("--quiet").arg(format!("crates/mv-python/tests/{folder}")).args(args).run()
}
