//! Splitting or cutting long texts.

use std::ops::Range;

use super::{EncodedText, Model};
use crate::{Result, in_pool};

/// What becomes of a long text. Lengths are in tokens, the model's markers included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Length {
    /// It is split into passages of the length that the model was trained for.
    #[default]
    Split,
    /// It is split into passages of at most this length.
    SplitAt(usize),
    /// Only this much of its start is kept, as published benchmarks do.
    Truncate(usize),
}

impl Length {
    /// A text's passages, without the white space around them. There is at least one.
    pub(super) fn split(self, model: &Model, text: &str) -> Result<Vec<Range<usize>>> {
        let tokens = match self {
            Self::Split => model.passage_tokens(),
            Self::SplitAt(tokens) => tokens,
            Self::Truncate(_) => {
                let start = text.len() - text.trim_start().len();
                let whole = start..start + text.trim().len();
                return Ok(vec![whole]);
            }
        };
        Ok(model.split(text, tokens)?)
    }

    pub(super) fn encode(self, model: &Model, passages: &[&str]) -> Result<Vec<EncodedText>> {
        Ok(in_pool(|| match self {
            Self::Truncate(tokens) => model.encode_documents_truncated(passages, tokens),
            Self::Split | Self::SplitAt(_) => model.encode_documents(passages),
        })?)
    }
}
