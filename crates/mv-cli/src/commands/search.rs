use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::{Filter, Index, Outcome, SearchLog, SearchOptions, parse_time_budget};
use mv_input::read_ids;
use serde_json::Value;

use crate::queries::QueryFiles;
use crate::results::{self, Format, Passage};
use crate::terminal::tell;

#[derive(clap::Args)]
#[command(override_usage = "mvsearch search [OPTIONS] <INDEX> <QUESTION|--queries <FILE>|--text-queries <FILE>>")]
pub struct Args {
    /// The index's folder
    #[arg(index = 1)]
    index: PathBuf,
    /// A question, for an index of texts
    #[arg(index = 2, group = "asked")]
    question: Option<String>,
    #[command(flatten)]
    queries: QueryFiles,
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
    /// A condition on metadata, such as "year >= 2020 AND tag = ?"
    #[arg(long)]
    filter: Option<String>,
    /// The value of the filter's next `?`: JSON if it is valid as such, otherwise text
    #[arg(long, value_name = "VALUE", requires = "filter", allow_hyphen_values = true)]
    param: Vec<String>,
    /// Search only the ids in this file
    #[arg(long, value_name = "FILE")]
    subset: Option<PathBuf>,
    /// A weight for each of a query's vectors, with commas between
    #[arg(long, value_delimiter = ',')]
    weights: Option<Vec<f32>>,
    /// Each query vector scores the mean of this many best matches
    #[arg(long, default_value_t = 1)]
    gamma: usize,
    /// Show each text once, by its best passage; a TREC run always does
    #[arg(long)]
    per_text: bool,
    /// Print whole passages, in place of a snippet around the match
    #[arg(long)]
    full: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?;
        let value = |param: &String| serde_json::from_str(param).unwrap_or_else(|_| param.as_str().into());
        let params: Vec<Value> = self.param.iter().map(value).collect();
        let filter = self.filter.as_deref().map(|filter| Filter::parse(filter, &params)).transpose()?;
        for advice in filter.as_ref().map(|filter| index.filter_advice(filter)).transpose()?.unwrap_or_default() {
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
            weights: self.weights.as_deref(),
            gamma: self.gamma,
            exact: self.exact,
            ..SearchOptions::top(self.k)
        };
        let queries = match &self.question {
            Some(question) => self.queries.ask(&index, question)?,
            None => self.queries.load(&index, None)?,
        };
        let is_run = self.format == Format::Trec;
        let mut found = queries.search(&index, &options, self.per_text || is_run)?;
        if self.report {
            tell(format_args!("{}", log.report().to_json()));
        }
        if log.report().outcome == Outcome::OutOfTime {
            tell(format_args!("note: the time budget cut a search short, so it may have missed better results"));
        }
        if is_run { queries.require_distinct_ids() } else { queries.mark(&mut found) }?;
        if self.full {
            found.iter_mut().flatten().filter_map(|row| row.passage.as_mut()).for_each(Passage::show_whole);
        }
        results::print(out, self.format, &queries.ids, &found)
    }
}
