//! CSV and TSV. One pass settles what quotes mean and another each column's type, before any row is given out.

mod column;
mod dates;
mod numbers;
mod quoting;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use column::{Reading, Survey};
pub(crate) use quoting::unquoted;
use serde_json::Value;

use crate::file::{self, Place, Stream, inner_extension, shown};
use crate::lines::{decoded, read_lines, utf8};
use crate::names;
use crate::options::{Options, Quotes, Role};
use crate::record::{Fields, Row};

pub(crate) const HEADER_FIRST: &str = "the header must be the first row, so remove any title above it";

/// A row this near the top that does not fit the header may be the real one.
const TITLE_LINES: u64 = 10;

pub(crate) struct Cells {
    pub line: u64,
    pub cells: Vec<String>,
}

pub(crate) struct Table {
    path: PathBuf,
    separator: char,
    quotes: Quotes,
    /// The lines up to this one are no part of the table.
    preamble: u64,
}

impl Table {
    pub fn open(path: &Path, options: &Options) -> Result<Table> {
        let first = read_lines(path)?.next().transpose()?;
        let (separator, preamble) = match first {
            None => (',', 0),
            // Excel's way to name the separator.
            Some(line) => match line.text.trim_matches('"').strip_prefix("sep=").map(str::as_bytes) {
                Some(&[separator, ..]) if separator.is_ascii() => (char::from(separator), line.number),
                _ => (separator(&line.text, path), 0),
            },
        };
        let quotes = quoting::settle(read_lines(path)?.skip(usize::from(preamble > 0)), separator, options.quotes)?;
        Ok(Table { path: path.to_owned(), separator, quotes, preamble })
    }

    /// The rows, the header included, but for those whose several cells are all empty.
    pub fn cells(&self) -> Result<Stream<Cells>> {
        let Table { quotes, preamble, .. } = *self;
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator as u8)
            .quoting(quotes == Quotes::Enclose)
            .has_headers(false)
            .flexible(true)
            .from_reader(decoded(&self.path)?);
        let rows = std::iter::from_fn(move || next_cells(&mut reader, quotes).transpose());
        // With one column and so no id, `""` is how writers keep the place of a document without a value.
        let is_blank = |row: &Cells| row.cells.len() > 1 && row.cells.iter().all(String::is_empty);
        let is_skipped = move |row: &Cells| row.line <= preamble || is_blank(row) || row.cells.is_empty();
        Ok(Box::new(rows.filter(move |row| !row.as_ref().is_ok_and(is_skipped))))
    }

    /// The rows below the header, with their cells as values of their column's type.
    pub fn into_rows(self, options: &Options) -> Result<Stream<Row>> {
        let (names, rows) = self.below_header()?;
        let is_key = |name: &String| names::is_id(name, options) || names::is_text(name, options);
        let is_typed = |name: &String| options.role == Role::Documents && !is_key(name) && !stays_text(name);
        let survey = |name| if is_typed(name) { Survey::new(options) } else { Survey::text() };
        let mut surveys: Vec<Survey> = names.iter().map(survey).collect();
        for row in rows {
            let Cells { line, cells } = row?;
            surveys.iter_mut().zip(&cells).for_each(|(survey, cell)| survey.add(cell, line));
        }
        let has_decimal_commas = surveys.iter().any(Survey::shows_decimal_commas);
        let mut columns = Vec::new();
        for (name, survey) in names.into_iter().zip(surveys) {
            let (reading, remark) = survey.settle(&name, has_decimal_commas)?;
            if let Some(remark) = remark {
                options.notes.add(format!("{}: {remark}", file::name(&self.path)));
            }
            columns.push(Column { is_key: is_key(&name), name, reading });
        }
        Ok(Box::new(self.below_header()?.1.map(move |row| {
            let Cells { line, cells } = row?;
            Ok(Row { place: Place::Line(line), fields: fields_of(&columns, cells) })
        })))
    }

    /// The column names, and the rows below them.
    fn below_header(&self) -> Result<(Vec<String>, Stream<Cells>)> {
        let mut rows = self.cells()?;
        let names = rows.next().context("the file has no header row")??.cells;
        let mut seen = HashSet::new();
        if let Some(repeated) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            bail!("the header has two columns named {}", shown(repeated));
        }
        let header = names.clone();
        Ok((names, Box::new(rows.map(move |row| fitted(row?, &header)))))
    }
}

struct Column {
    name: String,
    reading: Reading,
    /// Whether it may hold the id or the text, so that an empty cell must not let another column stand in.
    is_key: bool,
}

fn fields_of(columns: &[Column], cells: Vec<String>) -> Fields {
    let mut fields = Fields::new();
    // A column without a name is a data frame's row index, or a spreadsheet's margin.
    for (column, cell) in columns.iter().zip(cells).filter(|(column, _)| !column.name.is_empty()) {
        let value = column.reading.value_of(cell).or(column.is_key.then_some(Value::Null));
        fields.extend(value.map(|value| (column.name.clone(), value)));
    }
    fields
}

fn stays_text(name: &str) -> bool {
    name.to_lowercase().ends_with("_id") || names::is_among(&["title"], name)
}

/// A tab in a file that is not named as CSV; else the most frequent of the usual separators outside quotes.
fn separator(first_line: &str, path: &Path) -> char {
    let usual = if inner_extension(path) == "csv" { ',' } else { '\t' };
    if usual == '\t' && first_line.contains('\t') {
        return usual;
    }
    let outside_quotes: String = first_line.split('"').step_by(2).collect();
    let count = |separator: &char| outside_quotes.matches(*separator).count();
    ['|', ';', '\t', ',', usual].into_iter().max_by_key(count).unwrap_or(usual)
}

/// A line of white space has no cells.
fn next_cells(reader: &mut csv::Reader<impl std::io::Read>, quotes: Quotes) -> Result<Option<Cells>> {
    let mut record = csv::ByteRecord::new();
    if !reader.read_byte_record(&mut record)? {
        return Ok(None);
    }
    let line = record.position().map_or(0, csv::Position::line);
    let mut cells = Vec::new();
    for bytes in &record {
        let cell = utf8(bytes.trim_ascii().to_vec()).context(Place::Line(line))?;
        // After a space, as people type it, the csv crate does not see a quote.
        cells.push(if quotes == Quotes::Enclose && bytes.starts_with(b" ") { unquoted(&cell) } else { cell });
    }
    if cells == [""] && !record.as_slice().is_empty() {
        cells.clear();
    }
    Ok(Some(Cells { line, cells }))
}

fn fitted(row: Cells, names: &[String]) -> Result<Cells> {
    let (line, width) = (row.line, row.cells.len());
    let hint = || if line <= TITLE_LINES { format!("; {HEADER_FIRST}") } else { String::new() };
    ensure!(width == names.len(), "line {line}: {width} cells, but the header has {}{}", names.len(), hint());
    // Unnamed columns on the left are a data frame's index. Further right they would lose their values.
    let mut columns = (0..width).skip_while(|at| names[*at].is_empty());
    if let Some(at) = columns.find(|at| names[*at].is_empty() && !row.cells[*at].is_empty()) {
        bail!("line {line}: column {} has a value, but no name in the header{}", at + 1, hint());
    }
    Ok(row)
}
