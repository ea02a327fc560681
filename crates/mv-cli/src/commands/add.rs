use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use mv_cli::input::{Layout, Source};
use mv_index::{Index, IndexOptions};

use crate::documents::{self, VectorFiles};
use crate::progress::Bar;
use crate::target::{Settings, Target, require_unused};
use crate::terminal::{counted, tell};
use crate::text;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").required(true).args(["vectors", "text"]))]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    #[command(flatten)]
    vectors: VectorFiles,
    #[command(flatten)]
    texts: TextFiles,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
#[group(conflicts_with_all = ["vectors", "doclens", "ids", "metadata", "key"])]
pub struct TextFiles {
    /// Texts: .jsonl, .tsv, .csv, .txt with one on each line, or a folder of .txt and .md files
    #[arg(long, value_name = "FILE_OR_FOLDER")]
    text: Option<PathBuf>,
    /// A ColBERT checkpoint on the Hugging Face hub or in a folder; the index remembers it
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    pub model: Option<PathBuf>,
    /// Split long texts into passages of at most this many tokens [default: the model's own length]
    #[arg(long, value_name = "TOKENS")]
    pub passage_tokens: Option<usize>,
    /// Keep only this many tokens of each text, in place of splitting it
    #[arg(long, value_name = "TOKENS", conflicts_with = "passage_tokens")]
    pub truncate: Option<usize>,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let bar = Bar::new();
        let target = Target { path: &self.index, settings: &self.settings, bar: &bar };
        let (index, added) = match &self.texts.text {
            Some(path) => text::add(&target, path, &self.texts, self.vectors.first_id)?,
            None => add_vectors(&target, &self.vectors.source().context("give --vectors")?, self.vectors.first_id)?,
        };
        drop(bar);
        Ok(writeln!(out, "added {added}; the index holds {}", index.len()?)?)
    }
}

fn add_vectors(target: &Target, source: &Source, first_id: u64) -> Result<(Index, String)> {
    let mut reader = source.open()?;
    let summary = reader.summary();
    if summary.layout == Layout::OneRowEach {
        tell("note: without --doclens, each row is a document of one vector");
    }
    let first = reader.next().transpose()?;
    let dim = summary.dim.or(first.as_ref().map(|batch| batch.dim)).filter(|dim| *dim > 0);
    target.write(dim.map(IndexOptions::new), |index, writer| {
        #[cfg(not(feature = "text"))]
        text::require_support(index)?;
        let (options, mut count, mut replaced) = (index.options()?, 0, 0);
        for batch in first.map(Ok).into_iter().chain(reader) {
            let batch = batch?;
            let documents = documents::split(&batch, summary.layout, &options, (first_id, count))?;
            for (at, (id, vectors)) in documents.iter().enumerate() {
                if batch.ids.is_none() {
                    require_unused(index, id)?;
                }
                replaced += usize::from(text::delete(writer, id)?);
                writer.add(id, vectors, batch.metadata.as_ref().map(|metadata| &metadata[at]))?;
            }
            count += documents.len();
            target.bar.show("reading", count, summary.documents.unwrap_or(0));
        }
        Ok(format!("{} ({replaced} replaced)", counted(count, "document")))
    })
}
