//! Printing, with users' text kept as text.

use std::fmt::Display;
use std::io::{self, Write};

use clap::ValueEnum;
use mv_index::Recall;
use serde::Serialize;

/// How a report is printed.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
}

/// Escapes what could drive a terminal, break a line or reorder it.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Writes to standard error, and carries on if that is closed.
pub fn tell(message: impl Display) {
    // A progress bar may be on this line. It draws itself again below.
    let terminal = console::Term::stderr();
    if terminal.is_term() {
        let _ = terminal.clear_line();
    }
    for line in message.to_string().lines() {
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }
}

pub fn json(out: &mut dyn Write, value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(out, "{}", serde_json::to_string_pretty(value)?)?)
}

/// One line of a report.
pub fn field(out: &mut dyn Write, name: &str, value: impl Display) -> io::Result<()> {
    writeln!(out, "{name:<16} {}", printable(&value.to_string()))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn effort(ef: Option<usize>) -> String {
    ef.map_or("a full scan".into(), |ef| format!("ef {ef}"))
}

pub fn recall(out: &mut dyn Write, measured: &Recall) -> io::Result<()> {
    let Recall { k, ef, recall, interval: (low, high), queries, reference, .. } = *measured;
    let name = format!("recall@{k}");
    field(out, &name, format_args!("{recall:.3} (95% interval {low:.3} to {high:.3}) with {}", effort(ef)))?;
    field(out, "", format_args!("on {queries} queries, against {reference}"))
}
