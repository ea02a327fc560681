//! Splits a long text into passages that each fit the model.

use std::ops::Range;

use crate::recipe::{Extent, Frame};
use crate::tokenizer::{Tokenizer, Word};

/// How far back a boundary is judged.
const BOUNDARY_BYTES: usize = 256;

/// How good a place is for a passage to end, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    Joined,
    Space,
    Line,
    Sentence,
    Paragraph,
}

/// A stretch of text that is never divided.
struct Unit {
    start: usize,
    tokens: usize,
    before: Boundary,
}

pub(crate) struct Splitter<'a> {
    pub tokenizer: &'a Tokenizer,
    pub frame: &'a Frame,
    /// Of a passage in its frame, in tokens.
    pub length: usize,
}

impl Splitter<'_> {
    /// Passages that fit and hold all of `text` but the white space around them. There is at least one.
    pub fn split(&self, text: &str) -> Vec<Range<usize>> {
        let mut passages = Vec::new();
        self.split_into(&mut passages, text, trim(text, 0..text.len()), self.length - self.frame.markers());
        if passages.is_empty() {
            passages.push(text.len()..text.len());
        }
        passages
    }

    fn split_into(&self, passages: &mut Vec<Range<usize>>, text: &str, part: Range<usize>, budget: usize) {
        let found = cut(self.tokenizer, &text[part.clone()], budget).into_iter().filter(|range| !range.is_empty());
        for passage in found.map(|range| part.start + range.start..part.start + range.end) {
            if budget == 1 || self.fits(&text[passage.clone()]) {
                passages.push(passage);
            } else {
                self.split_into(passages, text, passage, budget - 1);
            }
        }
    }

    /// A passage's first word can take more tokens without the space before it, and part of an added token more than
    /// the whole.
    fn fits(&self, passage: &str) -> bool {
        let count = || self.frame.prompted(passage).tokens(self.tokenizer, Extent::Token).count();
        !self.tokenizer.depends_on_neighbours() || count() <= self.frame.room(self.length)
    }
}

/// Passages whose words, as they are tokenized within `text`, have at most `budget` tokens.
fn cut(tokenizer: &Tokenizer, text: &str, budget: usize) -> Vec<Range<usize>> {
    let mut cuts = vec![0];
    let (mut open, mut open_tokens) = (Vec::<Unit>::new(), 0);
    let mut push = |start, tokens| {
        open.push(Unit { start, tokens, before: boundary(text, start) });
        open_tokens += tokens;
        while open_tokens > budget && open.len() > 1 {
            let cut = best_cut(&open, budget);
            cuts.push(open[cut].start);
            open_tokens -= open.drain(..cut).map(|unit| unit.tokens).sum::<usize>();
        }
    };
    for Word { span, tokens } in tokenizer.words(text) {
        if tokens.len() <= budget {
            push(span.start, tokens.len());
        } else {
            // Part of a word has other pieces than the whole, but never more pieces than letters.
            let letters = text[span.clone()].char_indices().map(|(at, c)| (span.start + at, tokenizer.most_tokens(c)));
            letters.filter(|&(_, count)| count > 0).for_each(|(start, count)| push(start, count));
        }
    }
    cuts.push(text.len());
    cuts.windows(2).map(|ends| trim(text, ends[0]..ends[1])).collect()
}

/// The last of the best boundaries that leave a passage at least a third full. The last unit does not fit.
fn best_cut(units: &[Unit], budget: usize) -> usize {
    let mut tokens = 0;
    let full_enough = (1..units.len()).filter(|&cut| {
        tokens += units[cut - 1].tokens;
        3 * tokens >= budget
    });
    full_enough.max_by_key(|&cut| units[cut].before).unwrap_or(units.len() - 1)
}

fn boundary(text: &str, position: usize) -> Boundary {
    let (head, tail) = text.split_at(position);
    let head = &head[head.floor_char_boundary(position.saturating_sub(BOUNDARY_BYTES))..];
    let before = head.trim_end();
    let gap = &head[before.len()..];
    let line_breaks = gap.matches('\n').count();
    // A small letter after a full stop marks an abbreviation.
    let stop = !gap.is_empty()
        && before.trim_end_matches(['"', '\'', ')', ']', '”', '’', '»']).ends_with(['.', '!', '?'])
        && !tail.starts_with(char::is_lowercase);
    if line_breaks > 1 {
        Boundary::Paragraph
    } else if stop || before.ends_with(['。', '！', '？']) {
        Boundary::Sentence
    } else if line_breaks == 1 {
        Boundary::Line
    } else if gap.is_empty() {
        Boundary::Joined
    } else {
        Boundary::Space
    }
}

fn trim(text: &str, range: Range<usize>) -> Range<usize> {
    let rest = text[range.clone()].trim_start();
    let start = range.end - rest.len();
    start..start + rest.trim_end().len()
}
