//! Files with one entry per document: ids and lengths.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::array::open_npy;
use super::file::{extension, shown, within};
use super::lines::parse_lines;

/// Reads ids from a text file with one on each line, or from a `.npy` array of strings or integers.
pub fn read_ids(path: &Path) -> Result<Vec<String>> {
    within(path, || match extension(path).as_str() {
        "npy" => open_npy(path)?.into_ids(),
        _ => parse_lines(path, |line| Ok(line.trim().to_owned()))?.collect(),
    })
}

/// Reads a `.npy` array, or whole numbers in text with any usual separator, a JSON list included.
pub(super) fn read_doclens(path: &Path) -> Result<Vec<usize>> {
    within(path, || {
        if extension(path) == "npy" {
            return open_npy(path)?.into_lengths();
        }
        let mut doclens = Vec::new();
        for line in parse_lines(path, lengths_in)? {
            doclens.extend(line?);
        }
        Ok(doclens)
    })
}

fn lengths_in(line: &str) -> Result<Vec<usize>> {
    let words = line.split(|c: char| c.is_whitespace() || ",;|[]\"".contains(c)).filter(|word| !word.is_empty());
    // Read as floats because `numpy.savetxt` writes 3 as 3.000e+00.
    words.map(|word| length(word.parse().ok().with_context(|| format!("{} is not a length", shown(word)))?)).collect()
}

pub(super) fn length(value: f64) -> Result<usize> {
    ensure!(
        value == f64::from(value as u32),
        "{value} is not a length: expected a whole number from 0 to {}",
        u32::MAX
    );
    Ok(value as usize)
}
