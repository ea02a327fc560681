//! BERT's normalization and its split into words, keeping each letter's place in the original text.

use std::ops::Range;

use serde::Deserialize;
use unicode_categories::UnicodeCategories;
use unicode_normalization::char::decompose_canonical;

/// The fields have one name in tokenizer.json and another in tokenizer_config.json.
#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Normalizer {
    #[serde(alias = "do_lower_case")]
    lowercase: bool,
    /// Follows `lowercase` unless set.
    strip_accents: Option<bool>,
    #[serde(alias = "tokenize_chinese_chars")]
    handle_chinese_chars: bool,
    clean_text: bool,
}

impl Default for Normalizer {
    fn default() -> Self {
        Self { lowercase: true, strip_accents: None, handle_chinese_chars: true, clean_text: true }
    }
}

/// A normalized character, and the bytes that it came from.
pub(crate) struct Letter {
    pub value: char,
    pub span: Range<usize>,
}

impl Normalizer {
    /// Calls `visit` with each word, which is never empty. A punctuation mark or an ideograph is a word of its own.
    pub fn for_each_word(&self, text: &str, mut visit: impl FnMut(&[Letter])) {
        let mut word = Vec::<Letter>::new();
        let mut finish = |word: &mut Vec<Letter>| {
            if !word.is_empty() {
                visit(word);
                word.clear();
            }
        };
        let strip_accents = self.strip_accents.unwrap_or(self.lowercase);
        for (start, original) in text.char_indices().filter(|&(_, c)| !(self.clean_text && is_noise(c))) {
            let span = start..start + original.len_utf8();
            let ideograph = self.handle_chinese_chars && is_ideograph(original);
            let mut push = |value: char| {
                if value.is_whitespace() {
                    finish(&mut word);
                } else if strip_accents && !value.is_ascii() && value.is_mark_nonspacing() {
                    // A highlight must not part a letter from its accent.
                    word.last_mut().into_iter().for_each(|letter| letter.span.end = span.end);
                } else if ideograph || value.is_ascii_punctuation() || (!value.is_ascii() && value.is_punctuation()) {
                    finish(&mut word);
                    word.push(Letter { value, span: span.clone() });
                    finish(&mut word);
                } else if self.lowercase {
                    word.extend(value.to_lowercase().map(|value| Letter { value, span: span.clone() }));
                } else {
                    word.push(Letter { value, span: span.clone() });
                }
            };
            if strip_accents { decompose_canonical(original, push) } else { push(original) }
        }
        finish(&mut word);
    }
}

fn is_noise(c: char) -> bool {
    !matches!(c, '\t' | '\n' | '\r' | ' '..='~') && (c == char::REPLACEMENT_CHARACTER || c.is_other())
}

/// The blocks that Hugging Face's tokenizer counts as Chinese.
fn is_ideograph(c: char) -> bool {
    matches!(
        u32::from(c),
        0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF
            | 0x20000..=0x2A6DF | 0x2A700..=0x2B81F | 0x2B920..=0x2CEAF | 0x2F800..=0x2FA1F
    )
}
