//! A short cut through BERT's tokenizer for printable ASCII.
//!
//! The crate spends most of its time on tracking where each byte came from, and in such text no byte moves.

use std::ops::Range;

use tokenizers::{Model, ModelWrapper, NormalizerWrapper, Result};

use super::{Token, Word};

pub(super) struct Plain<'a> {
    model: &'a ModelWrapper,
    lowers_case: bool,
}

impl<'a> Plain<'a> {
    /// None unless the tokenizer is BERT's. It looks for no added tokens.
    pub fn of(normalizer: &NormalizerWrapper, model: &'a ModelWrapper) -> Option<Self> {
        let NormalizerWrapper::BertNormalizer(bert) = normalizer else { return None };
        Some(Self { model, lowers_case: bert.lowercase })
    }

    /// The words of a stretch of `text`. Whatever has other characters between two spaces goes to `other_words`.
    pub fn words(
        &self,
        text: &str,
        stretch: Range<usize>,
        other_words: impl Fn(Range<usize>) -> Result<Vec<Word>>,
    ) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        let (mut done, mut start) = (stretch.start, stretch.start);
        for piece in text[stretch.clone()].split_inclusive([' ', '\n']) {
            let letters = piece.trim_end_matches([' ', '\n']);
            // The stretch may end before an accent that belongs to its last letter.
            let is_whole = letters.len() < piece.len() || stretch.end == text.len();
            if is_whole && letters.bytes().all(|byte| byte.is_ascii_graphic()) {
                if done < start {
                    words.extend(other_words(done..start)?);
                }
                self.split(letters, start, &mut words)?;
                done = start + piece.len();
            }
            start += piece.len();
        }
        if done < stretch.end {
            words.extend(other_words(done..stretch.end)?);
        }
        Ok(words)
    }

    /// Each punctuation mark is a word, and so is each run of letters and digits.
    fn split(&self, mut letters: &str, mut start: usize, words: &mut Vec<Word>) -> Result<()> {
        while !letters.is_empty() {
            let word;
            (word, letters) = letters.split_at(letters.bytes().take_while(u8::is_ascii_alphanumeric).count().max(1));
            let pieces = match self.lowers_case {
                true => self.model.tokenize(&word.to_ascii_lowercase())?,
                false => self.model.tokenize(word)?,
            };
            let token = |piece: &tokenizers::Token| Token {
                id: piece.id,
                span: Some(start + piece.offsets.0..start + piece.offsets.1),
            };
            words.push(Word { span: start..start + word.len(), tokens: pieces.iter().map(token).collect() });
            start += word.len();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokenizers::AddedVocabulary;
    use tokenizers::models::wordpiece::WordPiece;
    use tokenizers::normalizers::BertNormalizer;
    use tokenizers::pre_tokenizers::bert::BertPreTokenizer;

    use super::super::{Roles, Tokenizer};

    fn tokenizer(lowercase: bool) -> Tokenizer {
        let vocabulary = WordPiece::read_bytes(b"[UNK]\na\nA\nab\ne\n1\n##a\n##b\n##e\n##1\n.\n_\n$").unwrap();
        Tokenizer {
            normalizer: BertNormalizer::new(true, true, None, lowercase).into(),
            pre_tokenizer: BertPreTokenizer.into(),
            model: WordPiece::builder().vocab(vocabulary).build().unwrap().into(),
            added: Vec::new(),
            finder: AddedVocabulary::new(),
            found_ids: HashMap::new(),
            vocabulary_hash: 0,
            roles: Roles { first: String::new(), last: String::new(), mask: String::new(), unknown: String::new() },
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_short_cut_gives_the_crates_words(
            text in "([abeAB1]{1,3}| {1,2}|[!-~]|[\n\r\t\u{7f}\u{301}é中\u{a0}\u{200b}]){0,40}",
            cut in 0..60usize,
            lowercase: bool,
        ) {
            let tokenizer = tokenizer(lowercase);
            let stretch = 0..text.floor_char_boundary(cut);
            let expected = tokenizer.words_by_crate(&text, stretch.clone()).unwrap();
            prop_assert_eq!(tokenizer.words_in(&text, stretch).unwrap(), expected);
        }
    }
}
