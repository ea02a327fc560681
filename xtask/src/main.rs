//! `cargo xtask`: the project's commands for testing, measuring and packaging.

mod bench;
mod cross;
mod dist;
mod fuzz;
#[cfg(test)]
mod layers;
mod lint;
mod process;
mod python;
mod test;

const USAGE: &str = "usage:
  cargo xtask test [CRATE|python|server|adapters|ray] [ARGUMENT...]
  cargo xtask lint
  cargo xtask bench [CRATE|SUITE...] [--data FOLDER] [OPTION...]
  cargo xtask bench peers kernels | graph FOLDER [ENGINE...]
  cargo xtask refit FOLDER [OPTION...]
  cargo xtask fuzz [TARGET|CRATE] [--seconds N] [--replay FILE]
  cargo xtask dist [wheel|sdist|git]...
  cargo xtask cross [TARGET...]
docs/contributing.md explains them.";

fn main() -> std::process::ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test", rest @ ..] => test::run(rest),
        ["lint"] => lint::run(),
        ["bench", rest @ ..] => bench::run(rest),
        ["refit", folder, rest @ ..] => bench::run(&[&["--refit", "--data", folder], rest].concat()),
        ["fuzz", rest @ ..] => fuzz::run(rest),
        ["dist", rest @ ..] => dist::run(rest),
        ["cross", rest @ ..] => cross::run(rest),
        [] | ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(anyhow::anyhow!(USAGE)),
    };
    if let Err(error) = &outcome {
        eprintln!("error: {error:#}");
    }
    u8::from(outcome.is_err()).into()
}
