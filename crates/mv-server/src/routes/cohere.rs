//! Reranking in the shape of Cohere's API, versions 1 and 2, which many frameworks can call.

use std::borrow::Cow;
use std::collections::HashSet;
use std::num::NonZeroUsize;

use mv_index::text::{self, Length, Model, Ranked};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::Call;
use crate::limits::MAX_QUERIES;
use crate::problem::{Cause, Result};
use crate::wire::{self, Fields, List};

/// Cohere's other fields, such as `priority`, are ignored.
#[derive(Deserialize, JsonSchema)]
pub struct RerankRequest {
    /// One of the server's models. The default is its first.
    model: Option<String>,
    query: String,
    /// A long one is split, and scores as its best passage.
    documents: List<RerankDocument, MAX_QUERIES>,
    /// Gives only so many of the best.
    #[serde(default, deserialize_with = "wire::whole")]
    top_n: Option<NonZeroUsize>,
    /// Reads only about so many tokens of each document.
    #[serde(default, deserialize_with = "wire::whole")]
    max_tokens_per_doc: Option<NonZeroUsize>,
    /// The fields that are read of documents that are objects. The default is `text`.
    rank_fields: Option<Vec<String>>,
    /// Also gives each result its document.
    return_documents: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a document must be a string or an object")]
enum RerankDocument {
    Text(String),
    Fields(Fields),
}

const TEXT_FIELD: &str = "text";

impl RerankDocument {
    fn text(&self, rank_fields: &[String]) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(text.into()),
            Self::Fields(fields) => {
                let parts: Vec<&str> = rank_fields.iter().filter_map(|name| fields.get(name)?.as_str()).collect();
                (!parts.is_empty()).then(|| parts.join("\n").into())
            }
        }
    }

    fn to_fields(&self) -> Fields {
        match self {
            Self::Text(text) => Fields::from_iter([(TEXT_FIELD.into(), Value::from(text.as_str()))]),
            Self::Fields(fields) => fields.clone(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct RerankAnswer {
    /// Best first.
    results: Vec<RerankResult>,
}

#[derive(Serialize, JsonSchema)]
struct RerankResult {
    /// The document's place in the request, from 0.
    index: usize,
    /// MaxSim over the number of the query's vectors, held to between 0 and 1.
    relevance_score: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    document: Option<Fields>,
}

/// To the end of the word that has the last of these tokens. Punctuation is not counted.
fn start_of<'a>(text: &'a str, tokens: NonZeroUsize, model: &Model) -> &'a str {
    // No token is longer, so the rest need not be read.
    const MOST_TOKEN_BYTES: usize = 128;
    let text = &text[..text.floor_char_boundary(tokens.get().saturating_mul(MOST_TOKEN_BYTES))];
    let last = model.document_words(text).into_iter().flatten().nth(tokens.get() - 1);
    last.map_or(text, |word| &text[..word.end])
}

pub fn rerank(call: &Call, request: RerankRequest) -> Result<RerankAnswer> {
    let model = call.state.models.named(request.model.as_deref())?;
    let mut rank_fields = request.rank_fields.unwrap_or(vec![TEXT_FIELD.into()]);
    let mut seen = HashSet::new();
    rank_fields.retain(|name| seen.insert(name.clone()));
    let mut texts = Vec::new();
    for (at, document) in request.documents.iter().enumerate() {
        call.go_on()?;
        let textless = || Cause::Invalid.because(format!("document {at} has no string in {rank_fields:?}"));
        let text = document.text(&rank_fields).ok_or_else(textless)?;
        texts.push(match request.max_tokens_per_doc {
            Some(tokens) => start_of(&text, tokens, &model).to_owned().into(),
            None => text,
        });
    }
    let query = text::encode_queries(&model, &[request.query], &call.progress)?.remove(0);
    let mut ranked = text::rerank(&model, &query, &texts, Length::Split, &call.progress)?;
    ranked.truncate(request.top_n.map_or(usize::MAX, NonZeroUsize::get));
    let result = |Ranked { position, hit, .. }| RerankResult {
        index: position,
        relevance_score: hit.normalized_score.clamp(0.0, 1.0),
        document: (request.return_documents == Some(true)).then(|| request.documents[position].to_fields()),
    };
    Ok(RerankAnswer { results: ranked.into_iter().map(result).collect() })
}
