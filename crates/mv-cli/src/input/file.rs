//! Opening files, and naming them and their contents in errors.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Stream;

/// Pipes are refused because inputs are read more than once, and a second pass would find nothing.
pub(super) fn open(path: &Path) -> Result<File> {
    ensure!(path.metadata()?.is_file(), "not a regular file");
    Ok(File::open(path)?)
}

/// In lower case; empty if there is none.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn is_json_lines(path: &Path) -> bool {
    matches!(extension(path).as_str(), "jsonl" | "ndjson" | "json")
}

/// Runs `read`, and names the file in its error.
pub(super) fn within<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    read().with_context(|| path.display().to_string().replace(char::is_control, "\u{fffd}"))
}

/// Names the file in each error of `items`.
pub(super) fn stream_within<T: 'static>(path: &Path, items: Stream<T>) -> Stream<T> {
    let path = path.to_owned();
    Box::new(items.map(move |item| within(&path, || item)))
}

/// The start of a file's text, quoted and safe for a terminal.
pub(super) fn shown(text: &str) -> String {
    let (start, rest) = text.split_at(text.floor_char_boundary(80));
    format!("{start:?}{}", if rest.is_empty() { "" } else { "..." })
}
