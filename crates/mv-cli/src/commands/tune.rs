use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::Index;

use crate::progress::Bar;
use crate::queries::QueryFiles;
use crate::terminal::tell;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    #[command(flatten)]
    queries: QueryFiles,
    /// The recall to keep from now on [default: the index's]
    #[arg(long, value_name = "RECALL")]
    target_recall: Option<f32>,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?;
        let (queries, bar) = (self.queries.load(&index, None)?, Bar::new());
        let mut writer = index.writer(bar.progress())?;
        writer.tune(&queries.vectors(), self.target_recall)?;
        writer.commit()?;
        bar.wait_for_upkeep(&index);
        drop(bar);
        let info = index.info()?;
        let target = info.options.recall_to_keep();
        if info.calibration.iter().flat_map(|calibration| &calibration.points).any(|point| point.recall < target) {
            tell(format_args!("note: the stored codes fall short of {target}; build again with a wider --preset"));
        }
        super::info::calibration(out, &info)
    }
}
