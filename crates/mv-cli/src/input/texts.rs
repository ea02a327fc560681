//! Text corpora and text queries.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};
use walkdir::WalkDir;

use super::Stream;
use super::file::{extension, is_json_lines, shown, stream_within, within};
use super::lines::{decoded, first_line, limited, parse_lines, utf8};
use super::record::{Record, find_name, id_name};
use super::table::{HEADER_FIRST, read_table, separator};

const TEXT_NAMES: [&str; 7] = ["text", "contents", "content", "body", "passage", "query", "question"];

/// A document or a query, before encoding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    /// As given; else the path within the folder, or the position from 0.
    pub id: String,
    /// Whether the id is only the position.
    pub numbered: bool,
    /// Empty if there is none.
    pub title: String,
    /// The body, without the title.
    pub text: String,
    /// Any other fields.
    pub metadata: Map<String, Value>,
}

/// Streams JSON Lines (BEIR's `_id`, `title`, `text`), TSV or CSV, a `.txt` file with one text on each line, or a
/// folder with one text in each `.txt` or `.md` file. Call it again for a second pass.
pub fn read_texts(path: &Path) -> Result<impl Iterator<Item = Result<Text>> + Send + use<>> {
    if path.is_dir() {
        return within(path, || read_folder(path));
    }
    within(path, || read_file(path)).map(|texts| stream_within(path, texts))
}

fn read_file(path: &Path) -> Result<Stream<Text>> {
    let mut numbering = Numbering::default();
    if is_json_lines(path) {
        return parse_lines(path, move |line| numbering.text_of(Record::from_json(line)?));
    }
    let format = extension(path);
    ensure!(
        ["txt", "tsv", "csv"].contains(&&*format),
        "unknown format; expected .jsonl, .tsv, .csv, .txt, or a folder of .txt and .md files"
    );
    let first = first_line(path)?;
    let names = || first.split(separator(&first)).map(|name| name.trim().trim_matches('"'));
    let has_header = id_name(names().take(1)).is_some()
        || names().next().is_some_and(|name| is_text_name(name) || name.is_empty())
        || id_name(names()).is_some() && names().any(is_text_name);
    match format.as_str() {
        _ if first.is_empty() => Ok(Box::new(std::iter::empty())),
        "txt" if !first.contains('\t') => parse_lines(path, move |line| {
            Ok(Text { id: numbering.id(None)?, numbered: true, text: line.trim().to_owned(), ..Text::default() })
        }),
        // Files without a header, such as MS MARCO's, may not quote: a text may begin with a lone `"`.
        "tsv" | "txt" if !has_header => {
            let mut is_first = true;
            parse_lines(path, move |line| headerless_row(line, std::mem::take(&mut is_first)))
        }
        _ => {
            let missing = || format!("the header {} has no column named \"text\"; {HEADER_FIRST}", shown(&first));
            let name = find_name(&TEXT_NAMES, names()).with_context(missing)?;
            let rows = read_table(path, &[&name, "title"])?;
            Ok(Box::new(rows.zip(1u64..).map(move |(record, row)| {
                let mut record = record?;
                record.fields.entry(&name).or_insert("".into());
                numbering.text_of(record).with_context(|| format!("row {row}"))
            })))
        }
    }
}

fn is_text_name(name: &str) -> bool {
    find_name(&TEXT_NAMES, [name]).is_some()
}

fn headerless_row(line: &str, is_first: bool) -> Result<Text> {
    let mut cells = line.split('\t').map(|cell| unquoted(cell.trim()));
    let (Some(id), Some(text), title, None) = (cells.next(), cells.next(), cells.next(), cells.next()) else {
        bail!("expected an id, a text and optionally a title, separated by tabs");
    };
    ensure!(!id.is_empty(), "the id is empty");
    let title = title.unwrap_or_default();
    ensure!(
        !(is_first && text.is_empty() && title.is_empty()),
        "{} has no text beside it, so it looks like the table's title; remove that row",
        shown(&id)
    );
    let is_swapped = is_first && id.contains(' ') && !text.is_empty() && text.is_ascii() && !text.contains(' ');
    ensure!(!is_swapped, "{} looks like a text, but the id comes first; add a header that names both", shown(&id));
    ensure!(!(is_text_name(&text) && id_name([&id]).is_some()), "this looks like a header; {HEADER_FIRST}");
    Ok(Text { id, title, text, ..Text::default() })
}

/// Removes quotes only from a cell that is quoted as a CSV writer would.
fn unquoted(cell: &str) -> String {
    let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let inner = inner.filter(|inner| inner.split("\"\"").all(|part| !part.contains('"')));
    inner.map_or_else(|| cell.to_owned(), |inner| inner.replace("\"\"", "\""))
}

/// Numbers the texts of a file that has no ids.
#[derive(Default)]
struct Numbering {
    given: usize,
    numbered: usize,
}

impl Numbering {
    fn id(&mut self, given: Option<String>) -> Result<String> {
        *if given.is_some() { &mut self.given } else { &mut self.numbered } += 1;
        ensure!(self.given == 0 || self.numbered == 0, "some texts have an id and some have none");
        Ok(given.unwrap_or_else(|| (self.numbered - 1).to_string()))
    }

    fn text_of(&mut self, Record { id, mut fields }: Record) -> Result<Text> {
        let mut take = |names: &[&str]| {
            let Some(name) = find_name(names, fields.keys()) else { return Ok(None) };
            match fields.remove(&name) {
                Some(Value::String(text)) => Ok(Some(text)),
                Some(Value::Null) | None => Ok(None),
                Some(_) => bail!("{} must be a string", shown(&name)),
            }
        };
        let text = take(&TEXT_NAMES)?.context("the field \"text\" is missing or null")?;
        let title = take(&["title"])?.unwrap_or_default();
        Ok(Text { numbered: id.is_none(), id: self.id(id)?, title, text, metadata: fields })
    }
}

/// In order of path, leaving out hidden files and folders.
fn read_folder(root: &Path) -> Result<Stream<Text>> {
    let walk = WalkDir::new(root).follow_links(true).sort_by(|a, b| a.file_name().cmp(b.file_name())).into_iter();
    let mut files = Vec::new();
    for entry in
        walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        let path = entry?.into_path();
        if matches!(extension(&path).as_str(), "txt" | "md" | "markdown") && path.is_file() {
            files.push(path);
        }
    }
    ensure!(!files.is_empty(), "the folder has no .txt or .md files");
    let root = root.to_owned();
    Ok(Box::new(files.into_iter().map(move |path| {
        within(&path, || {
            let parts: Option<Vec<_>> = path.strip_prefix(&root)?.iter().map(|part| part.to_str()).collect();
            let id = parts.context("the file's name is not UTF-8")?.join("/");
            let mut bytes = Vec::new();
            limited(decoded(&path)?).read_to_end(&mut bytes)?;
            Ok(Text { id, text: utf8(bytes)?.trim().to_owned(), ..Text::default() })
        })
    })))
}
