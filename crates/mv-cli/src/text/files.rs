//! Files that are one text each.

use std::path::Path;

use anyhow::{Result, ensure};
use mv_index::Index;
use mv_index::text::{Folder, Reason, Selection, Skipped};

use crate::terminal::tell;

/// Files of prose, which are not read line by line.
const WHOLE_TEXTS: [&str; 3] = ["md", "markdown", "rst"];
/// How many ignored files are named.
const IGNORED_SHOWN: usize = 5;

pub fn is_files(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    path.is_dir() || WHOLE_TEXTS.iter().any(|whole| extension.eq_ignore_ascii_case(whole))
}

pub fn list(path: &Path, index: &Path) -> Result<Folder> {
    let selection = Selection::prose();
    let folder = if path.is_dir() { Folder::list(path, &selection, index) } else { Folder::of_file(path, &selection) }?;
    ensure!(!folder.is_empty(), "{}: the folder has no .txt or .md files; `sync` takes any text file", path.display());
    Ok(folder)
}

/// Each file's name and text. The files of `index` are left out.
pub fn read_files(path: &Path, index: Option<&Index>) -> Result<Vec<(String, String)>> {
    let mut folder = list(path, index.map_or(Path::new(""), Index::path))?;
    let texts = folder.texts();
    tell_skipped(folder.skipped());
    Ok(texts)
}

/// Names each file that could not be taken, and the first of those that were not meant to be.
pub fn tell_skipped(skipped: &[Skipped]) {
    let (ignored, others): (Vec<&Skipped>, Vec<&Skipped>) =
        skipped.iter().partition(|one| one.reason == Reason::Ignored);
    others.iter().for_each(|one| tell(format_args!("skipped {:?}: {}", one.path, one.reason)));
    let names: Vec<String> = ignored.iter().take(IGNORED_SHOWN).map(|one| format!("{:?}", one.path)).collect();
    match ignored.len() - names.len() {
        _ if names.is_empty() => {}
        0 => tell(format_args!("ignored {}", names.join(", "))),
        more => tell(format_args!("ignored {} and {more} more", names.join(", "))),
    }
}
