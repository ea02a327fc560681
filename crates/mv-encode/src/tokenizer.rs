//! BERT's tokenizer, from the parts in the `tokenizers` crate. The part that looks for special tokens in a text is left
//! out, so a literal `[SEP]` stays text.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{Model, NormalizedString, Normalizer, OffsetType, PreTokenizedString, PreTokenizer};
use unicode_categories::UnicodeCategories;

use crate::checkpoint::{Checkpoint, read_text};
use crate::{Error, Result};

/// The crate takes about 100 bytes for each byte of text, so a long text goes through in stretches of about this size.
const STRETCH_BYTES: usize = 1 << 14;

#[derive(Clone)]
pub(crate) struct Token {
    pub id: u32,
    /// Bytes of the text; `None` for a marker.
    pub span: Option<Range<usize>>,
}

/// A punctuation mark or an ideograph is a word of its own.
pub(crate) struct Word {
    pub span: Range<usize>,
    pub tokens: Vec<Token>,
}

/// As in `tokenizer.json`.
#[derive(Deserialize)]
pub(crate) struct Tokenizer {
    normalizer: BertNormalizer,
    pre_tokenizer: BertPreTokenizer,
    model: WordPiece,
    /// Can serve as markers, but are never found in a text.
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
}

#[derive(Deserialize)]
struct AddedToken {
    content: String,
    id: u32,
}

/// As in `tokenizer_config.json`.
#[derive(Default, Deserialize)]
struct Settings {
    do_lower_case: Option<bool>,
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
}

impl Tokenizer {
    pub fn load(checkpoint: &Checkpoint, vocab_size: usize) -> Result<Self> {
        let tokenizer = match checkpoint.optional_json::<serde_json::Value>("tokenizer.json")? {
            Some(json) => Self::deserialize(&json)
                .map_err(|cause| Error::Unsupported(format!("its tokenizer.json is not BERT's WordPiece: {cause}")))?,
            None => Self::from_vocabulary(checkpoint)?,
        };
        let added = tokenizer.added_tokens.iter().map(|token| (token.content.clone(), token.id));
        if let Some((token, id)) =
            tokenizer.model.get_vocab().into_iter().chain(added).find(|&(_, id)| id as usize >= vocab_size)
        {
            return Err(Error::Unsupported(format!(
                "its token {token:?} has id {id}, but its vocab_size is {vocab_size}"
            )));
        }
        let unknown = &tokenizer.model.unk_token;
        tokenizer.model.token_to_id(unknown).ok_or_else(|| missing(unknown))?;
        Ok(tokenizer)
    }

    fn from_vocabulary(checkpoint: &Checkpoint) -> Result<Self> {
        let Settings { do_lower_case, strip_accents, tokenize_chinese_chars: chinese } =
            checkpoint.optional_json("tokenizer_config.json")?.unwrap_or_default();
        let path = checkpoint.require("vocab.txt")?;
        let model = WordPiece::read_bytes(read_text(&path)?.as_bytes())
            .and_then(|vocabulary| WordPiece::builder().vocab(vocabulary).build());
        let added: HashMap<String, u32> = checkpoint.optional_json("added_tokens.json")?.unwrap_or_default();
        Ok(Self {
            normalizer: BertNormalizer::new(true, chinese != Some(false), strip_accents, do_lower_case != Some(false)),
            pre_tokenizer: BertPreTokenizer,
            model: model.map_err(|cause| Error::file(&path, cause))?,
            added_tokens: added.into_iter().map(|(content, id)| AddedToken { content, id }).collect(),
        })
    }

    pub fn id(&self, token: &str) -> Option<u32> {
        let added = self.added_tokens.iter().find(|added| added.content == token);
        added.map(|added| added.id).or_else(|| self.model.token_to_id(token))
    }

    pub fn require(&self, token: &str) -> Result<u32> {
        self.id(token).ok_or_else(|| missing(token))
    }

    pub fn words<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Word> + 'a {
        let mut start = 0;
        let stretches = std::iter::from_fn(move || {
            let least = text.ceil_char_boundary(start + STRETCH_BYTES);
            // No word goes on past one of these.
            let end = text[least..].find([' ', '\n', ',', '。']).map_or(text.len(), |at| least + at);
            Some(std::mem::replace(&mut start, end)..end).filter(|stretch| !stretch.is_empty())
        });
        stretches.flat_map(|stretch| self.words_in(text, stretch).expect("only a missing unknown token can fail"))
    }

    /// How many characters `c` becomes, and so the most tokens that it can add to a word.
    pub fn letters(&self, c: char) -> usize {
        let mut letters = NormalizedString::from(c.to_string());
        self.normalizer.normalize(&mut letters).map_or(0, |()| letters.get().chars().count())
    }

    fn words_in(&self, text: &str, stretch: Range<usize>) -> tokenizers::Result<Vec<Word>> {
        let mut split = PreTokenizedString::from(&text[stretch.clone()]);
        split.normalize(|text| self.normalizer.normalize(text))?;
        self.pre_tokenizer.pre_tokenize(&mut split)?;
        split.tokenize(|word| self.model.tokenize(word.get()))?;
        let encoding = split.into_encoding(None, 0, OffsetType::Byte)?;
        let mut words = Vec::<Word>::new();
        for ((&id, (start, end)), &word) in
            encoding.get_ids().iter().zip(encoding.get_offsets()).zip(encoding.get_word_ids())
        {
            let span = stretch.start + start..self.past_accents(text, stretch.start + end);
            if word == Some(words.len() as u32) {
                words.push(Word { span: span.clone(), tokens: Vec::new() });
            }
            if let Some(word) = words.last_mut() {
                word.span.end = span.end;
                word.tokens.push(Token { id, span: Some(span) });
            }
        }
        Ok(words)
    }

    /// A highlight must not part a letter from an accent that was stripped.
    fn past_accents(&self, text: &str, end: usize) -> usize {
        let is_stripped = |c: char| !c.is_ascii() && c.is_mark_nonspacing() && self.letters(c) == 0;
        text.len() - text[end..].trim_start_matches(is_stripped).len()
    }
}

fn missing(token: &str) -> Error {
    Error::Unsupported(format!("its vocabulary has no {token:?}"))
}
