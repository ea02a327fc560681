//! Text corpora and text queries.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use crate::file::{Place, Stream, shown, within};
use crate::lines::{Line, first_line, read_lines};
use crate::names;
use crate::options::Options;
use crate::record::{Fields, Record, Row, names_of};
use crate::repeats::SeenIds;
use crate::rows::{Format, bare_text, read_rows};
use crate::table::{Cells, HEADER_FIRST, Table};

/// How far below the first row a header is looked for.
const HEADER_SEARCH_ROWS: usize = 10;

/// A document or a query, before encoding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    /// Every text of a file has one, or none has.
    pub id: Option<String>,
    /// Empty if there is none.
    pub title: String,
    /// The body, without the title.
    pub text: String,
    /// Any other fields.
    pub metadata: Map<String, Value>,
}

/// Streams JSON, Parquet, TSV or CSV, or a `.txt` file with one text on each line. Call it again for a second pass.
pub fn read_texts(path: &Path, options: &Options) -> Result<impl Iterator<Item = Result<Text>> + Send + use<>> {
    let rows = within(path, || text_rows(path, options))?;
    let mut texts = Texts { options: options.clone(), seen: SeenIds::new(options.repeats), have_ids: None };
    let path = path.to_owned();
    Ok(rows.map(move |row| within(&path, || texts.next(row?))))
}

struct Texts {
    options: Options,
    seen: SeenIds,
    have_ids: Option<bool>,
}

impl Texts {
    fn next(&mut self, Row { place, mut fields }: Row) -> Result<Text> {
        // The text goes first, since the same field may be named as the id.
        let name = names::text(&names_of(&fields), &self.options).context(place)?.to_owned();
        let text = string_in(&fields, &name).context(place)?;
        if !self.options.id_fields.contains(&name) {
            fields.remove(&name);
        }
        let record = self.record(fields).context(place)?;
        self.seen.check(&record, text.as_bytes(), place)?;

        let mut metadata = record.fields;
        let name = names::find(&["title"], &names_of(&metadata)).map(str::to_owned);
        let title = name.as_deref().map(|name| string_in(&metadata, name)).transpose().context(place)?;
        name.and_then(|name| metadata.remove(&name));
        Ok(Text { id: record.id, title: title.unwrap_or_default(), text, metadata })
    }

    fn record(&mut self, fields: Fields) -> Result<Record> {
        let record = Record::new(fields, &self.options)?;
        record.require_named_id(&self.options)?;
        let has_id = record.id.is_some();
        ensure!(*self.have_ids.get_or_insert(has_id) == has_id, "some texts have an id and some have none");
        Ok(record)
    }
}

/// Null is an empty text, as a data frame writes one.
fn string_in(fields: &Fields, name: &str) -> Result<String> {
    match &fields[name] {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        Value::Null => Ok(String::new()),
        _ => bail!("{} must be a string", shown(name)),
    }
}

fn text_rows(path: &Path, options: &Options) -> Result<Stream<Row>> {
    match Format::of(path)? {
        Format::Unknown => bail!("unknown format; expected .jsonl, .json, .parquet, .tsv, .csv or .txt"),
        Format::Txt if !first_line(path)?.contains('\t') => {
            Ok(Box::new(read_lines(path)?.map(|line| line.map(line_row))))
        }
        format @ (Format::Csv | Format::Tsv | Format::Txt) => table_rows(path, format, options),
        _ => read_rows(path, options),
    }
}

fn line_row(Line { number, text }: Line) -> Row {
    Row { place: Place::Line(number), fields: bare_text(text.trim().to_owned()) }
}

fn table_rows(path: &Path, format: Format, options: &Options) -> Result<Stream<Row>> {
    let table = Table::open(path, options)?;
    let mut rows = table.cells()?;
    let Some(first) = rows.next().transpose()? else { return Ok(Box::new(std::iter::empty())) };
    let header: Vec<&str> = first.cells.iter().map(String::as_str).collect();
    let below: Vec<Cells> = rows.take(HEADER_SEARCH_ROWS).flatten().collect();
    let has_header = format == Format::Csv || is_header(&header, &below, options);
    if has_header && names::text(&header, options).is_ok() {
        return table.into_rows(options);
    }
    let is_real_header = |row: &&Cells| {
        let has_id = row.cells.iter().any(|cell| names::is_id(cell, options));
        (has_header || has_id) && row.cells.iter().any(|cell| names::is_text(cell, options))
    };
    if let Some(Cells { line, .. }) = below.iter().find(is_real_header) {
        bail!("line {line}: this looks like a header; {HEADER_FIRST}");
    }
    if has_header {
        names::text(&header, options)?;
    }
    check_first_row(&first)?;
    Ok(Box::new(table.cells()?.map(|row| headerless_row(row?))))
}

/// Whether the first row of a TSV file names its columns: by usual names, or by bare words above numbered rows.
fn is_header(cells: &[&str], below: &[Cells], options: &Options) -> bool {
    let has_digit = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
    let has_text = cells.iter().any(|cell| names::is_text(cell, options));
    let has_id = cells.iter().any(|cell| names::is_id(cell, options));
    let is_wordy = !cells.iter().any(|cell| has_digit(cell));
    let is_terse = cells.iter().all(|cell| !cell.is_empty() && !cell.contains(' '));
    let is_numbered_below = !below.is_empty() && below.iter().all(|row| has_digit(&row.cells[0]));
    options.text_field.is_some()
        || cells[0].is_empty()
        || names::is_id(cells[0], options)
        || has_text && (has_id || is_wordy)
        || is_wordy && is_terse && is_numbered_below && cells.len() > 1
}

fn check_first_row(Cells { line, cells }: &Cells) -> Result<()> {
    let [id, text, ..] = &cells[..] else { return Ok(()) };
    ensure!(
        cells[1..].iter().any(|cell| !cell.is_empty()),
        "line {line}: {} has no text beside it, so it looks like the table's title; remove that row",
        shown(id)
    );
    let is_swapped = id.contains(' ') && !text.is_empty() && text.is_ascii() && !text.contains(' ');
    ensure!(
        !is_swapped,
        "line {line}: {} looks like a text, but the id comes first; add a header that names both",
        shown(id)
    );
    Ok(())
}

fn headerless_row(row: Cells) -> Result<Row> {
    let columns: &[&str] = match &row.cells[..] {
        [_, _] => &["id", "text"],
        [_, _, _] => &["id", "text", "title"],
        // MS MARCO's documents.
        [_, url, _, _] if url.contains("://") => &["id", "url", "title", "text"],
        _ => bail!("line {}: without a header, expected an id, a text and optionally a title, with tabs", row.line),
    };
    let fields = columns.iter().zip(row.cells).map(|(name, cell)| ((*name).to_owned(), Value::String(cell)));
    Ok(Row { place: Place::Line(row.line), fields: fields.collect() })
}
