use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use mv_index::{Error, Index, Item};
use serde::Serialize;
use serde_json::Value;

use super::list::heading;
use crate::terminal::{self, Format, printable};

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    /// Ids of documents or texts
    #[arg(required = true)]
    id: Vec<String>,
    /// Also give the vectors, as their stored codes restore them; with --format json
    #[arg(long)]
    vectors: bool,
    /// How to print them
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    item: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    vectors: Option<Vec<Vec<f32>>>,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        ensure!(!self.vectors || self.format == Format::Json, "--vectors needs --format json");
        let index = Index::open(&self.index)?.pinned()?;
        let item = |id: &String| index.item(id)?.ok_or_else(|| Error::UnknownId(id.clone()));
        let items: Vec<Item> = self.id.iter().map(item).collect::<Result<_, _>>()?;
        if self.format == Format::Json {
            let shown: Vec<Shown> = items.iter().map(|item| self.shown(&index, item)).collect::<Result<_>>()?;
            return terminal::json(out, &shown);
        }
        for item in &items {
            heading(out, item)?;
            for line in item.passages.iter().flat_map(|passage| passage.lines()) {
                writeln!(out, "    {}", printable(line))?;
            }
        }
        Ok(())
    }

    fn shown(&self, index: &Index, item: &Item) -> Result<Shown> {
        let numbers = self.vectors.then(|| index.item_vectors(&item.id)).transpose()?;
        let vectors = numbers.map(|numbers| numbers.chunks(index.dim()).map(<[f32]>::to_vec).collect());
        Ok(Shown { item: item.to_json(), vectors })
    }
}
