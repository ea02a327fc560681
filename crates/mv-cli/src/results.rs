//! Search results as a table, JSON or a TREC run.

use std::io::Write;
use std::ops::Range;

use anyhow::{Result, ensure};
use serde::{Serialize, Serializer};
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
    /// Bytes of the text.
    #[serde(serialize_with = "as_pairs")]
    pub highlights: Vec<Range<usize>>,
    #[cfg(feature = "text")]
    #[serde(skip)]
    pub hit: mv_index::text::TextHit,
}

fn as_pairs<S: Serializer>(ranges: &[Range<usize>], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(ranges.iter().map(|range| [range.start, range.end]))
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
        write!(out, "{rank:>4} {score:>10}  {}", printable(&row.id))?;
        if let Some(later) = row.passage.as_ref().filter(|passage| passage.passage > 0) {
            write!(out, " (passage {})", later.passage)?;
        }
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

/// On one line, with the matching words in colour on a terminal and between asterisks elsewhere.
fn highlighted(Passage { text, highlights, .. }: &Passage) -> String {
    let flat = |text: &str| printable(&text.replace(['\n', '\r', '\t'], " "));
    let (mut shown, mut done) = (String::new(), 0);
    for range in highlights {
        let word = flat(&text[range.clone()]);
        shown += &flat(&text[done..range.start]);
        shown += &match console::colors_enabled() {
            true => console::style(word).bold().red().to_string(),
            false => format!("**{word}**"),
        };
        done = range.end;
    }
    shown + &flat(&text[done..])
}
