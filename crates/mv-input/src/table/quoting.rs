//! Whether a table's quotes enclose cells. TSV is written both ways, and the csv crate takes a quote that encloses
//! nothing without a word, merging rows up to the next one.

use anyhow::Result;

use crate::lines::Line;
use crate::options::{Choice, Quotes};

/// What the lines look like if their quotes are taken to enclose cells.
#[derive(Default)]
struct Evidence {
    /// The line where the cell that is being read began, while its quote is open.
    open: Option<u64>,
    /// The first line with a quote that opens a cell but does not end it.
    broken: Option<u64>,
    /// The first line where a cell goes on to the next line.
    spanning: Option<u64>,
    /// Whether a cell without quotes around it has one inside, which no CSV writer does.
    has_stray: bool,
}

impl Evidence {
    fn add(&mut self, Line { number, text }: &Line, separator: char) {
        if text.contains('"') {
            text.split(separator).for_each(|piece| self.add_piece(piece, *number));
        }
        self.spanning = self.spanning.or(self.open);
    }

    /// A piece lies between two separators, so it is a cell or a part of a quoted one.
    fn add_piece(&mut self, piece: &str, line: u64) {
        let inside = match (self.open, piece.strip_prefix('"')) {
            (Some(_), _) => piece,
            (None, Some(rest)) => rest,
            (None, None) => {
                self.has_stray |= piece.contains('"');
                return;
            }
        };
        let opened = *self.open.get_or_insert(line);
        if let Some((_, after)) = inside.replace("\"\"", "").split_once('"') {
            self.open = None;
            self.broken = self.broken.or((!after.trim().is_empty()).then_some(opened));
        }
    }
}

pub(super) fn settle(
    lines: impl Iterator<Item = Result<Line>>,
    separator: char,
    given: Option<Quotes>,
) -> Result<Quotes> {
    if given == Some(Quotes::Literal) {
        return Ok(Quotes::Literal);
    }
    let mut evidence = Evidence::default();
    let (mut first_width, mut is_even) = (None, true);
    for line in lines {
        let line = line?;
        let width = line.text.matches(separator).count();
        is_even &= *first_width.get_or_insert(width) == width;
        evidence.add(&line, separator);
    }
    let may_be_literal = separator == '\t' && given.is_none();
    match (evidence.broken.or(evidence.open), evidence.spanning) {
        (Some(_), _) if may_be_literal && (is_even || evidence.spanning.is_none()) => Ok(Quotes::Literal),
        (Some(line), _) => {
            Err(Choice::Quotes.needed(format!("line {line}: a cell opens a quote that is not closed at its end")))
        }
        _ if !(may_be_literal && is_even) => Ok(Quotes::Enclose),
        _ if evidence.has_stray => Ok(Quotes::Literal),
        (None, Some(line)) => Err(Choice::Quotes.needed(format!(
            "line {line}: a quote here and one on a later line could enclose one cell, or be part of two rows' texts"
        ))),
        (None, None) => Ok(Quotes::Enclose),
    }
}

/// Removes quotes only from a cell that is quoted as a CSV writer would.
pub(crate) fn unquoted(cell: &str) -> String {
    let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let inner = inner.filter(|inner| inner.split("\"\"").all(|part| !part.contains('"')));
    inner.map_or_else(|| cell.to_owned(), |inner| inner.replace("\"\"", "\""))
}
