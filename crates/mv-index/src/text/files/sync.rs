//! Making an index agree with a folder.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::folder::{Folder, Selection};
use super::known::{Indexed, Known, stored_fields};
use super::naming::{Naming, Unrecorded};
use super::plan::{Change, Plan};
use super::{Skipped, push_file};
use crate::error::require;
use crate::passages::origin::{Origin, Version};
use crate::passages::{SEPARATOR, delete, passage_id, passage_ids};
use crate::text::add::Batch;
use crate::text::{Length, SOURCE_FIELD, TextIndex};
use crate::{Index, Progress, Result, Writer};

/// A run commits whenever this share of its time so far has gone by again, so a kill loses little of it.
const UNSAVED_SHARE: u32 = 4;
const SOONEST_COMMIT: Duration = Duration::from_millis(500);
const LATEST_COMMIT: Duration = Duration::from_secs(30);

/// How to sync.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Which files count. The text of one that no longer does is removed.
    pub selection: Selection,
    /// The most tokens in a passage; files that were split otherwise are encoded again. By default a file keeps its
    /// length, and a new one gets the model's.
    pub passage_tokens: Option<usize>,
}

/// What a sync did, in files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Synced {
    /// New, and encoded.
    pub added: usize,
    /// Edited, and encoded again.
    pub updated: usize,
    /// At a new path, with their stored vectors.
    pub renamed: usize,
    /// Deleted, or no longer selected.
    pub removed: usize,
    /// With the same contents at the same path.
    pub unchanged: usize,
    /// In order of path. An ignored folder stands for all that it holds.
    pub skipped: Vec<Skipped>,
}

impl Synced {
    /// An object with its fields; each of `skipped` has a `path` and a `reason`.
    pub fn to_json(&self) -> Value {
        let Self { added, updated, renamed, removed, unchanged, skipped } = self;
        let describe = |one: &Skipped| json!({"path": one.path.to_string_lossy(), "reason": one.reason.to_string()});
        json!({
            "added": added,
            "updated": updated,
            "renamed": renamed,
            "removed": removed,
            "unchanged": unchanged,
            "skipped": skipped.iter().map(describe).collect::<Value>(),
        })
    }
}

/// Makes the index's texts from a folder agree with its files, and touches no other text.
///
/// `with_model` gives this index with its model, and is called only if some file has to be encoded. A long run commits
/// as it goes, whole files at a time, so after an error, a cancellation or a kill the next one goes on from there.
pub fn sync(
    index: &Index,
    folder: impl AsRef<Path>,
    options: &SyncOptions,
    with_model: impl FnOnce() -> Result<TextIndex>,
    progress: &Progress,
) -> Result<Synced> {
    let mut writer = index.writer(progress.clone())?;
    let folder = Folder::list(folder.as_ref(), &options.selection, index.path())?;
    let include = &options.selection.include;
    // More likely a slip than a wish to remove every text.
    require!(include.is_empty() || !folder.is_empty(), "no file in {} matches {include:?}", folder.root.display());
    let plan = Plan::new(&folder, Known::in_folder(index, &folder)?, options.passage_tokens, progress)?;
    let Plan { unchanged, to_encode, to_reuse, to_remove, skipped } = plan;
    let texts = (!to_encode.is_empty()).then(with_model).transpose()?;
    let synced = Synced { unchanged, removed: to_remove.len(), skipped, ..Synced::default() };
    let mut run = Run { index, naming: Naming::new(index, Unrecorded::AreKept), synced, progress };

    let changes = to_encode.iter().chain(to_reuse.iter().map(|(change, _)| change));
    changes.filter_map(|change| change.earlier.as_ref()).for_each(|text| run.naming.reserve(&text.id));
    for text in to_remove {
        delete(&mut writer, &text.id)?;
        run.naming.freed.insert(text.id);
    }
    run.reuse(&mut writer, &to_reuse)?;
    if let Some(texts) = texts {
        writer = run.encode(writer, &texts, &folder, &to_encode)?;
    }
    writer.commit().map(|()| run.synced)
}

struct Run<'a> {
    index: &'a Index,
    naming: Naming<'a>,
    synced: Synced,
    progress: &'a Progress,
}

impl Run<'_> {
    /// Gives stored texts to the files that have their contents now.
    fn reuse(&mut self, writer: &mut Writer, pairs: &[(Change, Indexed)]) -> Result<()> {
        let stays = |change: &Change, text: &Indexed| change.earlier.as_ref().is_some_and(|own| own.id == text.id);
        // Files may have swapped names, so all step aside before any takes its new id.
        let aside = |at: usize| format!("{SEPARATOR}moving-{at}");
        for (at, (_, text)) in pairs.iter().enumerate().filter(|(_, (change, text))| !stays(change, text)) {
            rename(writer, &text.id, &aside(at))?;
            self.naming.freed.insert(text.id.clone());
        }
        for (at, (change, text)) in pairs.iter().enumerate() {
            let id = self.naming.id_for(change.file, change.earlier.as_ref(), "")?;
            if !stays(change, text) {
                delete(writer, &id)?;
                rename(writer, &aside(at), &id)?;
            }
            let has_moved = text.path != change.file.path;
            *if has_moved { &mut self.synced.renamed } else { &mut self.synced.unchanged } += 1;
            if has_moved || text.version != change.version {
                self.describe(writer, text, &id, change)?;
            }
        }
        Ok(())
    }

    /// Brings up to date what the passages of `text`, which now has this `id`, say of their file.
    fn describe(&self, writer: &mut Writer, text: &Indexed, id: &str, change: &Change) -> Result<()> {
        let has_moved = text.path != change.file.path;
        let passages = if has_moved { passage_ids(self.index, &text.id)? } else { vec![text.id.clone()] };
        for (number, passage) in passages.iter().enumerate() {
            let mut fields = stored_fields(self.index, passage)?.unwrap_or_default();
            if let Some(origin) = Origin::of(&fields) {
                let version = (number == 0).then(|| change.version.clone());
                Origin { path: change.file.path.clone(), version, ..origin }.put_in(&mut fields);
            }
            fields.insert(SOURCE_FIELD.into(), id.into());
            writer.set_metadata(&passage_id(id, number), Some(&fields.into()))?;
        }
        Ok(())
    }

    /// Returns the writer of the last transaction.
    fn encode(&mut self, mut writer: Writer, texts: &TextIndex, folder: &Folder, changes: &[Change]) -> Result<Writer> {
        let started = Instant::now();
        let mut committed = started;
        let mut batch = Batch::new(texts, Length::Split, changes.len(), self.progress)?;
        for Change { file, earlier, version } in changes {
            let contents = match folder.read(file) {
                Ok(contents) => contents,
                Err(reason) => {
                    self.synced.skipped.push(file.skipped(reason));
                    continue;
                }
            };
            batch.length = version.passage_tokens.map_or(Length::Split, Length::SplitAt);
            let id = self.naming.id_for(file, earlier.as_ref(), &contents.text)?;
            let version = Version::new(folder, &contents, batch.length);
            push_file(&mut batch, &mut writer, &id, file, &contents, version)?;
            *if earlier.is_some() { &mut self.synced.updated } else { &mut self.synced.added } += 1;

            if committed.elapsed() >= (started.elapsed() / UNSAVED_SHARE).clamp(SOONEST_COMMIT, LATEST_COMMIT) {
                batch.write(&mut writer)?;
                writer.commit()?;
                self.naming.freed.clear();
                writer = self.index.writer(self.progress.clone())?;
                committed = Instant::now();
            }
        }
        batch.write(&mut writer)?;
        Ok(writer)
    }
}

/// Renames every passage of a text.
fn rename(writer: &mut Writer, old: &str, new: &str) -> Result<()> {
    let mut number = 0;
    while writer.rename(&passage_id(old, number), &passage_id(new, number))? {
        number += 1;
    }
    Ok(())
}
