use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::Index;

use crate::filtering::Filtering;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    #[command(flatten)]
    filtering: Filtering,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?;
        Ok(writeln!(out, "{}", index.count(self.filtering.parse(&index)?.as_ref())?)?)
    }
}
