use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use mv_index::{Index, Item};

use crate::filtering::Filtering;
use crate::terminal::printable;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Each id with its metadata
    Table,
    /// Each id alone, as --ids and --subset read them
    Ids,
    /// One object on each line, with a text's passages
    Jsonl,
    /// A list of those objects
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    #[command(flatten)]
    filtering: Filtering,
    /// Print at most so many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Start behind this id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    after: Option<String>,
    /// How to print them
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?;
        let filter = self.filtering.parse(&index)?;
        let (filter, after, limit) = (filter.as_ref(), self.after.as_deref(), self.limit.unwrap_or(usize::MAX));
        let items = || index.items(filter, after, limit);
        match self.format {
            Format::Table => items()?.try_for_each(|item| heading(out, &item?)),
            Format::Ids => index.ids_after(filter, after, limit)?.iter().try_for_each(|id| bare_id(out, id)),
            Format::Jsonl => items()?.try_for_each(|item| Ok(writeln!(out, "{}", item?.to_json())?)),
            Format::Json => json_list(out, items()?),
        }
    }
}

fn bare_id(out: &mut dyn Write, id: &str) -> Result<()> {
    ensure!(printable(id) == id, "a line cannot hold the id {id:?}; use --format jsonl");
    Ok(writeln!(out, "{id}")?)
}

fn json_list(out: &mut dyn Write, items: impl Iterator<Item = mv_index::Result<Item>>) -> Result<()> {
    writeln!(out, "[")?;
    for (at, item) in items.enumerate() {
        writeln!(out, "{} {}", if at == 0 { ' ' } else { ',' }, item?.to_json())?;
    }
    Ok(writeln!(out, "]")?)
}

/// The id and any metadata, on one line.
pub fn heading(out: &mut dyn Write, item: &Item) -> Result<()> {
    write!(out, "{}", printable(&item.id))?;
    if !item.metadata.is_empty() {
        write!(out, "  {}", printable(&serde_json::to_string(&item.metadata)?))?;
    }
    Ok(writeln!(out)?)
}
