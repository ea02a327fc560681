//! The words of a passage that matched, the part of it that is worth showing, and its place in its file.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::PathBuf;

use super::TextHit;
use crate::keywords::highlights;

/// About two lines of a terminal.
const SNIPPET_BYTES: usize = 160;
/// How much of a snippet may come before its first match.
const LEAD_BYTES: usize = 40;
/// Words up to this long are mostly such as "the", and say little about where the match is.
const SHORT_WORD_BYTES: usize = 3;
/// A word that was asked for counts this many times as much as one that is only like it.
const EXACT_WEIGHT: usize = 4;

/// How to show a hit. Ranges are bytes of its text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Marks {
    /// The words that a question or keywords matched, in order and without overlap.
    pub highlights: Vec<Range<usize>>,
    /// A short stretch around the best of them.
    pub snippet: Range<usize>,
    /// For a text from a file.
    pub location: Option<Location>,
}

/// Where a hit is in its file, as that was when it was last added or synced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Absolute.
    pub path: PathBuf,
    /// The line of the snippet's best word, from 1.
    pub line: usize,
    /// The passage, in bytes of the file.
    pub passage: Range<usize>,
    /// The highlights, in bytes of the file.
    pub highlights: Vec<Range<usize>>,
}

pub(crate) struct Word {
    pub(crate) range: Range<usize>,
    /// Whether this very word was asked for.
    pub(crate) is_exact: bool,
}

impl Word {
    fn weight(&self) -> usize {
        match self.range.len() {
            ..=SHORT_WORD_BYTES => 1,
            bytes if self.is_exact => EXACT_WEIGHT * bytes,
            bytes => bytes,
        }
    }
}

impl Marks {
    /// For a hit that no question's words led to: the start of its passage.
    pub fn plain(hit: &TextHit) -> Marks {
        Marks::around(hit, Vec::new())
    }

    /// The same with the matches of any keywords, which the snippet prefers.
    pub fn with_keywords(self, hit: &TextHit, keywords: Option<&str>) -> Marks {
        let matched = keywords.map(|keywords| highlights(&hit.text, keywords)).unwrap_or_default();
        if matched.is_empty() {
            return self;
        }
        let exact = matched.into_iter().map(|range| Word { range, is_exact: true });
        Marks::around(
            hit,
            exact.chain(self.highlights.into_iter().map(|range| Word { range, is_exact: false })).collect(),
        )
    }

    pub(crate) fn around(hit: &TextHit, mut words: Vec<Word>) -> Marks {
        words.sort_unstable_by_key(|word| (word.range.start, !word.is_exact));
        words.dedup_by(|next, kept| next.range.start < kept.range.end);
        let text = &hit.text;
        let shown = heaviest_run(&words);
        let best = shown.iter().min_by_key(|word| Reverse(word.weight())).map_or(0, |word| word.range.start);
        let matched = shown.first().zip(shown.last()).map_or(0..0, |(first, last)| first.range.start..last.range.end);
        let highlights: Vec<_> = words.iter().map(|word| word.range.clone()).collect();
        let location = hit.origin.as_ref().map(|origin| Location {
            path: origin.path.clone(),
            line: origin.after(&text[..best]).line,
            passage: origin.span(text, 0..text.len()),
            highlights: highlights.iter().map(|range| origin.span(text, range.clone())).collect(),
        });
        Marks { highlights, snippet: widened(text, matched), location }
    }
}

/// Of the runs of words that fit in a snippet, the first that weighs most.
fn heaviest_run(words: &[Word]) -> &[Word] {
    let run_from = |first: usize| {
        let end = words[first].range.start + SNIPPET_BYTES - LEAD_BYTES;
        &words[first..words.partition_point(|word| word.range.end <= end).max(first + 1)]
    };
    let weight = |run: &&[Word]| Reverse(run.iter().map(Word::weight).sum::<usize>());
    (0..words.len()).map(run_from).min_by_key(weight).unwrap_or_default()
}

/// A snippet around `matched`. It starts with its line if that is near, and does not part a word where it can help it.
fn widened(text: &str, matched: Range<usize>) -> Range<usize> {
    if text.len() <= SNIPPET_BYTES {
        return 0..text.len();
    }
    let earliest = text.ceil_char_boundary(matched.start.saturating_sub(LEAD_BYTES));
    let lead = &text[earliest..matched.start];
    let gap = lead.rfind('\n').or_else(|| lead.find(' ').filter(|_| earliest > 0));
    let start = matched.start - gap.map_or(lead, |gap| &lead[gap..]).trim_start().len();

    let latest = text.floor_char_boundary(start + SNIPPET_BYTES).max(matched.end);
    let gap = text[matched.end..latest].rfind([' ', '\n']).filter(|_| latest < text.len());
    start..gap.map_or(latest, |gap| matched.end + gap)
}
