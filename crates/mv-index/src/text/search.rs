//! Finding passages and texts.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::files::Origin;
use super::ids::{passage_ids, source_of};
use super::{FILE_FIELD, Question, SOURCE_FIELD, TEXT_FIELD, TextIndex};
use crate::{After, Hit, Index, Result, SearchOptions};

/// What each hit stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Per {
    /// A passage, so a text can appear more than once.
    Passage,
    /// A text, with its best passage and that passage's score: a search that is grouped by [`SOURCE_FIELD`].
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

impl From<&TextHit> for After {
    fn from(hit: &TextHit) -> Self {
        Self::passage(&hit.id, hit.passage, hit.score)
    }
}

/// [`Index::search_batch`] over texts, for queries that are vectors already. A subset lists the ids of texts.
pub fn search(index: &Index, queries: &[&[f32]], options: &SearchOptions, per: Per) -> Result<Vec<Vec<TextHit>>> {
    let index = &index.pinned()?;
    over_passages(index, options, per, |options| {
        // One query is not worth waking the pool for.
        let found = match queries {
            [query] => vec![index.search(query, options)?],
            _ => index.search_batch(queries, options)?,
        };
        let lists = queries.iter().zip(found);
        lists.map(|(query, found)| without_blanks(found, options, |deeper| index.search(query, deeper))).collect()
    })
}

/// Runs `work` with the options that mean for passages what `options` mean for texts.
fn over_passages<T>(
    index: &Index,
    options: &SearchOptions,
    per: Per,
    work: impl FnOnce(&SearchOptions) -> Result<T>,
) -> Result<T> {
    let subset = options.subset.unwrap_or_default().iter().map(|id| passage_ids(index, id));
    let subset = subset.collect::<Result<Vec<_>>>()?.concat();
    let subset: Vec<&str> = subset.iter().map(String::as_str).collect();
    let group_by = options.group_by.or((per == Per::Text).then_some(SOURCE_FIELD));
    work(&SearchOptions { subset: options.subset.map(|_| &subset[..]), group_by, ..*options })
}

/// Leaves the blank texts out of what was `found`, and searches deeper if that leaves too few. They score last.
fn without_blanks(
    mut found: Vec<Hit>,
    options: &SearchOptions,
    search: impl Fn(&SearchOptions) -> Result<Vec<Hit>>,
) -> Result<Vec<TextHit>> {
    let mut asked = options.k;
    loop {
        let is_all = found.len() < asked;
        found.retain(|hit| !is_blank(hit));
        if is_all || found.len() >= options.k {
            return Ok(found.into_iter().take(options.k).map(TextHit::from).collect());
        }
        asked = asked.saturating_mul(2);
        found = search(&SearchOptions { k: asked, ..*options })?;
    }
}

/// [`search`] for each text once, which is spared if the best passages, already `found`, are all of different texts.
pub fn best_texts(index: &Index, query: &[f32], found: Vec<Hit>, options: &SearchOptions) -> Result<Vec<TextHit>> {
    let texts: Vec<TextHit> =
        found.into_iter().filter(|hit| !is_blank(hit)).take(options.k).map(TextHit::from).collect();
    if texts.iter().map(|hit| &hit.id).collect::<HashSet<_>>().len() == options.k {
        return Ok(texts);
    }
    Ok(search(index, &[query], options, Per::Text)?.remove(0))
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
