//! Files with one entry per document: ids and lengths.

use std::path::Path;

use anyhow::{Context, Result};

use crate::array::open_npy;
use crate::documents::length;
use crate::file::{extension, shown, within};
use crate::lines::parse_lines;

/// Reads ids from a text file with one on each line, or from a `.npy` array of strings or integers.
pub fn read_ids(path: &Path) -> Result<Vec<String>> {
    within(path, || match extension(path).as_str() {
        "npy" => open_npy(path)?.into_ids(),
        _ => parse_lines(path, |line| Ok(line.trim().to_owned())),
    })
}

/// Reads a `.npy` array, or whole numbers in text with any usual separator, a JSON list included.
pub(crate) fn read_doclens(path: &Path) -> Result<Vec<usize>> {
    within(path, || {
        if extension(path) == "npy" {
            return open_npy(path)?.into_lengths();
        }
        Ok(parse_lines(path, lengths_in)?.concat())
    })
}

fn lengths_in(line: &str) -> Result<Vec<usize>> {
    let words = line.split(|c: char| c.is_whitespace() || ",;|[]\"".contains(c)).filter(|word| !word.is_empty());
    // Read as floats because `numpy.savetxt` writes 3 as 3.000e+00.
    words.map(|word| length(word.parse().ok().with_context(|| format!("{} is not a length", shown(word)))?)).collect()
}
