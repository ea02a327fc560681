//! The options that `search` and `similar` share.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use mv_index::{After, Index, Outcome, SearchLog, SearchOptions, parse_time_budget};
use mv_input::read_ids;

use crate::filtering::{Filtering, json_or_text};
use crate::results::{self, Format, Passage, Row};
use crate::terminal::tell;

#[derive(clap::Args)]
pub struct Searching {
    /// How many results each query gets
    #[arg(short, long, default_value_t = 10)]
    k: usize,
    /// The search effort: more is slower and finds more [default: the tuned value]
    #[arg(long)]
    ef: Option<usize>,
    /// Score every document's stored codes
    #[arg(long, conflicts_with = "ef")]
    exact: bool,
    /// Give each search at most about so long, and print the best that it has found by then
    #[arg(long, value_name = "SECONDS")]
    time_budget: Option<f64>,
    /// Tell what the searches did, as a line of JSON on standard error
    #[arg(long)]
    report: bool,
    #[command(flatten)]
    filtering: Filtering,
    /// Show the best hit of each of the k best groups: documents with the same value in this field
    #[arg(long, value_name = "FIELD")]
    group_by: Option<String>,
    /// Show the next page: give the last hit as --format json prints it, or only its id, score and any passage
    #[arg(long, value_name = "HIT", value_parser = parse_after)]
    after: Option<After>,
    /// Search only the ids in this file
    #[arg(long, value_name = "FILE")]
    subset: Option<PathBuf>,
    /// Print whole passages, in place of a snippet around the match
    #[arg(long)]
    full: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

fn parse_after(hit: &str) -> mv_index::Result<After> {
    After::from_json(&json_or_text(hit))
}

impl Searching {
    /// Whether the results are printed as a TREC run.
    pub fn is_run(&self) -> bool {
        self.format == Format::Trec
    }

    /// Prints what `search` finds, with these options, for the queries with these ids.
    pub fn answer(
        &self,
        index: &Index,
        queries: &[String],
        out: &mut dyn Write,
        search: impl FnOnce(&SearchOptions) -> Result<Vec<Vec<Row>>>,
    ) -> Result<()> {
        let count = queries.len();
        ensure!(
            self.after.is_none() || count == 1,
            "--after goes on from one query's hit, but there are {count} queries"
        );
        let filter = self.filtering.parse(index)?;
        if let Some(advice) = self.group_by.as_ref().map(|field| index.group_advice(field)).transpose()?.flatten() {
            tell(format_args!("note: {advice}"));
        }
        let subset = self.subset.as_deref().map(read_ids).transpose()?;
        if let Some(ids @ [first, ..]) = subset.as_deref()
            && ids.iter().all(|id| matches!(index.contains(id), Ok(false)))
        {
            tell(format_args!("note: the index has none of the subset's ids, such as {first:?}"));
        }
        let subset: Option<Vec<&str>> = subset.as_ref().map(|ids| ids.iter().map(String::as_str).collect());
        let log = SearchLog::default();
        let options = SearchOptions {
            time_budget: self.time_budget.map(parse_time_budget).transpose()?,
            log: Some(&log),
            ef: self.ef,
            filter: filter.as_ref(),
            subset: subset.as_deref(),
            group_by: self.group_by.as_deref(),
            after: self.after.as_ref(),
            exact: self.exact,
            ..SearchOptions::top(self.k)
        };
        let mut found = search(&options)?;
        if self.report {
            tell(format_args!("{}", log.report().to_json()));
        }
        if log.report().outcome == Outcome::OutOfTime {
            tell(format_args!("note: the time budget cut a search short, so it may have missed better results"));
        }
        if self.full {
            found.iter_mut().flatten().filter_map(|row| row.passage.as_mut()).for_each(Passage::show_whole);
        }
        results::print(out, self.format, queries, &found)
    }
}
