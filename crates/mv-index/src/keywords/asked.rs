//! The terms that keywords ask for, and where a text has them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::words::{Side, folded, for_each_word, term_of};

/// English words that ask for nothing, in rising order. The single letters are what apostrophes leave.
const STOP_WORDS: &[&str] = &[
    "a", "about", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can", "could", "d", "did", "do",
    "does", "for", "from", "had", "has", "have", "he", "her", "his", "how", "i", "if", "in", "into", "is", "it", "its",
    "ll", "m", "me", "my", "no", "not", "of", "on", "or", "our", "re", "s", "she", "should", "so", "some", "such", "t",
    "than", "that", "the", "their", "them", "then", "there", "these", "they", "this", "those", "to", "ve", "was", "we",
    "were", "what", "when", "where", "which", "who", "why", "will", "with", "would", "you", "your",
];

/// In capitals it may be a name, such as WHO or IT.
fn is_stop_word(word: &str) -> bool {
    let is_in_capitals = word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    !is_in_capitals && STOP_WORDS.binary_search(&folded(word).as_str()).is_ok()
}

/// Each term with how often it is asked for. Stop words count only where there are no others.
pub(super) fn asked_terms(keywords: &str) -> BTreeMap<String, u32> {
    let mut words = Vec::new();
    for_each_word(keywords, Side::Query, |word| words.push(&keywords[word]));
    if !words.iter().all(|word| is_stop_word(word)) {
        words.retain(|word| !is_stop_word(word));
    }
    let mut terms = BTreeMap::new();
    words.into_iter().for_each(|word| *terms.entry(term_of(word)).or_insert(0) += 1);
    terms
}

/// The bytes of a text that match the keywords, in order and without overlap.
pub fn highlights(text: &str, keywords: &str) -> Vec<Range<usize>> {
    let asked = asked_terms(keywords);
    // Stemming keeps a word's first letter, so that most words need none.
    let initials: BTreeSet<u8> = asked.keys().filter_map(|term| term.bytes().next()).collect();
    let is_asked = |word: &str| {
        let initial = word.as_bytes()[0].to_ascii_lowercase();
        (!initial.is_ascii() || initials.contains(&initial)) && asked.contains_key(&term_of(word))
    };
    let mut found: Vec<Range<usize>> = Vec::new();
    for_each_word(text, Side::Document, |word| {
        if is_asked(&text[word.clone()]) {
            match found.last_mut() {
                Some(last) if word.start < last.end => last.end = last.end.max(word.end),
                _ => found.push(word),
            }
        }
    });
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn these_words_are_marked() {
        assert!(STOP_WORDS.is_sorted());
        for (text, keywords, expected) in [
            ("The dog runs to the dogs.", "what is the running Dog?", &["dog", "runs", "dogs"][..]),
            ("To be, or not", "to be", &["To", "be"]),
            ("The WHO report", "the WHO reports", &["WHO", "report"]),
            ("MAX_DEPTH, max depth, E40120", "max_depth E4012", &["MAX_DEPTH"]),
            ("我住在東京都。京", "東京都", &["東京都"]),
            ("anything", " ?", &[]),
        ] {
            let marked: Vec<&str> = highlights(text, keywords).into_iter().map(|bytes| &text[bytes]).collect();
            assert_eq!(marked, expected);
        }
    }
}
