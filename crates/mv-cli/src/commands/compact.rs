use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::DecimalBytes;
use mv_index::Index;

use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (index, bar) = (Index::open(&self.index)?, Bar::new());
        let before = index.info()?.bytes;
        let mut writer = index.writer(bar.progress())?;
        writer.compact();
        writer.commit()?;
        drop(bar);
        Ok(writeln!(out, "compacted from {} to {}", DecimalBytes(before), DecimalBytes(index.info()?.bytes))?)
    }
}
