//! Texts as they are kept, found and shown. None of this needs a model, or the feature `text`.
//!
//! A text is kept as passages, each a document of the index. The first has the text's id. A later one has that id, the
//! control character U+001F and its number. A document [with a text of its own](crate::with_text) is one passage.

mod ids;
pub(crate) mod marks;
pub(crate) mod origin;
mod search;

use std::collections::HashMap;

pub use ids::{delete, passage_ids};
pub use marks::{Location, Marks};
pub use search::{Per, TextHit, best_texts, search, search_with_keywords, similar};
use serde::de::IgnoredAny;

use crate::Result;
use crate::storage::record::Record;

/// The metadata field that holds a passage's text.
pub const TEXT_FIELD: &str = "_text";
/// The metadata field that holds the id of the text that a passage is from.
pub const SOURCE_FIELD: &str = "_text_id";
/// The metadata field that says which file a passage is from, and where in it.
pub const FILE_FIELD: &str = "_text_file";
/// The fields that only the index sets.
pub(crate) const RESERVED_FIELDS: [&str; 3] = [TEXT_FIELD, SOURCE_FIELD, FILE_FIELD];

/// No text's id may hold it, so a passage's id is never another text's.
pub(crate) const SEPARATOR: char = '\u{1f}';

/// The id of the document that holds this passage of a text, counted from 0.
pub fn passage_id(id: &str, passage: usize) -> String {
    if passage == 0 { id.to_owned() } else { format!("{id}{SEPARATOR}{passage}") }
}

/// The text's id and the passage's number.
pub(crate) fn source_of(passage_id: &str) -> (&str, usize) {
    passage_id
        .split_once(SEPARATOR)
        .and_then(|(id, number)| Some((id, number.parse().ok()?)))
        .unwrap_or((passage_id, 0))
}

/// The id of the text that this is a passage of. A document that is none keeps its own, whatever that looks like.
pub(crate) fn item_id<'a>(record: &Record<'a>) -> &'a str {
    let fields = || serde_json::from_slice::<HashMap<String, IgnoredAny>>(record.metadata).unwrap_or_default();
    match source_of(record.id) {
        (text, 1..) if fields().contains_key(SOURCE_FIELD) => text,
        _ => record.id,
    }
}

/// The passages of a text in order, or the one document with this id. `locate` gives an id's place and its record.
pub(crate) fn passages_of<'a, Place>(
    id: &str,
    locate: impl Fn(&str) -> Result<Option<(Place, Record<'a>)>>,
) -> Result<Vec<(Place, Record<'a>)>> {
    let Some(first) = locate(id)? else { return Ok(Vec::new()) };
    Ok([first].into_iter().chain(later_passages(id, locate)?).collect())
}

/// The same without the first.
pub(crate) fn later_passages<'a, Place>(
    id: &str,
    locate: impl Fn(&str) -> Result<Option<(Place, Record<'a>)>>,
) -> Result<Vec<(Place, Record<'a>)>> {
    let mut later = Vec::new();
    // Passages are numbered without gaps, so the first that is missing is the end.
    while let Some(next) = locate(&passage_id(id, later.len() + 1))?.filter(|(_, record)| item_id(record) == id) {
        later.push(next);
    }
    Ok(later)
}
