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
        let items = index.items(filter.as_ref(), self.after.as_deref(), self.limit.unwrap_or(usize::MAX))?;
        let is_list = matches!(self.format, Format::Json);
        write!(out, "{}", if is_list { "[\n" } else { "" })?;
        for (at, item) in items.enumerate() {
            let item = item?;
            match self.format {
                Format::Table => heading(out, &item)?,
                Format::Ids => {
                    ensure!(
                        printable(&item.id) == item.id,
                        "a line cannot hold the id {:?}; use --format jsonl",
                        item.id
                    );
                    writeln!(out, "{}", item.id)?;
                }
                Format::Jsonl => writeln!(out, "{}", item.to_json())?,
                Format::Json => writeln!(out, "{} {}", if at == 0 { ' ' } else { ',' }, item.to_json())?,
            }
        }
        Ok(write!(out, "{}", if is_list { "]\n" } else { "" })?)
    }
}

/// The id and any metadata, on one line.
pub fn heading(out: &mut dyn Write, item: &Item) -> Result<()> {
    write!(out, "{}", printable(&item.id))?;
    if !item.metadata.is_empty() {
        write!(out, "  {}", printable(&serde_json::to_string(&item.metadata)?))?;
    }
    Ok(writeln!(out)?)
}
