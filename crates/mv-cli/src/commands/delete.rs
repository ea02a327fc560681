use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::Index;
use mv_input::read_ids;

use crate::progress::Bar;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    /// Ids of documents or texts; unknown ones are counted and ignored
    #[arg(required_unless_present = "ids")]
    id: Vec<String>,
    /// A file of more ids: text or .npy
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (index, bar) = (Index::open(&self.index)?, Bar::new());
        #[cfg(not(feature = "text"))]
        text::require_support(&index)?;
        let listed = self.ids.as_deref().map(read_ids).transpose()?.unwrap_or_default();
        let ids: BTreeSet<String> = self.id.into_iter().chain(listed).collect();
        let (mut writer, mut deleted) = (index.writer(bar.progress())?, 0);
        for id in &ids {
            deleted += usize::from(text::delete(&mut writer, id)?);
        }
        writer.commit()?;
        bar.wait_for_upkeep(&index);
        drop(bar);
        Ok(writeln!(out, "deleted {deleted} ({} not found); the index holds {}", ids.len() - deleted, index.len()?)?)
    }
}
