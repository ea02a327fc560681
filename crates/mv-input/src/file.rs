//! Opening files, and naming them and their contents in errors.

use std::fmt;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// How many names an error lists.
const NAMES_SHOWN: usize = 10;
/// How many bytes of a file's text an error quotes.
const BYTES_SHOWN: usize = 80;

/// Items read one at a time.
pub(crate) type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// Where in its file a record is, counting from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Line(u64),
    Row(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Line(number) => write!(out, "line {number}"),
            Place::Row(number) => write!(out, "row {number}"),
        }
    }
}

/// Pipes are refused because inputs are read more than once, and a second pass would find nothing.
pub(crate) fn open(path: &Path) -> Result<File> {
    ensure!(path.metadata()?.is_file(), "not a regular file");
    Ok(File::open(path)?)
}

/// In lower case; empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn is_gzip(path: &Path) -> bool {
    extension(path) == "gz"
}

/// The extension that the file would have if it were unzipped.
pub(crate) fn inner_extension(path: &Path) -> String {
    if is_gzip(path) { extension(&path.with_extension("")) } else { extension(path) }
}

/// The path, safe for a terminal.
pub(crate) fn name(path: &Path) -> String {
    path.display().to_string().replace(char::is_control, "\u{fffd}")
}

/// Runs `read`, and names the file in its error.
pub(crate) fn within<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    read().with_context(|| name(path))
}

/// The start of a file's text, quoted and safe for a terminal.
pub(crate) fn shown(text: &str) -> String {
    let (start, rest) = text.split_at(text.floor_char_boundary(BYTES_SHOWN));
    format!("{start:?}{}", if rest.is_empty() { "" } else { "..." })
}

pub(crate) fn listed(names: &[&str]) -> String {
    names.iter().take(NAMES_SHOWN).map(|name| shown(name)).collect::<Vec<_>>().join(", ")
}
