//! JSON Lines, or JSON that spans lines, as one text for each record.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::file::{Place, Stream};
use crate::lines::{Line, decoded, first_line, read_lines, utf8};

/// JSON other than JSON Lines is held in memory.
const MAX_WHOLE_BYTES: usize = 1 << 30;
/// An integer with fewer digits fits 64 bits.
const LONG_INTEGER_DIGITS: usize = 19;

/// One record.
pub(crate) struct Item {
    pub place: Place,
    pub json: String,
}

pub(crate) fn read_items(path: &Path) -> Result<Stream<Item>> {
    let first = first_line(path)?;
    let spans_lines = parse_json::<&RawValue>(&repaired(&first)).is_err() && !first.trim_end().ends_with(['}', ']']);
    if is_listing(&first) || spans_lines && !first.is_empty() {
        return Ok(Box::new(read_whole(path)?.into_iter().map(Ok)));
    }
    Ok(Box::new(read_lines(path)?.map(|line| {
        let Line { number, text } = line?;
        let json = if let Cow::Owned(changed) = repaired(&text) { changed } else { text };
        Ok(Item { place: Place::Line(number), json })
    })))
}

/// Whether this starts an array of records, and not one document's array of vectors.
fn is_listing(json: &str) -> bool {
    let start: String = json.chars().filter(|c| !c.is_whitespace()).take(3).collect();
    ["[{", "[\"", "[[["].iter().any(|listing| start.starts_with(listing))
}

fn read_whole(path: &Path) -> Result<Vec<Item>> {
    let mut bytes = Vec::new();
    decoded(path)?.take(MAX_WHOLE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_WHOLE_BYTES, "over the limit of {MAX_WHOLE_BYTES} bytes for JSON; use JSON Lines");
    let text = utf8(bytes)?;
    let text = repaired(&text);
    let mut records = Vec::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let value = value.context("not valid JSON")?;
        records.extend(if is_listing(value.get()) { serde_json::from_str(value.get())? } else { vec![value] });
    }
    let item = |(record, row): (&RawValue, u64)| Item { place: Place::Row(row), json: record.get().to_owned() };
    Ok(records.into_iter().zip(1..).map(item).collect())
}

/// Makes valid what Python writes beyond JSON, and keeps the digits that a parser would round away.
fn repaired(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let (mut changed, mut copied, mut at) = (String::new(), 0, 0);
    while at < bytes.len() {
        if bytes[at] == b'"' {
            at = end_of_string(json, at + 1);
            continue;
        }
        let end = at + bytes[at..].iter().take_while(|byte| is_bare(byte)).count();
        if let Some(better) = json.get(at..end).and_then(replacement) {
            changed += &json[copied..at];
            changed += &better;
            copied = end;
        }
        at = end.max(at + 1);
    }
    if copied == 0 { Cow::Borrowed(json) } else { Cow::Owned(changed + &json[copied..]) }
}

/// Just past the quote that closes a string whose text starts at `start`.
fn end_of_string(json: &str, start: usize) -> usize {
    let is_escaped = |quote: usize| json[..quote].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
    let mut quotes = json[start..].match_indices('"').map(|(at, _)| start + at);
    quotes.find(|quote| !is_escaped(*quote)).map_or(json.len(), |quote| quote + 1)
}

fn replacement(word: &str) -> Option<String> {
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let is_long_integer = unsigned.len() >= LONG_INTEGER_DIGITS && unsigned.bytes().all(|byte| byte.is_ascii_digit());
    let is_too_large = is_long_integer && word.parse::<i64>().is_err() && word.parse::<u64>().is_err();
    match unsigned {
        "NaN" => Some("null".to_owned()),
        _ => (is_too_large || unsigned == "Infinity").then(|| format!("\"{word}\"")),
    }
}

pub(crate) fn parse_json<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| anyhow!("not a valid JSON object: {} at column {}", json_cause(&error), error.column()))
}

/// Without serde's "at line 1", which is not the file's line.
pub(crate) fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    if message.contains("surrogate") || message.contains("end of hex escape") {
        return "a text holds half of a surrogate pair".to_owned();
    }
    format!("{:.200}", message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
}
