//! Adding documents: vectors as they come, and texts through the index's model.

use std::num::NonZeroUsize;

use mv_index::pooling::Pooled;
use mv_index::text::{self, Text};
use mv_index::{Error, Index, Writer, with_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::Call;
use crate::limits::MAX_DOCUMENTS;
use crate::problem::{Cause, Problem, Result, require};
use crate::wire::{self, Fields, List, Vectors};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    /// Each takes the place of any that has its id.
    documents: List<NewDocument, MAX_DOCUMENTS>,
    /// Clusters each document's vectors, and keeps about one in this many.
    #[serde(default, deserialize_with = "wire::whole")]
    pool_factor: Option<NonZeroUsize>,
    /// Splits long texts into passages of at most this many tokens, in place of the model's own length.
    #[serde(default, deserialize_with = "wire::whole")]
    passage_tokens: Option<usize>,
    /// Keeps only this many tokens of each text, in place of splitting it.
    #[serde(default, deserialize_with = "wire::whole")]
    truncate: Option<usize>,
    /// One of the server's models, for texts in an index that has none of its own.
    model: Option<String>,
}

/// It needs `vectors`, `text` or both. A text without vectors is encoded by the index's model.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewDocument {
    id: String,
    vectors: Option<Vectors>,
    text: Option<String>,
    /// Fields that hits return and filters test.
    metadata: Option<Fields>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Added {
    pub added: usize,
    /// How many of them took the place of another.
    replaced: usize,
}

pub fn add(call: &Call, addition: Addition) -> Result<Added> {
    call.write(|index, writer| addition.apply(call, index, writer))
}

impl Addition {
    pub fn apply(self, call: &Call, index: &Index, writer: &mut Writer) -> Result<Added> {
        let length = wire::length(self.passage_tokens, self.truncate)?;
        let pool_factor = self.pool_factor.map_or(1, NonZeroUsize::get);
        let (dim, metric) = (index.dim(), index.options()?.metric);
        let mut added = Added { added: self.documents.len(), replaced: 0 };
        let mut documents = self.documents.0.into_iter().peekable();
        // In the order given, so that the last of one id wins.
        while let Some(next) = documents.peek() {
            call.go_on()?;
            if next.vectors.is_none() {
                let run = std::iter::from_fn(|| documents.next_if(|document| document.vectors.is_none()));
                let texts: Vec<Text> = run.map(NewDocument::into_text).collect::<Result<_>>()?;
                let encoder = call.state.models.text_index(index, self.model.as_deref(), &call.progress)?;
                let texts = texts.into_iter().map(Ok::<_, Error>);
                added.replaced +=
                    encoder.with_pool_factor(pool_factor).add_to(writer, texts, length, &call.progress)?.replaced;
            } else if let Some(NewDocument { id, vectors: Some(vectors), text, metadata }) = documents.next() {
                // A text's passage could take its place.
                require!(!id.contains('\u{1f}'), Invalid, "the id {id:?} holds U+001F, which is kept for passages");
                let vectors = vectors.into_numbers(dim).map_err(about(&id))?;
                let pooled = Pooled::new(&vectors, dim, metric, pool_factor).map_err(about(&id))?;
                let metadata = match (metadata.map(Value::Object), text) {
                    (metadata, Some(text)) => Some(with_text(metadata, text).map_err(about(&id))?),
                    (metadata, None) => metadata,
                };
                added.replaced += usize::from(text::delete(writer, &id)?);
                writer.add_pooled(&id, &pooled, metadata.as_ref())?;
            }
        }
        Ok(added)
    }
}

fn about<E: Into<Problem>>(id: &str) -> impl Fn(E) -> Problem {
    move |error| error.into().about(format_args!("document {id:?}"))
}

impl NewDocument {
    fn into_text(self) -> Result<Text> {
        let text =
            self.text.ok_or_else(|| about(&self.id)(Cause::Invalid.because("it has neither vectors nor a text")))?;
        Ok(Text { id: self.id, text, metadata: self.metadata.unwrap_or_default() })
    }
}
