//! What ColBERT adds to an encoder: markers, prompts, query expansion, skipped tokens and a projection.

mod layout;
mod settings;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

pub(crate) use layout::Layout;

use crate::identity::Identity;
use crate::tokenizer::{Sequence, Token, Tokenizer, Word};

const USUAL_MARKERS: usize = 3;
/// The longest run of tokens that one character can become.
const CHARACTER_TOKENS: usize = 5;

pub(crate) struct Recipe {
    pub query: Frame,
    pub document: Frame,
    pub document_length: usize,
    /// Only this many of the projection's outputs are kept.
    pub most_dimensions: usize,
}

/// How one kind of text is presented to the model, and which of its vectors are kept.
pub(crate) struct Frame {
    opening: Vec<u32>,
    /// Tokenized together with the text.
    prompt: String,
    prompt_tokens: usize,
    edges: Edges,
    closing: u32,
    expansion: Option<Expansion>,
    skipped: BTreeSet<u32>,
}

/// What becomes of the white space around a text.
#[derive(Clone, Copy)]
enum Edges {
    Trimmed,
    Kept,
}

/// Fills a short query.
#[derive(Clone, Copy)]
struct Expansion {
    token: u32,
    length: usize,
    is_attended: bool,
}

/// What a token's span covers.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    Token,
    Word,
}

/// A text after its prompt.
pub(crate) struct Prompted<'a> {
    whole: Cow<'a, str>,
    prompt_bytes: usize,
    trimmed_bytes: usize,
}

impl Recipe {
    /// The shortest length that any text can be split into.
    pub fn min_tokens(&self) -> usize {
        self.query.markers().max(self.document.markers()).max(USUAL_MARKERS) + CHARACTER_TOKENS
    }

    pub fn identify(&self, identity: &mut Identity) {
        for frame in [&self.query, &self.document] {
            identity.list(frame.opening.iter().copied().chain([frame.closing]));
            identity.bytes(frame.prompt.as_bytes());
            let expansion =
                frame.expansion.map(|with| [with.token.into(), with.length as u64, with.is_attended.into()]);
            identity.list(expansion.into_iter().flatten());
            identity.list(frame.skipped.iter().copied());
        }
    }
}

impl Frame {
    /// The tokens that even an empty text has.
    pub fn markers(&self) -> usize {
        self.opening.len() + self.prompt_tokens + 1
    }

    /// How many of a text's and its prompt's tokens fit in a sequence of `length`.
    pub fn room(&self, length: usize) -> usize {
        length - self.opening.len() - 1
    }

    pub fn prompted<'a>(&self, text: &'a str) -> Prompted<'a> {
        let mut whole = if self.prompt.is_empty() { Cow::from(text) } else { Cow::from(self.prompt.clone() + text) };
        let mut trimmed_bytes = 0;
        if let Edges::Trimmed = self.edges {
            trimmed_bytes = whole.len() - whole.trim_start().len();
            whole = match whole {
                Cow::Borrowed(text) => text.trim().into(),
                Cow::Owned(text) => text.trim().to_owned().into(),
            };
        }
        Prompted { whole, prompt_bytes: self.prompt.len(), trimmed_bytes }
    }

    pub fn wrap(&self, text: Vec<Token>) -> Sequence {
        let marker = |id| Token { id, span: None };
        let mut tokens: Vec<_> = self.opening.iter().copied().map(marker).chain(text).collect();
        tokens.push(marker(self.closing));
        let unfilled = tokens.len();
        let Some(expansion) = self.expansion else { return Sequence { attended: unfilled, tokens } };
        tokens.resize(expansion.length.max(unfilled), marker(expansion.token));
        Sequence { attended: if expansion.is_attended { tokens.len() } else { unfilled }, tokens }
    }

    pub fn keeps(&self, token: &Token) -> bool {
        !self.skipped.contains(&token.id)
    }
}

impl Prompted<'_> {
    /// With spans in the text as it was given. The prompt's tokens and white space have none.
    pub fn tokens<'a>(&'a self, tokenizer: &'a Tokenizer, extent: Extent) -> impl Iterator<Item = Token> + 'a {
        tokenizer.words(&self.whole).flat_map(move |word| self.place(word, extent))
    }

    fn place(&self, Word { span: word, mut tokens }: Word, extent: Extent) -> Vec<Token> {
        for token in &mut tokens {
            let span = match extent {
                Extent::Token => token.span.take(),
                Extent::Word => Some(word.clone()),
            };
            token.span = span.and_then(|span| self.within_text(span));
        }
        tokens
    }

    fn within_text(&self, span: Range<usize>) -> Option<Range<usize>> {
        let [start, end] = [span.start, span.end].map(|at| (at + self.trimmed_bytes).saturating_sub(self.prompt_bytes));
        (start < end && !self.whole[span].trim_start().is_empty()).then_some(start..end)
    }
}
