//! Finding passages and texts.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::files::Origin;
use super::ids::{passage_ids, source_of};
use super::{FILE_FIELD, Question, SOURCE_FIELD, TEXT_FIELD, TextIndex};
use crate::{Hit, Index, Result, SearchOptions};

/// What each hit stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Per {
    /// A passage, so a text can appear more than once.
    Passage,
    /// A text, with its best passage and that passage's score.
    Text,
}

/// A passage that a search found. A document that was added as vectors is passage 0 of an empty text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TextHit {
    /// The id of the text that it is from.
    pub id: String,
    /// Its place among that text's passages, from 0.
    pub passage: usize,
    /// The passage.
    pub text: String,
    /// See [`Hit::score`].
    pub score: f32,
    /// See [`Hit::normalized_score`].
    pub normalized_score: f32,
    /// The fields that the text was added with.
    pub metadata: Map<String, Value>,
    pub(super) origin: Option<Origin>,
}

impl From<Hit> for TextHit {
    fn from(Hit { id, score, normalized_score, metadata, .. }: Hit) -> Self {
        let mut metadata = if let Some(Value::Object(fields)) = metadata { fields } else { Map::new() };
        let text = metadata.remove(SOURCE_FIELD).and_then(|_| metadata.remove(TEXT_FIELD));
        let text = if let Some(Value::String(text)) = text { text } else { String::new() };
        let origin = Origin::of(&metadata);
        metadata.retain(|name, _| origin.is_none() || name != FILE_FIELD);
        let (id, passage) = source_of(&id);
        Self { id: id.to_owned(), passage, text, score, normalized_score, metadata, origin }
    }
}

/// [`Index::search_batch`] over texts, for queries that are vectors already. A subset lists the ids of texts.
pub fn search(index: &Index, queries: &[&[f32]], options: &SearchOptions, per: Per) -> Result<Vec<Vec<TextHit>>> {
    let subset = options.subset.unwrap_or_default().iter().map(|id| passage_ids(index, id));
    let subset = subset.collect::<Result<Vec<_>>>()?.concat();
    let subset: Vec<&str> = subset.iter().map(String::as_str).collect();
    let options = SearchOptions { subset: options.subset.map(|_| &subset[..]), ..*options };
    // One query is not worth waking the pool for.
    let found = match queries {
        [query] => vec![index.search(query, &options)?],
        _ => index.search_batch(queries, &options)?,
    };
    queries.iter().zip(found).map(|(query, found)| complete(index, query, found, &options, per)).collect()
}

/// Makes `options.k` hits of the passages that a search with these options `found`, searching deeper if they are
/// too few once blank texts, and any repeats of a text, are left out.
pub fn complete(
    index: &Index,
    query: &[f32],
    mut found: Vec<Hit>,
    options: &SearchOptions,
    per: Per,
) -> Result<Vec<TextHit>> {
    let mut asked = options.k.max(found.len());
    loop {
        let (is_all, mut seen) = (found.len() < asked, HashSet::new());
        found.retain(|hit| !is_blank(hit) && (per == Per::Passage || seen.insert(source_of(&hit.id).0.to_owned())));
        if is_all || found.len() >= options.k {
            return Ok(found.into_iter().take(options.k).map(TextHit::from).collect());
        }
        asked = asked.saturating_mul(2);
        found = index.search(query, &SearchOptions { k: asked, ..*options })?;
    }
}

fn is_blank(hit: &Hit) -> bool {
    let passage = hit.metadata.as_ref().filter(|fields| fields.get(SOURCE_FIELD).is_some());
    passage.and_then(|fields| fields[TEXT_FIELD].as_str()).is_some_and(|text| text.trim().is_empty())
}

impl TextIndex {
    /// The best passages or texts for a question, best first. A subset lists the ids of texts.
    pub fn search(&self, question: &Question, options: &SearchOptions, per: Per) -> Result<Vec<TextHit>> {
        Ok(search(&self.index, &[&question.vectors], options, per)?.remove(0))
    }
}
