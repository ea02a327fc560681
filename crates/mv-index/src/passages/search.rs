//! Finding passages and texts.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::origin::Origin;
use super::{FILE_FIELD, SOURCE_FIELD, TEXT_FIELD, passage_ids, source_of};
use crate::keywords::require_one_each;
use crate::texts::text_of;
use crate::{After, Hit, Index, Keywords, Result, SearchOptions, take_text};

/// What each hit stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Per {
    /// A passage, so a text can appear more than once.
    Passage,
    /// A text, with its best passage and that passage's score: a search that is grouped by [`SOURCE_FIELD`].
    Text,
}

/// A passage that a search found. A document that was added as vectors is passage 0 of its text, which may be empty.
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
    pub(crate) origin: Option<Origin>,
    /// Whether the index made its vectors from this very text.
    pub(crate) is_passage: bool,
}

impl Hit {
    /// The document's text, if it has one.
    pub fn text(&self) -> Option<&str> {
        text_of(self.metadata.as_ref())
    }
}

impl From<Hit> for TextHit {
    fn from(Hit { id, score, normalized_score, mut metadata, .. }: Hit) -> Self {
        let text = take_text(&mut metadata).unwrap_or_default();
        let mut metadata = if let Some(Value::Object(fields)) = metadata { fields } else { Map::new() };
        let is_passage = metadata.remove(SOURCE_FIELD).is_some();
        if is_passage {
            metadata.remove(TEXT_FIELD);
        }
        let origin = Origin::of(&metadata);
        metadata.retain(|name, _| origin.is_none() || name != FILE_FIELD);
        let (id, passage) = if is_passage { source_of(&id) } else { (&*id, 0) };
        Self { id: id.to_owned(), passage, text, score, normalized_score, metadata, origin, is_passage }
    }
}

impl From<&TextHit> for After {
    fn from(hit: &TextHit) -> Self {
        Self::passage(&hit.id, hit.passage, hit.score)
    }
}

/// [`Index::search_batch`] over texts, for queries that are vectors already. A subset lists the ids of texts.
pub fn search(index: &Index, queries: &[&[f32]], options: &SearchOptions, per: Per) -> Result<Vec<Vec<TextHit>>> {
    search_each(index, queries, options, per, |_| options.keywords)
}

/// [`search`] where each query has its own keywords, in place of those of the options.
pub fn search_with_keywords(
    index: &Index,
    queries: &[&[f32]],
    keywords: &[Keywords],
    options: &SearchOptions,
    per: Per,
) -> Result<Vec<Vec<TextHit>>> {
    require_one_each(queries, keywords)?;
    search_each(index, queries, options, per, |at| Some(keywords[at]))
}

fn search_each<'k>(
    index: &Index,
    queries: &[&[f32]],
    options: &SearchOptions,
    per: Per,
    keywords_of: impl Fn(usize) -> Option<Keywords<'k>> + Sync,
) -> Result<Vec<Vec<TextHit>>> {
    let index = &index.pinned()?;
    over_passages(index, options, per, |options| {
        let one = |at: usize, options: &SearchOptions| {
            index.search(queries[at], &SearchOptions { keywords: keywords_of(at), ..*options })
        };
        // One query is not worth waking the pool for.
        let found = match queries {
            [_] => vec![one(0, options)?],
            _ => index.search_each(queries, options, &keywords_of)?,
        };
        found
            .into_iter()
            .enumerate()
            .map(|(at, found)| without_blanks(found, options, |deeper| one(at, deeper)))
            .collect()
    })
}

/// [`Index::similar`] over texts. A subset lists the ids of texts.
pub fn similar(index: &Index, id: &str, options: &SearchOptions, per: Per) -> Result<Vec<TextHit>> {
    let index = &index.pinned()?;
    let similar = |options: &SearchOptions| index.similar(id, options);
    over_passages(index, options, per, |options| without_blanks(similar(options)?, options, similar))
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
