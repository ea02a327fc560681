use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::DecimalBytes;
use mv_index::Index;

use crate::progress::Bar;
use crate::terminal::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    /// The folder of the copy, which must be missing or empty
    copy: PathBuf,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let bar = Bar::new();
        Index::open(&self.index)?.backup(&self.copy, &bar.progress())?;
        drop(bar);
        let info = Index::open(&self.copy)?.info()?;
        Ok(writeln!(out, "copied {}, {}", counted(info.documents, "document"), DecimalBytes(info.bytes))?)
    }
}
