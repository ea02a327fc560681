//! A hit, as callers get it.

use std::ops::Range;

use mv_index::After;
use mv_index::text::{Marks, TextHit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fields;

/// A document, or a passage of a text, that a search found.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Hit {
    id: String,
    /// Higher is better.
    score: f32,
    /// The score over the query's total weight, which compares across queries.
    normalized_score: f32,
    metadata: Fields,
    /// The passage, if the document has a text.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// Its place among that text's passages, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    passage: Option<usize>,
    /// The words that matched, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    highlights: Option<Vec<Span>>,
    /// A short stretch around the best of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<Span>,
    /// The line of that stretch, for a text from a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

/// A part of a hit's text. Offsets count UTF-16 code units, as JavaScript's `slice` does.
#[derive(Serialize, JsonSchema)]
struct Span {
    start: usize,
    end: usize,
    text: String,
}

/// The last hit of the page before, from a search with the same query and options. Its other fields are ignored.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Cursor {
    id: String,
    score: f64,
    #[serde(default, deserialize_with = "super::whole")]
    passage: Option<usize>,
}

impl Cursor {
    pub fn into_after(self) -> After {
        After::passage(&self.id, self.passage.unwrap_or(0), self.score as f32)
    }
}

/// How much of a hit is shown.
pub(crate) enum Showing {
    Plain,
    Marked(Marks),
}

/// The ranges are of bytes, and in order.
fn spans(text: &str, ranges: &[Range<usize>]) -> Vec<Span> {
    let units = |part: &str| part.encode_utf16().count();
    let (mut byte, mut unit) = (0, 0);
    let span = |range: &Range<usize>| {
        unit += units(&text[byte..range.start]);
        byte = range.start;
        let text = &text[range.clone()];
        Span { start: unit, end: unit + units(text), text: text.to_owned() }
    };
    ranges.iter().map(span).collect()
}

/// Damaged codes can score NaN, and tiny weights can make a normalized score infinite. JSON has no number for either.
fn finite(score: f32) -> f32 {
    if score.is_nan() { f32::MIN } else { score.clamp(f32::MIN, f32::MAX) }
}

impl Hit {
    pub fn new(hit: TextHit, showing: Showing) -> Self {
        let TextHit { id, passage, text, score, normalized_score, metadata, .. } = hit;
        let (mut highlights, mut snippet, mut line) = (None, None, None);
        if let Showing::Marked(marks) = showing {
            highlights = Some(spans(&text, &marks.highlights));
            snippet = spans(&text, &[marks.snippet]).pop();
            line = marks.location.map(|location| location.line);
        }
        let (text, passage) = (!text.is_empty()).then_some((text, passage)).unzip();
        let [score, normalized_score] = [score, normalized_score].map(finite);
        Self { id, score, normalized_score, metadata, text, passage, highlights, snippet, line }
    }
}
