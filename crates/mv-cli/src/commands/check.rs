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
        bar.show("checking", 0, 0);
        index.check()?;
        drop(bar);
        Ok(writeln!(out, "ok: {}, and every file is sound", counted(index.len()?, "document"))?)
    }
}
