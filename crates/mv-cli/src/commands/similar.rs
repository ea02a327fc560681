use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::Index;
use mv_index::passages::{Per, similar};

use crate::results::Row;
use crate::searching::Searching;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    /// Ids of documents or texts, each of which is a query
    #[arg(required = true)]
    id: Vec<String>,
    #[command(flatten)]
    searching: Searching,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?.pinned()?;
        self.searching.answer(&index, &self.id, out, |options| {
            let rows = |id: &String| Ok(similar(&index, id, options, Per::Text)?.into_iter().map(Row::from).collect());
            self.id.iter().map(rows).collect()
        })
    }
}
