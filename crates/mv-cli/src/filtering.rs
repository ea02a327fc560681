//! The options that choose documents: by a filter, by ids, or both.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::{Filter, Index, Which, Writer};
use mv_input::read_ids;
use serde_json::Value;

use crate::progress::Bar;
use crate::terminal::tell;

#[derive(clap::Args)]
pub struct Filtering {
    /// A condition on metadata, such as "year >= 2020 AND tag = ?"
    #[arg(long)]
    filter: Option<String>,
    /// The value of the filter's next `?`: JSON if it is valid as such, otherwise text
    #[arg(long, value_name = "VALUE", requires = "filter", allow_hyphen_values = true)]
    param: Vec<String>,
}

impl Filtering {
    /// The filter, with a note for each part of it that cannot match in this index.
    pub fn parse(&self, index: &Index) -> Result<Option<Filter>> {
        let Some(text) = &self.filter else { return Ok(None) };
        let params: Vec<Value> = self.param.iter().map(|param| json_or_text(param)).collect();
        let filter = Filter::parse(text, &params)?;
        index.filter_advice(&filter)?.iter().for_each(|advice| tell(format_args!("note: {advice}")));
        Ok(Some(filter))
    }
}

pub fn json_or_text(value: &str) -> Value {
    serde_json::from_str(value).unwrap_or_else(|_| value.into())
}

/// What a change applies to.
#[derive(clap::Args)]
pub struct Choice {
    /// The index's folder
    index: PathBuf,
    /// Ids of documents or texts; unknown ones are counted and ignored. With --filter, only those that pass
    #[arg(required_unless_present_any = ["ids", "filter"])]
    id: Vec<String>,
    /// A file of more ids: text or .npy
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    #[command(flatten)]
    filtering: Filtering,
}

impl Choice {
    /// Commits the change, and tells how many it has `done` something to.
    pub fn change(
        self,
        done: &str,
        out: &mut dyn Write,
        change: impl FnOnce(&mut Writer, Which) -> mv_index::Result<usize>,
    ) -> Result<()> {
        let (index, bar) = (Index::open(&self.index)?, Bar::new());
        let filter = self.filtering.parse(&index)?;
        let in_file = self.ids.as_deref().map(read_ids).transpose()?;
        let distinct: BTreeSet<&str> = self.id.iter().chain(in_file.iter().flatten()).map(String::as_str).collect();
        // An empty file of ids chooses nothing, also beside a filter.
        let ids = (in_file.is_some() || !self.id.is_empty()).then(|| Vec::from_iter(distinct));
        let mut writer = index.writer(bar.progress())?;
        let count = change(&mut writer, Which::new(ids.as_deref(), filter.as_ref())?)?;
        writer.commit()?;
        bar.wait_for_upkeep(&index);
        drop(bar);
        let missing = ids.map_or(String::new(), |ids| format!(" ({} not found)", ids.len() - count));
        Ok(writeln!(out, "{done} {count}{missing}; the index holds {}", index.len()?)?)
    }
}
