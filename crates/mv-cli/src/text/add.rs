//! `add --text`

use std::path::Path;

use anyhow::{Context, Result, ensure};
use mv_index::text::{Added, Text, TextIndex};
use mv_index::{Index, Writer};
use mv_input::{Options, read_texts};

use super::files::{self, is_files, tell_skipped};
use super::{length, model_for, options_for};
use crate::documents::{TextFiles, numbered_id};
use crate::model::ModelChoice;
use crate::reading::tell_notes;
use crate::target::{Adding, require_unused};
use crate::terminal::counted;

/// Returns the index, and what was added in words.
pub fn add(adding: &Adding, path: &Path, given: &TextFiles, options: &Options) -> Result<(Index, String)> {
    let length = length(given.passage_tokens, given.truncate);
    let progress = adding.target.bar.progress();
    let (index, added) = if is_files(path) {
        let mut folder = files::list(path, adding.target.path)?;
        write(adding, given, |texts, writer| {
            let added = texts.add_files(writer, &mut folder, length, &progress)?;
            tell_skipped(folder.skipped());
            ensure!(added.texts > 0, "{}: no file could be read as text", path.display());
            Ok(added)
        })?
    } else {
        // A first pass finds a bad line before hours are spent on encoding.
        let total = read_texts(path, options)?.try_fold(0, |count, text| text.map(|_| count + 1))?;
        ensure!(total > 0, "{}: there are no texts in it", path.display());
        tell_notes(options);
        write(adding, given, |texts, writer| {
            let mut read = read_texts(path, options)?;
            let all = (0..total).map(|position| {
                let found = read.next().context("the input changed while being read")??;
                converted(found, numbered_id(adding.first_id, position), texts.index())
            });
            texts.add_to(writer, all, length, &progress)
        })?
    };
    let cut = given.truncate.map(|tokens| format!(", {} cut at {tokens} tokens", added.truncated)).unwrap_or_default();
    let (texts, passages) = (counted(added.texts, "text"), counted(added.passages, "passage"));
    Ok((index, format!("{texts} as {passages} ({} replaced{cut})", added.replaced)))
}

fn write(
    adding: &Adding,
    given: &TextFiles,
    fill: impl FnOnce(&TextIndex, &mut Writer) -> Result<Added>,
) -> Result<(Index, Added)> {
    let model = model_for(&adding.target, ModelChoice { name: given.model.as_deref(), precision: given.precision })?;
    adding.target.write(Some(options_for(&model)), |index, writer| {
        fill(&TextIndex::with_model(index.clone(), model)?.with_pool_factor(adding.pool_factor), writer)
    })
}

/// `number` is its id if it has none.
fn converted(found: mv_input::Text, number: String, index: &Index) -> Result<Text> {
    if found.id.is_none() {
        require_unused(index, &number)?;
    }
    Ok(titled(found, number))
}

/// The title goes before the text, and into the metadata.
pub(super) fn titled(found: mv_input::Text, number: String) -> Text {
    let mv_input::Text { id, title, mut text, mut metadata } = found;
    if !title.is_empty() {
        text = format!("{title}\n{text}");
        metadata.insert("title".to_owned(), title.into());
    }
    Text { id: id.unwrap_or(number), text, metadata }
}
