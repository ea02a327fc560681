//! BERT's WordPiece and ModernBERT's byte-level BPE, from the parts in the `tokenizers` crate. Special tokens are never
//! looked for in a text, so a literal `[SEP]` stays text.

mod files;
mod plain;
mod tokens;

use std::collections::HashMap;
use std::ops::Range;

use tokenizers::{
    AddedVocabulary, Model, ModelWrapper, NormalizedString, Normalizer, NormalizerWrapper, OffsetType, PreTokenizer,
    PreTokenizerWrapper,
};
use unicode_categories::UnicodeCategories;

use crate::identity::Identity;
use crate::{Error, Result};
use plain::Plain;
use tokens::Added;
pub(crate) use tokens::{Sequence, Token, Word};

/// The crate takes about 100 bytes for each byte of text, so a long text goes through in stretches of about this size.
const STRETCH_BYTES: usize = 1 << 14;
/// A stretch is cut here even within a word.
const LONGEST_STRETCH_BYTES: usize = 1 << 16;
/// On one letter, as Unicode's stream-safe form allows.
const MOST_ACCENTS: usize = 30;
/// Its tokens show how a tokenizer treats case, accents and ideographs.
const PROBE: &str = "The naïve Café,  中文 2024";

pub(crate) struct Tokenizer {
    normalizer: NormalizerWrapper,
    pre_tokenizer: PreTokenizerWrapper,
    model: ModelWrapper,
    added: Vec<Added>,
    /// Finds the ordinary added tokens. It numbers them itself, and `found_ids` gives the checkpoint's numbers.
    finder: AddedVocabulary,
    found_ids: HashMap<u32, u32>,
    /// Of the tokens with their ids, in any order.
    vocabulary_hash: u64,
    pub roles: Roles,
}

/// The special tokens, by what they are for.
pub(crate) struct Roles {
    pub first: String,
    pub last: String,
    pub mask: String,
    pub unknown: String,
}

impl Tokenizer {
    pub fn id(&self, token: &str) -> Option<u32> {
        let added = self.added.iter().find(|added| added.content == token);
        added.map(|added| added.id).or_else(|| self.model.token_to_id(token))
    }

    pub fn require(&self, token: &str) -> Result<u32> {
        self.id(token).ok_or_else(|| missing(token))
    }

    /// The special tokens that a prompt starts with, and the rest of it, which is text.
    pub fn split_prompt<'a>(&self, prompt: &'a str) -> Result<(Vec<u32>, &'a str)> {
        let special = self.added.iter().filter(|added| added.special && !added.content.is_empty());
        let (mut ids, mut rest) = (Vec::new(), prompt);
        loop {
            let leading = special.clone().filter(|added| !added.rstrip && rest.starts_with(&added.content));
            let Some(longest) = leading.max_by_key(|added| added.content.len()) else { break };
            ids.push(longest.id);
            rest = &rest[longest.content.len()..];
        }
        match { special }.find(|added| rest.contains(&added.content)) {
            Some(inner) => Err(Error::Unsupported(format!("its prompt {prompt:?} has {} within it", inner.content))),
            None => Ok((ids, rest)),
        }
    }

    pub fn identify(&self, identity: &mut Identity) {
        identity.list([self.vocabulary_hash]);
        identity.list(self.words(PROBE).flat_map(|word| word.tokens).map(|token| token.id));
    }

    /// Whether a text's tokens can change, beyond [`Tokenizer::most_tokens`], where it is cut.
    pub fn depends_on_neighbours(&self) -> bool {
        self.reads_spaces() || !self.found_ids.is_empty()
    }

    fn reads_spaces(&self) -> bool {
        matches!(self.pre_tokenizer, PreTokenizerWrapper::ByteLevel(_))
    }

    pub fn words<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Word> + 'a {
        let mut start = 0;
        let stretches = std::iter::from_fn(move || {
            let end = stretch_end(text, start);
            Some(std::mem::replace(&mut start, end)..end).filter(|stretch| !stretch.is_empty())
        });
        stretches.flat_map(|stretch| self.words_in(text, stretch).expect("only a missing unknown token can fail"))
    }

    /// The most tokens that `c` can add to a word.
    pub fn most_tokens(&self, c: char) -> usize {
        let mut letters = NormalizedString::from(c.to_string());
        let _ = self.normalizer.normalize(&mut letters);
        if self.reads_spaces() { letters.len() } else { letters.get().chars().count() }
    }

    fn words_in(&self, text: &str, stretch: Range<usize>) -> tokenizers::Result<Vec<Word>> {
        match Plain::of(&self.normalizer, &self.model).filter(|_| !self.depends_on_neighbours()) {
            Some(plain) => plain.words(text, stretch, |other| self.words_by_crate(text, other)),
            None => self.words_by_crate(text, stretch),
        }
    }

    fn words_by_crate(&self, text: &str, stretch: Range<usize>) -> tokenizers::Result<Vec<Word>> {
        let mut split = self.finder.extract_and_normalize(Some(&self.normalizer), &text[stretch.clone()]);
        self.pre_tokenizer.pre_tokenize(&mut split)?;
        split.tokenize(|word| self.model.tokenize(word.get()))?;
        let encoding = split.into_encoding(None, 0, OffsetType::Byte)?;
        let mut words = Vec::<Word>::new();
        let mut last_word = None;
        for ((id, (start, end)), &word) in
            encoding.get_ids().iter().zip(encoding.get_offsets()).zip(encoding.get_word_ids())
        {
            let span = past_spaces(text, stretch.start + start..self.past_accents(text, stretch.start + end));
            if std::mem::replace(&mut last_word, word) != word {
                words.push(Word { span: span.clone(), tokens: Vec::new() });
            }
            if let Some(word) = words.last_mut() {
                word.span = past_spaces(text, word.span.start..span.end);
                word.tokens.push(Token { id: *self.found_ids.get(id).unwrap_or(id), span: Some(span) });
            }
        }
        Ok(words)
    }

    /// A highlight must not part a letter from an accent that was stripped or, for BPE, composed with it.
    fn past_accents(&self, text: &str, end: usize) -> usize {
        let is_accent = |c: &char| !c.is_ascii() && c.is_mark_nonspacing();
        let is_joined = |c: &char| self.reads_spaces() || self.most_tokens(*c) == 0;
        let accents = text[end..].chars().take(MOST_ACCENTS).take_while(is_accent).take_while(is_joined);
        end + accents.map(char::len_utf8).sum::<usize>()
    }
}

/// BPE counts the space before a word to it.
fn past_spaces(text: &str, span: Range<usize>) -> Range<usize> {
    match text[span.clone()].strip_prefix(' ') {
        Some(rest) if rest.starts_with(|c: char| !c.is_whitespace()) => span.start + 1..span.end,
        _ => span,
    }
}

/// The first place, at least a stretch on, where every tokenizer ends a word.
fn stretch_end(text: &str, start: usize) -> usize {
    let least = text.ceil_char_boundary(start + STRETCH_BYTES);
    let most = text.ceil_char_boundary(start + LONGEST_STRETCH_BYTES);
    let candidates = text[least..most].match_indices([' ', '\n', ',', '。']).map(|(at, _)| least + at);
    { candidates }.find(|&at| text[..at].ends_with(char::is_alphanumeric)).unwrap_or(most)
}

fn missing(token: &str) -> Error {
    Error::Unsupported(format!("its vocabulary has no {token:?}"))
}
