//! The texts that an index has from a folder.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::folder::Folder;
use crate::passages::SEPARATOR;
use crate::passages::origin::{Origin, Version};
use crate::{Index, Result};

/// A text that came from a file.
#[derive(Clone)]
pub(super) struct Indexed {
    pub id: String,
    /// As the index has it.
    pub path: PathBuf,
    pub version: Version,
}

pub(super) struct Known {
    /// By where their files would be now.
    pub texts: HashMap<PathBuf, Indexed>,
}

impl Known {
    /// Those from files in or below the folder; or, if it is new but has moved here, those from its old place.
    pub fn in_folder(index: &Index, folder: &Folder) -> Result<Self> {
        let (inside, others): (Vec<_>, Vec<_>) =
            all_indexed(index)?.into_iter().partition(|text| text.path.starts_with(&folder.root));
        if !inside.is_empty() {
            return Ok(Self { texts: inside.into_iter().map(|text| (text.path.clone(), text)).collect() });
        }
        let mut by_folder = BTreeMap::<PathBuf, Vec<Indexed>>::new();
        others.into_iter().for_each(|text| by_folder.entry(text.version.folder.clone()).or_default().push(text));
        let vanished = by_folder.into_iter().filter(|(old, _)| is_missing(old));
        let moved =
            vanished.map(|(old, texts)| Self::rebased(texts, &old, folder)).find(|known| known.is_mostly_in(folder));
        Ok(moved.unwrap_or(Self { texts: HashMap::new() }))
    }

    fn rebased(texts: Vec<Indexed>, old: &Path, folder: &Folder) -> Self {
        let new_place = |text: Indexed| Some((folder.root.join(text.path.strip_prefix(old).ok()?), text));
        Self { texts: texts.into_iter().filter_map(new_place).collect() }
    }

    /// Whether more than half of the texts are at their places, unchanged.
    fn is_mostly_in(&self, folder: &Folder) -> bool {
        let same = folder.files.iter().filter(|file| {
            let Some(text) = self.texts.get(&file.path) else { return false };
            folder.read(file).is_ok_and(|contents| contents.hash == text.version.hash)
        });
        2 * same.count() > self.texts.len()
    }
}

/// False where the system cannot tell.
pub(super) fn is_missing(path: &Path) -> bool {
    path.metadata().is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

/// Only first passages' metadata is parsed, so long files cost little more than short ones.
fn all_indexed(index: &Index) -> Result<Vec<Indexed>> {
    let (snapshot, mut texts) = (index.snapshot()?, Vec::new());
    for address in snapshot.addresses() {
        let record = snapshot.record(address)?;
        if !record.id.contains(SEPARATOR)
            && let Some(Value::Object(fields)) = snapshot.metadata(address, &record)?
            && let Some(Origin { path, version: Some(version), .. }) = Origin::of(&fields)
        {
            texts.push(Indexed { id: record.id.to_owned(), path, version });
        }
    }
    Ok(texts)
}

/// A document's committed metadata; none if there is no such document.
pub(super) fn stored_fields(index: &Index, id: &str) -> Result<Option<Map<String, Value>>> {
    let snapshot = index.snapshot()?;
    let Some(address) = snapshot.find(id)? else { return Ok(None) };
    let record = snapshot.record(address)?;
    Ok(Some(match snapshot.metadata(address, &record)? {
        Some(Value::Object(fields)) => fields,
        _ => Map::new(),
    }))
}
