//! `cargo xtask fuzz`

use std::fs;

use anyhow::{Context, Result, bail, ensure};

use crate::process::{Run, cargo, root};

/// Each target of `fuzz/`, with the crate that it tests.
const TARGETS: [(&str, &str); 9] = [
    ("kernels", "mv-kernels"),
    ("codes", "mv-quant"),
    ("graph", "mv-graph"),
    ("filter", "mv-index"),
    ("keywords", "mv-index"),
    ("open_index", "mv-index"),
    ("operations", "mv-index"),
    ("input", "mv-input"),
    ("requests", "mv-server"),
];

pub fn run(mut args: &[&str]) -> Result<()> {
    let (mut name, mut seconds, mut replay) = (None, 60, None);
    while !args.is_empty() {
        args = match args {
            ["--seconds", value, rest @ ..] => {
                // To libFuzzer, zero means for ever.
                seconds =
                    value.parse::<std::num::NonZeroU32>().context("--seconds takes a whole number above 0")?.get();
                rest
            }
            ["--replay", file, rest @ ..] => {
                replay = Some(fs::canonicalize(file).with_context(|| format!("cannot replay {file:?}"))?);
                rest
            }
            [word, rest @ ..] if name.is_none() && !word.starts_with('-') => {
                name = Some(*word);
                rest
            }
            _ => bail!(crate::USAGE),
        };
    }
    let chosen = TARGETS.iter().filter(|(target, owner)| name.is_none_or(|name| [*target, *owner].contains(&name)));
    let chosen: Vec<&str> = chosen.map(|(target, _)| *target).collect();
    let all = TARGETS.map(|(target, _)| target).join(", ");
    ensure!(!chosen.is_empty(), "name a crate that has fuzz targets, or one of {all}");
    ensure!(replay.is_none() || chosen.len() == 1, "--replay needs one target: {all}");
    cargo("fuzz --version").run().context("install cargo-fuzz with `cargo install cargo-fuzz`")?;

    for target in chosen {
        // Sanitizers need a nightly compiler.
        let mut fuzz = cargo("fuzz run --sanitizer none");
        fuzz.arg(target);
        if let Some(file) = &replay {
            return fuzz.arg(file).run();
        }
        // libFuzzer writes to the first folder only, so the seeds stay as they are.
        let folders = ["corpus", "seeds"].map(|kind| root().join("fuzz").join(kind).join(target));
        folders.iter().try_for_each(fs::create_dir_all)?;
        fuzz.args(folders).args(["--", "-timeout=60", &format!("-max_total_time={seconds}")]).run()?;
    }
    Ok(())
}

#[test]
fn every_fuzz_target_is_listed() -> Result<()> {
    let files = fs::read_dir(root().join("fuzz/targets"))?.map(|entry| Ok(entry?.file_name()));
    let files: std::collections::BTreeSet<_> = files.collect::<Result<_>>()?;
    assert_eq!(files, TARGETS.map(|(target, _)| format!("{target}.rs").into()).into());
    Ok(())
}
