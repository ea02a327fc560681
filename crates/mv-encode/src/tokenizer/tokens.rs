//! Tokens, and what they make up.

use std::ops::Range;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Token {
    pub id: u32,
    /// Bytes of the text; `None` for a marker.
    pub span: Option<Range<usize>>,
}

/// What is tokenized apart from its neighbours: also a punctuation mark, an ideograph or, for BPE, a run of white space.
#[derive(Debug, PartialEq)]
pub(crate) struct Word {
    pub span: Range<usize>,
    pub tokens: Vec<Token>,
}

/// One text, as the model reads it.
pub(crate) struct Sequence {
    pub tokens: Vec<Token>,
    /// Only the first this many tokens are attended to.
    pub attended: usize,
}

/// A token that a checkpoint lists beside its vocabulary.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Added {
    pub content: String,
    pub id: u32,
    pub special: bool,
    pub rstrip: bool,
    pub lstrip: bool,
    pub single_word: bool,
    pub normalized: bool,
}
