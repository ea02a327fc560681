//! Search results as a table, JSON or a TREC run.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use mv_index::passages::{Marks, TextHit};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::terminal::{self, printable};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Trec,
}

#[derive(Serialize)]
pub struct Row {
    pub id: String,
    pub score: f32,
    pub normalized_score: f32,
    pub metadata: Map<String, Value>,
    #[serde(flatten)]
    pub passage: Option<Passage>,
}

#[derive(Serialize)]
pub struct Passage {
    pub passage: usize,
    pub text: String,
    /// Bytes of the text, as the snippet is.
    pub highlights: Vec<[usize; 2]>,
    pub snippet: [usize; 2],
    #[serde(flatten)]
    pub file: Option<InFile>,
    #[serde(skip)]
    pub hit: TextHit,
}

/// A passage's place in its file. Offsets are bytes of the file.
#[derive(Serialize)]
pub struct InFile {
    pub path: PathBuf,
    pub line: usize,
    pub start: usize,
    pub end: usize,
    pub file_highlights: Vec<[usize; 2]>,
}

impl From<TextHit> for Row {
    fn from(hit: TextHit) -> Self {
        Self {
            id: hit.id.clone(),
            score: hit.score,
            normalized_score: hit.normalized_score,
            metadata: hit.metadata.clone(),
            passage: (!hit.text.is_empty()).then(|| Passage::new(Marks::plain(&hit), hit)),
        }
    }
}

impl Passage {
    pub fn new(marks: Marks, hit: TextHit) -> Self {
        let pair = |range: &Range<usize>| [range.start, range.end];
        let file = marks.location.map(|location| InFile {
            path: location.path,
            line: location.line,
            start: location.passage.start,
            end: location.passage.end,
            file_highlights: location.highlights.iter().map(pair).collect(),
        });
        let (highlights, snippet) = (marks.highlights.iter().map(pair).collect(), pair(&marks.snippet));
        Self { passage: hit.passage, text: hit.text.clone(), highlights, snippet, file, hit }
    }

    pub fn show_whole(&mut self) {
        self.snippet = [0, self.text.len()];
    }
}

pub fn print(out: &mut dyn Write, format: Format, queries: &[String], results: &[Vec<Row>]) -> Result<()> {
    #[derive(Serialize)]
    struct Answer<'a> {
        query: &'a str,
        hits: &'a [Row],
    }
    let answers = queries.iter().zip(results).map(|(query, hits)| Answer { query, hits });
    match format {
        Format::Json => terminal::json(out, &answers.collect::<Vec<_>>())?,
        Format::Trec => {
            for id in queries.iter().chain(results.iter().flatten().map(|row| &row.id)) {
                ensure!(
                    !id.is_empty() && !id.contains(|c: char| c.is_whitespace() || c.is_control()),
                    "a TREC run cannot hold the id {id:?}, since white space divides its columns; use --format json"
                );
            }
            for Answer { query, hits } in answers {
                for (row, rank) in hits.iter().zip(1u64..) {
                    writeln!(out, "{query} Q0 {} {rank} {} mvsearch", row.id, row.score)?;
                }
            }
        }
        Format::Table => {
            for (at, Answer { query, hits }) in answers.enumerate() {
                if queries.len() > 1 {
                    writeln!(out, "{}query {}", if at == 0 { "" } else { "\n" }, printable(query))?;
                }
                table(out, hits)?;
            }
        }
    }
    Ok(())
}

fn table(out: &mut dyn Write, hits: &[Row]) -> Result<()> {
    writeln!(out, "{}", if hits.is_empty() { "no results" } else { "rank      score  id" })?;
    for (row, rank) in hits.iter().zip(1u64..) {
        let is_readable = row.score == 0.0 || (0.01..1e5).contains(&row.score.abs());
        let score = if is_readable { format!("{:.4}", row.score) } else { format!("{:.3e}", row.score) };
        write!(out, "{rank:>4} {score:>10}  {}", printable(&place(row)))?;
        if !row.metadata.is_empty() {
            write!(out, "  {}", printable(&serde_json::to_string(&row.metadata)?))?;
        }
        writeln!(out)?;
        if let Some(passage) = &row.passage {
            writeln!(out, "{:17}{}", "", highlighted(passage))?;
        }
    }
    Ok(())
}

/// `path:line` as editors and terminals open it, or else the id.
fn place(row: &Row) -> String {
    match &row.passage {
        Some(Passage { file: Some(InFile { path, line, .. }), .. }) => {
            let here = std::env::current_dir().and_then(std::fs::canonicalize).unwrap_or_default();
            format!("{}:{line}", path.strip_prefix(here).unwrap_or(path).display())
        }
        Some(Passage { passage: passage @ 1.., .. }) => format!("{} (passage {passage})", row.id),
        _ => row.id.clone(),
    }
}

/// The snippet on one line, with the matching words in colour on a terminal and between asterisks elsewhere.
fn highlighted(passage: &Passage) -> String {
    let Passage { text, highlights, snippet: [start, end], .. } = passage;
    let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
    let (mut shown, mut done) = (ellipsis(*start > 0).to_owned(), *start);
    for &[from, to] in highlights.iter().filter(|[from, to]| start <= from && to <= end) {
        let word = on_one_line(&text[from..to]);
        shown += &on_one_line(&text[done..from]);
        shown += &match console::colors_enabled() {
            true => console::style(word).bold().red().to_string(),
            false => format!("**{word}**"),
        };
        done = to;
    }
    shown + &on_one_line(&text[done..*end]) + ellipsis(*end < text.len())
}

/// With one space for each run of white space.
fn on_one_line(text: &str) -> String {
    let mut letters: Vec<char> = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
    letters.dedup_by(|next, kept| *next == ' ' && *kept == ' ');
    printable(&String::from_iter(letters))
}
