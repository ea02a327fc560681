//! The place where a page ends.

use serde_json::Value;

use crate::passages::{passage_id, source_of};
use crate::{Error, Result};

/// The last hit of a page: see [`SearchOptions::after`](crate::SearchOptions::after). Make it `from` a hit.
#[derive(Clone, Debug, PartialEq)]
pub struct After {
    pub(super) id: String,
    pub(super) score: f32,
}

impl After {
    /// From a [`Hit`](crate::Hit)'s id and its exact score. That document need not exist any more.
    pub fn new(id: impl Into<String>, score: f32) -> Self {
        Self { id: id.into(), score }
    }

    /// The same for a passage of the text with this id.
    pub fn passage(id: &str, passage: usize, score: f32) -> Self {
        // A search by vectors gives the id of the passage itself.
        let text = if passage > 0 { source_of(id).0 } else { id };
        Self::new(passage_id(text, passage), score)
    }

    /// From a hit as a JSON object, with its `id`, its `score` and any `passage`.
    pub fn from_json(hit: &Value) -> Result<Self> {
        let passage = if hit["passage"].is_null() { Some(0) } else { hit["passage"].as_u64() };
        match (hit["id"].as_str(), passage, hit["score"].as_f64()) {
            (Some(id), Some(passage), Some(score)) => Ok(Self::passage(id, passage as usize, score as f32)),
            _ => Err(Error::Invalid("after must be a hit, with its id, its score and any passage number".to_owned())),
        }
    }
}
