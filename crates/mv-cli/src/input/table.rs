//! CSV with a header row. A first pass gives each column one type, so that `007` keeps `12` beside it text.

use std::collections::HashSet;
use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Number, Value};

use super::Stream;
use super::file::shown;
use super::lines::{decoded, first_line, utf8};
use super::record::{Record, find_name, id_name};

pub(super) const HEADER_FIRST: &str = "the header must be the first row, so remove any title above it";

/// A row this near the top that does not fit the header may be the real one.
const TITLE_LINES: u64 = 10;

/// What R, pandas and databases write for a missing number.
const MISSING: [&str; 6] = ["NA", "N/A", "#N/A", "NaN", "null", "None"];

/// Appended as a last line: the csv crate accepts an unclosed quote, which then swallows this too.
const END_OF_FILE: &str = "\0end\0";

struct Row {
    line: u64,
    cells: Vec<String>,
}

#[derive(Clone, PartialEq)]
enum Kind {
    Empty,
    Bool,
    Number,
    /// Numbers, but for a comma in this cell of this line: 1,234 means different things in different countries.
    CommaNumber(String, u64),
    Text,
}

impl Kind {
    fn of(cell: &str, line: u64) -> Kind {
        match typed(cell) {
            Some(Value::Bool(_)) => Kind::Bool,
            Some(_) => Kind::Number,
            None if cell.is_empty() || find_name(&MISSING, [cell]).is_some() => Kind::Empty,
            None if is_comma_number(cell) => Kind::CommaNumber(shown(cell), line),
            None => Kind::Text,
        }
    }

    fn widen(&mut self, other: Kind) {
        match (&*self, &other) {
            (_, Kind::Empty) | (Kind::CommaNumber(..), Kind::Number | Kind::CommaNumber(..)) => {}
            (Kind::Empty, _) | (Kind::Number, Kind::CommaNumber(..)) => *self = other,
            _ if *self == other => {}
            _ => *self = Kind::Text,
        }
    }
}

/// Whether this is a number with a decimal comma, or with commas between its thousands.
fn is_comma_number(cell: &str) -> bool {
    let decimal_comma = cell.replace(['.', ' ', '\u{a0}', '\u{202f}'], "").replace(',', ".");
    let thousands = cell.split(',').skip(1).all(|group| group.find('.').unwrap_or(group.len()) == 3);
    cell.contains(',')
        && !cell.contains(", ")
        && (typed(&decimal_comma).is_some() || thousands && typed(&cell.replace(',', "")).is_some())
}

/// Numbers follow JSON's grammar, which leaves out `007` and `+33`. Integers beyond 64 bits would lose digits.
fn typed(cell: &str) -> Option<Value> {
    let truth =
        [true, false].into_iter().find(|truth| cell.eq_ignore_ascii_case(if *truth { "true" } else { "false" }));
    let number = || cell.parse().ok().filter(|number: &Number| !number.is_f64() || cell.contains(['.', 'e', 'E']));
    truth.map(Value::Bool).or_else(|| number().map(Value::Number))
}

/// Reads the rows as records. Id columns and `text_columns` stay text whatever they hold.
pub(super) fn read_table(path: &Path, text_columns: &[&str]) -> Result<Stream<Record>> {
    let (names, rows) = open_rows(path)?;
    let stays_text = |name: &String| {
        id_name([name]).or(find_name(text_columns, [name])).is_some() || name.to_lowercase().ends_with("_id")
    };
    let mut kinds: Vec<_> = names.iter().map(|name| if stays_text(name) { Kind::Text } else { Kind::Empty }).collect();
    for row in rows {
        let row = row?;
        for (kind, cell) in kinds.iter_mut().zip(&row.cells).filter(|(kind, _)| **kind != Kind::Text) {
            kind.widen(Kind::of(cell, row.line));
        }
    }
    for (name, kind) in names.iter().zip(&kinds) {
        if let Kind::CommaNumber(cell, line) = kind {
            let fix = "write numbers as 1234.5, or use JSON Lines to keep it as text";
            bail!("line {line}: {cell} in column {} is ambiguous; {fix}", shown(name));
        }
    }
    Ok(Box::new(open_rows(path)?.1.map(move |row| {
        let columns = names.iter().zip(&kinds).zip(row?.cells);
        // A column without a name is a data frame's row index, or a spreadsheet's margin.
        let filled = columns.filter(|((name, _), cell)| !name.is_empty() && !cell.is_empty());
        let fields = filled.filter_map(|((name, kind), cell)| {
            let value = if matches!(kind, Kind::Bool | Kind::Number) { typed(&cell)? } else { Value::String(cell) };
            Some((name.clone(), value))
        });
        Record::new(fields.collect())
    })))
}

/// The most frequent of the usual separators outside quotes.
pub(super) fn separator(header: &str) -> char {
    let count =
        |separator: &char| header.split('"').step_by(2).map(|part| part.matches(*separator).count()).sum::<usize>();
    ['|', ';', '\t', ','].into_iter().max_by_key(count).unwrap_or(',')
}

/// The column names, and the rows below them that are not blank.
fn open_rows(path: &Path) -> Result<(Vec<String>, Stream<Row>)> {
    let separator = separator(&first_line(path)?);
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(decoded(path)?.chain(Cursor::new(format!("\n{END_OF_FILE}"))));
    let is_marker = |record: &csv::ByteRecord| record.as_slice() == END_OF_FILE.as_bytes();
    let mut rows =
        reader.into_byte_records().filter(move |record| !record.as_ref().is_ok_and(is_marker)).map(|record| {
            let record = record?;
            let line = record.position().map_or(0, csv::Position::line);
            let cells = record.iter().map(|cell| utf8(cell.trim_ascii().to_vec())).collect::<Result<_>>();
            Ok(Row { line, cells: cells.with_context(|| format!("line {line}"))? })
        });
    let blank = |row: &Row| row.cells.iter().all(String::is_empty);
    let names =
        rows.find(|row: &Result<Row>| !row.as_ref().is_ok_and(blank)).context("the file has no header row")??.cells;
    let mut seen = HashSet::new();
    if let Some(repeated) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        bail!("the header has two columns named {}", shown(repeated));
    }
    let width = names.len();
    // Unnamed columns on the left are a data frame's index. Further right they would lose their values.
    let unnamed: Vec<_> =
        (0..width).skip_while(|at| names[*at].is_empty()).filter(|at| names[*at].is_empty()).collect();
    // With one column and so no id, `""` is how writers keep the place of a document without a value.
    let rows = rows.filter(move |row| width == 1 || !row.as_ref().is_ok_and(blank)).map(move |row| {
        let Row { line, cells } = row?;
        let swallowed_rows = cells.iter().any(|cell| cell.contains(END_OF_FILE));
        ensure!(!swallowed_rows, "line {line}: a cell opens a quote that is never closed");
        let hint = if line <= TITLE_LINES { format!("; {HEADER_FIRST}") } else { String::new() };
        ensure!(cells.len() == width, "line {line}: {} cells, but the header has {width}{hint}", cells.len());
        if let Some(at) = unnamed.iter().find(|at| !cells[**at].is_empty()) {
            bail!("line {line}: column {} has a value, but no name in the header{hint}", at + 1);
        }
        Ok(Row { line, cells })
    });
    Ok((names, Box::new(rows)))
}
