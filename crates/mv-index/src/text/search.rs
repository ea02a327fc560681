//! Finding passages, and the words in them that matched.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Map, Value};

use super::ids::{passage_id, passage_ids, source_of};
use super::{EncodedText, SOURCE_FIELD, TEXT_FIELD, TextIndex};
use crate::{Error, Hit, Index, Metric, Progress, Result, SearchOptions, Stage, in_pool};

/// Every query word has a best match, however poor. Below this cosine it is not worth showing.
const MATCH_COSINE: f32 = 0.5;
/// As many as fill one of the encoder's batches.
const QUERIES_PER_THREAD: usize = 16;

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
}

impl From<Hit> for TextHit {
    fn from(Hit { id, score, normalized_score, metadata }: Hit) -> Self {
        let mut metadata = if let Some(Value::Object(fields)) = metadata { fields } else { Map::new() };
        let text = metadata.remove(SOURCE_FIELD).and_then(|_| metadata.remove(TEXT_FIELD));
        let text = if let Some(Value::String(text)) = text { text } else { String::new() };
        let (id, passage) = source_of(&id);
        Self { id: id.to_owned(), passage, text, score, normalized_score, metadata }
    }
}

/// [`Index::search_batch`] over texts, for queries that are vectors already. A subset lists the ids of texts.
pub fn search(index: &Index, queries: &[&[f32]], options: &SearchOptions, per: Per) -> Result<Vec<Vec<TextHit>>> {
    let subset = options.subset.unwrap_or_default().iter().map(|id| passage_ids(index, id));
    let subset = subset.collect::<Result<Vec<_>>>()?.concat();
    let subset: Vec<&str> = subset.iter().map(String::as_str).collect();
    let options = SearchOptions { subset: options.subset.map(|_| &subset[..]), ..*options };
    let complete = |query: &[f32], mut found: Vec<Hit>| {
        let mut asked = options.k;
        loop {
            let (is_all, mut seen) = (found.len() < asked, HashSet::new());
            found.retain(|hit| per == Per::Passage || seen.insert(source_of(&hit.id).0.to_owned()));
            if is_all || found.len() >= options.k {
                return Ok(found.into_iter().take(options.k).map(TextHit::from).collect());
            }
            asked = asked.saturating_mul(2);
            found = index.search(query, &SearchOptions { k: asked, ..options })?;
        }
    };
    // One query is not worth waking the pool for.
    let found = match queries {
        [query] => vec![index.search(query, &options)?],
        _ => index.search_batch(queries, &options)?,
    };
    queries.iter().zip(found).map(|(query, found)| complete(query, found)).collect()
}

impl TextIndex {
    /// The vectors of a question. A blank one has none, and finds nothing.
    pub fn encode_query(&self, question: &str) -> Result<EncodedText> {
        Ok(self.encode_queries(&[question], &Progress::default())?.remove(0))
    }

    /// The vectors of many questions, on all cores.
    pub fn encode_queries(
        &self,
        questions: &[impl AsRef<str> + Sync],
        progress: &Progress,
    ) -> Result<Vec<EncodedText>> {
        let mut encoded = Vec::with_capacity(questions.len());
        for batch in questions.chunks(QUERIES_PER_THREAD * in_pool(rayon::current_num_threads)) {
            progress.report(Stage::Embedding, encoded.len(), questions.len())?;
            let renumbered = |mut error| {
                if let mv_encode::Error::TooLong { index, .. } = &mut error {
                    *index += encoded.len();
                }
                Error::Model(error)
            };
            let batch = in_pool(|| self.model.encode_queries(batch)).map_err(renumbered)?;
            encoded.extend(batch);
        }
        Ok(encoded)
    }

    /// The best passages or texts for a question, best first. A subset lists the ids of texts.
    pub fn search(&self, query: &EncodedText, options: &SearchOptions, per: Per) -> Result<Vec<TextHit>> {
        Ok(search(&self.index, &[&query.vectors], options, per)?.remove(0))
    }

    /// The words of `hit.text` that the question's words matched, as byte ranges in order that do not overlap.
    pub fn highlights(&self, query: &EncodedText, hit: &TextHit) -> Result<Vec<Range<usize>>> {
        let matches = match self.index.explain(&query.vectors, &passage_id(&hit.id, hit.passage)) {
            // Another writer has deleted it since the search.
            Err(Error::UnknownId(_)) => return Ok(Vec::new()),
            matches => matches?,
        };
        let least = if self.index.options()?.metric == Metric::L2 { 2.0 * (MATCH_COSINE - 1.0) } else { MATCH_COSINE };
        let words = self.model.document_words(&hit.text);
        let good = matches.iter().zip(&query.spans).filter(|(found, span)| span.is_some() && found.score >= least);
        let mut ranges: Vec<_> = good.filter_map(|(found, _)| words.get(found.position)?.clone()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| next.start < kept.end);
        Ok(ranges)
    }
}
