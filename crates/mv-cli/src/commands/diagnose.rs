use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::{Index, Spread};

use crate::progress::Bar;
use crate::terminal::{self, Format, field};

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let bar = Bar::new();
        bar.show("sampling", 0, 0);
        let found = Index::open(&self.index)?.diagnose()?;
        drop(bar);
        if self.format == Format::Json {
            return terminal::json(out, &found);
        }
        let (needed, dim, sample) = (found.intrinsic_dim, found.dim, found.sampled_vectors);
        field(out, "dimensionality", format_args!("{needed} of {dim} hold 99% of the variance of {sample} vectors"))?;
        let lid = found.lid.map(|Spread { p10, p50, p90, count, .. }| {
            format!("median {p50:.1}, and {p10:.1} to {p90:.1} for the middle 80% of {count} documents")
        });
        field(out, "LID", lid.as_deref().unwrap_or("too few distinct documents to tell"))?;
        field(out, "duplicates", format_args!("{} among {} documents", found.duplicates, found.compared_documents))?;
        for ids in &found.duplicate_examples {
            field(out, "", format_args!("such as {ids:?}"))?;
        }
        match found.graph_nodes {
            0 => field(out, "graph", "none: a small index is scanned")?,
            nodes => field(out, "graph", format_args!("{} of {nodes} nodes are reachable", found.reachable_nodes))?,
        }
        writeln!(out, "\n{}", if found.advice.is_empty() { "Nothing to change." } else { "What to change:" })?;
        Ok(found.advice.iter().try_for_each(|advice| writeln!(out, "- {advice}"))?)
    }
}
