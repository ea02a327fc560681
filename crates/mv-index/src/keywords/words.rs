//! From a text to its words, and from a word to its term.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Stored with a segment's terms. Raise it with any change to what this file makes of a text: older segments then get
/// their terms from their texts again.
pub(super) const RULES: u32 = 1;

/// No English word is longer, and the stemmer need not read what is.
const LONGEST_STEMMED: usize = 45;

/// What a character is to a word.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    /// Of a script that puts spaces between words.
    Spaced,
    /// Of a script that does not, or whose words take endings without a space.
    Unspaced,
    /// It belongs to the character before.
    Mark,
}

#[inline]
fn class_of(character: char) -> Class {
    match character {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => Class::Spaced,
        '\0'..='\x7f' => Class::Gap,
        // The soft hyphen, and the voicing marks of half-width katakana.
        '\u{ad}' | '\u{ff9e}' | '\u{ff9f}' => Class::Mark,
        _ if is_combining_mark(character) => Class::Mark,
        _ if !character.is_alphanumeric() => Class::Gap,
        '\u{e00}'..='\u{eff}' // Thai and Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3000}'..='\u{9fff}' // kana, Bopomofo and Han
        | '\u{ac00}'..='\u{d7ff}' // Hangul
        | '\u{1100}'..='\u{115f}' // the first parts of decomposed Hangul
        | '\u{f900}'..='\u{faff}' // more Han
        | '\u{ff66}'..='\u{ff9d}' // half-width katakana
        | '\u{20000}'..='\u{3ffff}' => Class::Unspaced,
        '\u{1160}'..='\u{11ff}' => Class::Mark, // the other parts of decomposed Hangul
        _ => Class::Spaced,
    }
}

/// Which side of a search a text is on. That matters for scripts without spaces.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    /// Each character is a word, and so is each pair of neighbours.
    Document,
    /// Only the pairs are, unless a character stands alone.
    Query,
}

/// Calls `take` with the bytes of each word, in order of their starts.
pub(super) fn for_each_word(text: &str, side: Side, mut take: impl FnMut(Range<usize>)) {
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        at = match class_of(first) {
            Class::Gap | Class::Mark => at + first.len_utf8(),
            Class::Spaced => take_spaced(text, at, &mut take),
            Class::Unspaced => take_unspaced(text, at, side, &mut take),
        };
    }
}

/// Takes the word at `start`, and returns its end. Underscores within it, and points between digits, do not part it.
#[inline]
fn take_spaced(text: &str, start: usize, take: &mut impl FnMut(Range<usize>)) -> usize {
    let rest = &text[start..];
    let is_digit = |at: usize| rest.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let goes_on = |&(at, character): &(usize, char)| match class_of(character) {
        Class::Spaced | Class::Mark => true,
        Class::Unspaced => false,
        Class::Gap => character == '.' && is_digit(at - 1) && is_digit(at + 1),
    };
    let length = rest.char_indices().find(|next| !goes_on(next)).map_or(rest.len(), |(at, _)| at);
    let end = start + length;
    let word = rest[..length].trim_start_matches('_');
    if !word.is_empty() {
        let first = end - word.len();
        take(first..first + word.trim_end_matches('_').len());
    }
    end
}

/// Takes the words of the run at `start`, and returns its end.
fn take_unspaced(text: &str, start: usize, side: Side, take: &mut impl FnMut(Range<usize>)) -> usize {
    let mut current = start..unspaced_end(text, start).unwrap_or(text.len());
    loop {
        let next_end = unspaced_end(text, current.end);
        let stands_alone = current.start == start && next_end.is_none();
        if side == Side::Document || stands_alone {
            take(current.clone());
        }
        let Some(next_end) = next_end else { return current.end };
        take(current.start..next_end);
        current = current.end..next_end;
    }
}

/// If the character at `start` is of a script without spaces, where it ends with its marks.
fn unspaced_end(text: &str, start: usize) -> Option<usize> {
    let rest = text[start..].strip_prefix(|first| class_of(first) == Class::Unspaced)?;
    Some(text.len() - rest.trim_start_matches(|next| class_of(next) == Class::Mark).len())
}

/// A word without its case, accents and width.
pub(super) fn folded(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let is_ignored = |character: &char| matches!(character, '\u{300}'..='\u{36f}' | '\u{ad}' | '\u{fe00}'..='\u{fe0f}');
    let plain = word.nfkd().filter(|character| !is_ignored(character));
    // By way of upper case, which has one form of ß and ss, and of σ and ς.
    plain.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// The bytes of each word, with that word [`folded`].
#[cfg(feature = "text")]
pub(crate) fn folded_words(text: &str, side: Side) -> Vec<(Range<usize>, String)> {
    let mut words = Vec::new();
    for_each_word(text, side, |word| words.push((word.clone(), folded(&text[word]))));
    words
}

/// What a word is found by. One with a digit or an underscore is an identifier, and keeps its ending.
pub(super) fn term_of(word: &str) -> String {
    let folded = folded(word);
    if folded.len() <= LONGEST_STEMMED && folded.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return Stemmer::create(Algorithm::English).stem(&folded).into_owned();
    }
    folded
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn terms(text: &str, side: Side) -> String {
        let mut terms = Vec::new();
        for_each_word(text, side, |word| terms.push(term_of(&text[word])));
        terms.join(" ")
    }

    /// Stored terms depend on these. If one must change, so must `RULES`.
    #[test]
    fn texts_become_these_terms() {
        for (text, expected) in [
            ("The dogs' running, 12 times!", "the dog run 12 time"),
            ("E4012: limits::MAX_FILTERS > self.max_depth", "e4012 limit max_filters self max_depth"),
            ("v1.2.3. 3.14, a.1 _so_ __ ERR-7", "v1.2.3 3.14 a 1 so err 7"),
            ("Café cafe\u{301} Straße ΟΔΟΣ οδός ＡＢ１ hy\u{ad}phen", "cafe cafe strass οδοσ οδοσ ab1 hyphen"),
            ("東京都、猫とE4012", "東 東京 京 京都 都 猫 猫と と e4012"),
            ("ｶﾞｽ カ\u{3099}ス 서울 \u{1109}\u{1165}", "ガ ガス ス ガ ガス ス 서 서울 울 서"),
            ("हिन्दी भाषा", "हिन्दी भाषा"),
        ] {
            assert_eq!(terms(text, Side::Document), expected);
        }
        assert_eq!(terms("東京都 猫", Side::Query), "東京 京都 猫");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_text_holds_the_words_that_it_asks_for(text in "(\\PC|[._1猫\u{301}]){0,30}") {
            let (mut held, mut asked) = (Vec::new(), Vec::new());
            for_each_word(&text, Side::Document, |word| held.push(&text[word]));
            for_each_word(&text, Side::Query, |word| asked.push(&text[word]));
            prop_assert!(asked.iter().all(|word| !word.is_empty() && held.contains(word)));
        }
    }
}
