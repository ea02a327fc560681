//! The offered models, without an index.

use mv_index::text::{encode_documents, encode_queries};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::http::Nothing;
use crate::limits::{MAX_ANSWER_NUMBERS, MAX_QUERIES};
use crate::problem::{Result, require};
use crate::wire::{self, Layout, List, Matrix};

#[derive(Serialize, JsonSchema)]
pub struct Models {
    /// The first is the default.
    models: Vec<Model>,
}

#[derive(Serialize, JsonSchema)]
struct Model {
    name: String,
    dim: usize,
    /// The longest question or passage.
    max_tokens: usize,
}

pub fn list(call: &Call, _: Nothing) -> Result<Models> {
    let offered = call.state.models.offered();
    let models =
        offered.map(|(name, model)| Model { name: name.into(), dim: model.dim(), max_tokens: model.max_tokens() });
    Ok(Models { models: models.collect() })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Encoding {
    texts: List<String, MAX_QUERIES>,
    /// A model reads the two differently.
    kind: Kind,
    /// The default is the server's first.
    model: Option<String>,
    /// The form of the answer's vectors. The default is `lists`.
    vectors: Option<Layout>,
    /// Splits long documents into passages of at most this many tokens, whose vectors follow each other.
    #[serde(default, deserialize_with = "wire::whole")]
    passage_tokens: Option<usize>,
    /// Keeps only this many tokens of each document, in place of splitting it.
    #[serde(default, deserialize_with = "wire::whole")]
    truncate: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Query,
    Document,
}

#[derive(Serialize, JsonSchema)]
pub struct Encoded {
    /// One matrix for each text.
    vectors: Vec<Matrix>,
}

pub fn encode(call: &Call, encoding: Encoding) -> Result<Encoded> {
    let model = call.state.models.named(encoding.model.as_deref())?;
    let length = wire::length(encoding.passage_tokens, encoding.truncate)?;
    // A token takes about four bytes. At worst it takes one, and the answer is four times the limit.
    const BYTES_PER_TOKEN: usize = 4;
    let most_bytes = MAX_ANSWER_NUMBERS / model.dim() * BYTES_PER_TOKEN;
    let bytes: usize = encoding.texts.iter().map(String::len).sum();
    require!(
        bytes <= most_bytes,
        Invalid,
        "the texts have {bytes} bytes, and the limit for this model is {most_bytes}"
    );
    let encoded = match encoding.kind {
        Kind::Document => encode_documents(&model, &encoding.texts, length, &call.progress)?,
        Kind::Query => {
            encode_queries(&model, &encoding.texts, &call.progress)?.into_iter().map(|query| query.vectors).collect()
        }
    };
    let layout = encoding.vectors.unwrap_or_default();
    Ok(Encoded { vectors: encoded.into_iter().map(|vectors| Matrix::new(&vectors, model.dim(), layout)).collect() })
}
