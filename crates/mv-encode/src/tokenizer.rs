//! WordPiece, BERT's tokenizer. It never looks for special tokens in a text, so a literal `[SEP]` stays text.
//!
//! It gives the same ids as the `tokenizers` crate, without that crate's large tree of dependencies.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use crate::checkpoint::{Checkpoint, read_text};
use crate::words::{Letter, Normalizer};
use crate::{Error, Result};

/// A longer word is one unknown token.
const MAX_WORD_LETTERS: usize = 100;
const CONTINUATION: &str = "##";

#[derive(Clone)]
pub(crate) struct Token {
    pub id: u32,
    /// Bytes of the text; `None` for a marker.
    pub span: Option<Range<usize>>,
}

pub(crate) struct Tokenizer {
    pub normalizer: Normalizer,
    pieces: HashMap<String, u32>,
    /// Can serve as markers, but are never found in a text.
    added: HashMap<String, u32>,
    unknown: u32,
}

#[derive(Deserialize)]
struct TokenizerFile {
    normalizer: Normalizer,
    model: Vocabulary,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, u32>,
}

#[derive(Deserialize)]
struct AddedToken {
    content: String,
    id: u32,
}

impl Tokenizer {
    pub fn load(checkpoint: &Checkpoint, vocab_size: usize) -> Result<Self> {
        let (normalizer, pieces, added) = match checkpoint.optional_json::<Value>("tokenizer.json")? {
            Some(json) => {
                check_is_wordpiece(&json)?;
                let path = checkpoint.require("tokenizer.json")?;
                let file: TokenizerFile = serde_json::from_value(json).map_err(|cause| Error::file(&path, cause))?;
                let added = file.added_tokens.into_iter().map(|token| (token.content, token.id)).collect();
                (file.normalizer, file.model.vocab, added)
            }
            None => (
                checkpoint.optional_json("tokenizer_config.json")?.unwrap_or_default(),
                read_text(&checkpoint.require("vocab.txt")?)?.lines().map(str::to_owned).zip(0..).collect(),
                checkpoint.optional_json("added_tokens.json")?.unwrap_or_default(),
            ),
        };
        let mut tokenizer = Self { normalizer, pieces, added, unknown: 0 };
        tokenizer.unknown = tokenizer.require("[UNK]")?;
        match tokenizer.pieces.iter().chain(&tokenizer.added).find(|&(_, &id)| id as usize >= vocab_size) {
            Some((token, id)) => {
                Err(Error::Unsupported(format!("its token {token:?} has id {id}, but its vocab_size is {vocab_size}")))
            }
            None => Ok(tokenizer),
        }
    }

    pub fn id(&self, token: &str) -> Option<u32> {
        self.added.get(token).or_else(|| self.pieces.get(token)).copied()
    }

    pub fn require(&self, token: &str) -> Result<u32> {
        self.id(token).ok_or_else(|| Error::Unsupported(format!("its vocabulary has no {token:?}")))
    }

    /// The text's first `limit` tokens, and how many it has in all.
    pub fn tokenize(&self, text: &str, limit: usize) -> (Vec<Token>, usize) {
        let (mut tokens, mut count) = (Vec::new(), 0);
        self.normalizer.for_each_word(text, |word| {
            let pieces = self.tokenize_word(word);
            count += pieces.len();
            tokens.extend(pieces.into_iter().take(limit - tokens.len()));
        });
        (tokens, count)
    }

    pub fn tokenize_word(&self, word: &[Letter]) -> Vec<Token> {
        self.longest_pieces(word).unwrap_or_else(|| vec![Token { id: self.unknown, span: Some(span(word)) }])
    }

    fn longest_pieces(&self, word: &[Letter]) -> Option<Vec<Token>> {
        if word.len() > MAX_WORD_LETTERS {
            return None;
        }
        let (mut tokens, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let mut candidate = String::from(if tokens.is_empty() { "" } else { CONTINUATION });
            candidate.extend(rest.iter().map(|letter| letter.value));
            let (id, length) = (1..=rest.len()).rev().find_map(|length| {
                let found = self.pieces.get(&candidate);
                candidate.pop();
                Some((*found?, length))
            })?;
            tokens.push(Token { id, span: Some(span(&rest[..length])) });
            rest = &rest[length..];
        }
        Some(tokens)
    }
}

pub(crate) fn span(letters: &[Letter]) -> Range<usize> {
    letters[0].span.start..letters[letters.len() - 1].span.end
}

fn check_is_wordpiece(json: &Value) -> Result<()> {
    let supported: [(_, _, Value); 4] = [
        ("normalizer", "type", "BertNormalizer".into()),
        ("pre_tokenizer", "type", "BertPreTokenizer".into()),
        // Older files give the model no type; only WordPiece has both of these.
        ("model", "continuing_subword_prefix", CONTINUATION.into()),
        ("model", "max_input_chars_per_word", MAX_WORD_LETTERS.into()),
    ];
    match supported.iter().find(|(part, key, expected)| json[part][key] != *expected) {
        Some((part, key, expected)) => {
            Err(Error::Unsupported(format!("its tokenizer's {part}.{key} is {}, not {expected}", json[part][key])))
        }
        None => Ok(()),
    }
}
