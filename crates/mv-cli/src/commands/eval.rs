use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use mv_cli::input::{Qrels, Source, read_qrels};
use mv_index::metrics::{ExactSearch, Latency, Quality, Ranking, ranking};
use mv_index::{Index, Recall, SearchOptions};
use serde::Serialize;
use serde_json::json;

use crate::documents::{self, VectorFiles};
use crate::progress::Bar;
use crate::queries::{Queries, QueryFiles};
use crate::terminal::{self, Format, field};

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
    /// Relevance labels, in BEIR's or TREC's format
    #[arg(long, value_name = "FILE")]
    qrels: Option<PathBuf>,
    /// Draw recall against latency, at several efforts
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten, next_help_heading = "The files that were added, for true exact scores")]
    originals: VectorFiles,
}

struct Report {
    recall: Recall,
    latency_ms: Latency,
    quality: Option<Comparison>,
}

#[derive(Serialize)]
struct Comparison {
    search: Quality,
    exact: Quality,
    exact_from: &'static str,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?;
        ensure!(!index.is_empty()?, "the index is empty, so there is nothing to measure");
        let is_svg = |path: &PathBuf| path.extension().is_some_and(|name| name.eq_ignore_ascii_case("svg"));
        ensure!(self.plot.iter().all(is_svg), "the plot is an SVG, so its name must end in .svg");
        let qrels = self.qrels.as_deref().map(read_qrels).transpose()?;
        let (queries, bar) = (self.queries.load(&index, None)?, Bar::new());
        qrels.iter().try_for_each(|qrels| check_labels(&index, &queries, qrels))?;
        let vectors = queries.vectors();
        let exact = self.originals.source().map(|source| self.search_originals(&index, &source, &vectors, &bar));
        let exact = exact.transpose()?;

        let measure = |ef: Option<usize>| -> Result<(Recall, Latency)> {
            bar.show("measuring", 0, 0);
            let options = SearchOptions { ef, ..SearchOptions::top(self.k) };
            let found: Vec<Ranking> = index.search_batch(&vectors, &options)?.into_iter().map(ranking).collect();
            let recall = match &exact {
                // One query is enough to learn what effort `ef` stands for.
                Some(exact) => {
                    let ranked = vectors.iter().zip(&found).filter(|(_, found)| !found.is_empty());
                    let probe = ranked.map(|(query, _)| *query).take(1);
                    let used = index.measure_recall(&probe.collect::<Vec<_>>(), self.k, ef, &Default::default())?.ef;
                    exact.recall(&found, used)
                }
                None => index.measure_recall(&vectors, self.k, ef, &Default::default())?,
            };
            Ok((recall, Latency::measure(&index, &vectors, &options)?))
        };
        let (recall, latency_ms) = measure(self.ef)?;
        let quality = qrels.map(|qrels| self.compare(&index, &queries, &qrels, exact.as_ref())).transpose()?;
        let mut points = vec![(recall, latency_ms.mean)];
        if self.plot.is_some() {
            for ef in other_efforts(&recall, index.len()?) {
                points.push(measure(Some(ef)).map(|(recall, latency)| (recall, latency.mean))?);
            }
        }
        drop(bar);
        Report { recall, latency_ms, quality }.print(out, self.format)?;
        let Some(path) = &self.plot else { return Ok(()) };
        std::fs::write(path, crate::plot::svg(&points)?).with_context(|| path.display().to_string())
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
                if index.contains(id)? {
                    ensure!(seen.insert(id.clone()), "--vectors has two documents with the id {id:?}");
                    live.push((id.as_str(), *vectors));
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

    fn compare(
        &self,
        index: &Index,
        queries: &Queries,
        qrels: &Qrels,
        exact: Option<&ExactSearch>,
    ) -> Result<Comparison> {
        let judge = |runs: &[Ranking]| Quality::of(runs.iter().zip(queries.ids.iter().map(|id| qrels.get(id))), self.k);
        let run = |exact: bool| -> Result<Quality> {
            let found =
                queries.search(index, &SearchOptions { ef: self.ef, exact, ..SearchOptions::top(self.k) }, true)?;
            let rankings = found.into_iter().map(|rows| rows.into_iter().map(|row| (row.id, row.score)).collect());
            Ok(judge(&rankings.collect::<Vec<_>>()))
        };
        let (exact, exact_from) = match exact {
            Some(exact) => (judge(exact.rankings()), "the original vectors"),
            None => (run(true)?, "the stored codes"),
        };
        Ok(Comparison { search: run(false)?, exact, exact_from })
    }
}

/// Ids that do not match would only show as a score of zero.
fn check_labels(index: &Index, queries: &Queries, qrels: &Qrels) -> Result<()> {
    queries.require_distinct_ids()?;
    let labelled: Vec<_> = queries.ids.iter().filter_map(|id| qrels.get(id)).collect();
    let example = qrels.keys().next().map_or("", String::as_str);
    ensure!(!labelled.is_empty(), "no query has labels, which are for ids such as {example:?}; give --query-ids");
    let ids: HashSet<&String> = labelled.iter().flat_map(|labels| labels.keys()).collect();
    let known = ids.iter().map(|id| index.contains(id).map(usize::from)).sum::<mv_index::Result<usize>>()?;
    if known < ids.len() {
        terminal::tell(format_args!("note: the index has only {known} of the {} labelled documents", ids.len()));
    }
    Ok(())
}

/// Efforts on both sides of the one that was measured.
fn other_efforts(measured: &Recall, documents: usize) -> Vec<usize> {
    let centre = measured.ef.unwrap_or(documents / 4);
    let mut efforts = [centre / 4, centre / 2, centre * 2, centre * 4].map(|ef| ef.max(measured.k)).to_vec();
    efforts.dedup();
    efforts.retain(|ef| *ef < documents && Some(*ef) != measured.ef);
    efforts
}

impl Report {
    fn print(&self, out: &mut dyn Write, format: Format) -> Result<()> {
        if format == Format::Json {
            let Self { recall, latency_ms, quality } = self;
            let report = json!({"recall": recall.to_json(), "latency_ms": latency_ms, "quality": quality});
            return terminal::json(out, &report);
        }
        terminal::recall(out, &self.recall)?;
        let Latency { mean, p50, p95, p99, .. } = self.latency_ms;
        field(out, "latency, ms", format_args!("mean {mean:.3}, p50 {p50:.3}, p95 {p95:.3}, p99 {p99:.3}"))?;
        let Some(Comparison { search, exact, exact_from }) = &self.quality else { return Ok(()) };
        field(out, "labelled", format_args!("{} queries; exact search is on {exact_from}", search.queries))?;
        let rows = [
            ("nDCG", search.ndcg, exact.ndcg),
            ("MRR", search.mrr, exact.mrr),
            ("Success", search.success, exact.success),
        ];
        for (name, search, exact) in rows {
            field(out, &format!("{name}@{}", self.recall.k), format_args!("{search:.4} (exact search {exact:.4})"))?;
        }
        Ok(())
    }
}
