use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::Index;

use crate::progress::Bar;
use crate::terminal::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (index, bar) = (Index::open(&self.index)?, Bar::new());
        let outcome = if index.info()?.upkeep_due { "upkeep is done" } else { "no upkeep was due" };
        index.maintain(&bar.progress())?;
        drop(bar);
        Ok(writeln!(out, "{outcome}; the index has {}", counted(index.info()?.segments, "segment"))?)
    }
}
