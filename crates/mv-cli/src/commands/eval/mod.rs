mod labels;
mod plot;
mod report;

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use mv_index::metrics::{ExactSearch, RecallMeter, Truth, curve};
use mv_index::{Index, SearchOptions};
use mv_input::{Repeats, Source, read_qrels};
use report::Report;

use crate::documents::{self, VectorFiles};
use crate::keywords::Hybrid;
use crate::progress::Bar;
use crate::queries::QueryFiles;
use crate::reading::Reading;
use crate::terminal::Format;

#[derive(clap::Args)]
pub struct Args {
    /// The index's folder
    index: PathBuf,
    #[command(flatten)]
    queries: QueryFiles,
    /// The rank that every measure is cut at
    #[arg(short, long, default_value_t = 10)]
    k: usize,
    /// The search effort [default: the tuned value]
    #[arg(long)]
    ef: Option<usize>,
    /// Relevance labels, in BEIR's, TREC's or LoTTE's format
    #[arg(long, value_name = "FILE")]
    qrels: Option<PathBuf>,
    #[command(flatten)]
    hybrid: Hybrid,
    /// Draw recall against latency
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten, next_help_heading = "The files that were added, for true exact scores")]
    originals: VectorFiles,
    #[command(flatten)]
    reading: Reading,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?;
        ensure!(!index.is_empty()?, "the index is empty, so there is nothing to measure");
        let is_svg = |path: &PathBuf| path.extension().is_some_and(|name| name.eq_ignore_ascii_case("svg"));
        ensure!(self.plot.iter().all(is_svg), "the plot is an SVG, so its name must end in .svg");
        let qrels = self.qrels.as_deref().map(read_qrels).transpose()?;
        let (queries, bar) = (self.queries.load(&index, qrels.as_ref())?, Bar::new());
        qrels.iter().try_for_each(|qrels| labels::check(&index, &queries, qrels))?;
        let keywords = self.hybrid.keywords(&index, &queries, None)?;
        ensure!(keywords.is_none() || qrels.is_some(), "--hybrid is judged by labels, so give --qrels");

        let vectors = queries.vectors();
        bar.show("exact search", 0, 0);
        let truth = match self.originals.source(self.reading.options()) {
            Some(source) => Truth::Original(self.search_originals(&index, &source, &vectors, &bar)?),
            None => Truth::Stored(RecallMeter::new(&index, &vectors, self.k, &Default::default())?),
        };
        bar.show("measuring", 0, 0);
        let options = SearchOptions { ef: self.ef, ..SearchOptions::top(self.k) };
        let report = Report {
            points: curve(&index, &vectors, &truth, self.ef)?,
            quality: qrels
                .map(|qrels| labels::compare(&index, &queries, keywords.as_deref(), &qrels, &truth, &options))
                .transpose()?,
            encoding: queries.encoding_latency()?,
            info: index.info()?,
        };
        drop(bar);
        report.print(out, self.format)?;
        let Some(path) = &self.plot else { return Ok(()) };
        std::fs::write(path, plot::svg(&report)?).with_context(|| path.display().to_string())
    }

    fn search_originals<'a>(
        &self,
        index: &Index,
        source: &Source,
        queries: &'a [&'a [f32]],
        bar: &Bar,
    ) -> Result<ExactSearch<'a>> {
        let (options, reader) = (index.options()?, source.open()?);
        let mut exact = ExactSearch::new(queries, options.dim, options.metric, self.k)?;
        let (summary, mut seen, mut count) = (reader.summary(), HashSet::new(), 0);
        for batch in reader {
            let batch = batch?;
            let all = documents::split(&batch, summary.layout, &options, (self.originals.first_id, count))?;
            let mut live = Vec::new();
            for (id, vectors) in &all {
                if index.contains(id)? && seen.insert(id.clone()) {
                    live.push((id.as_str(), *vectors));
                } else {
                    // Otherwise the reader lets through only repeats that are equal.
                    let may_differ = seen.contains(id) && source.options.repeats == Repeats::Allow;
                    ensure!(!may_differ, "--vectors has two documents with the id {id:?}");
                }
            }
            exact.add(&live)?;
            count += all.len();
            bar.show("exact search", count, summary.documents.unwrap_or(0));
        }
        let (found, wanted) = (seen.len(), index.len()?);
        ensure!(found == wanted, "--vectors has {found} of the index's {wanted} ids; give the files that were added");
        Ok(exact)
    }
}
