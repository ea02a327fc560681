use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::{Index, SearchOptions};

use crate::keywords::Hybrid;
use crate::queries::{Queries, QueryFiles};
use crate::searching::Searching;

#[derive(clap::Args)]
#[command(
    override_usage = "mvsearch search [OPTIONS] <INDEX> <QUESTION|--queries <FILE>|--text-queries <FILE>|--keywords <WORDS>>",
    mut_group("asked", |group| group.required(false)),
    group = clap::ArgGroup::new("sought").required(true).multiple(true).args(["question", "queries", "text_queries", "keywords"])
)]
pub struct Args {
    /// The index's folder
    #[arg(index = 1)]
    index: PathBuf,
    /// A question, for an index of texts
    #[arg(index = 2, group = "asked")]
    question: Option<String>,
    #[command(flatten)]
    queries: QueryFiles,
    /// Words to search for with BM25: alone, or together with each query
    #[arg(long, value_name = "WORDS", conflicts_with = "hybrid", allow_hyphen_values = true)]
    keywords: Option<String>,
    #[command(flatten)]
    hybrid: Hybrid,
    #[command(flatten)]
    searching: Searching,
    /// A weight for each of a query's vectors, with commas between
    #[arg(long, value_delimiter = ',')]
    weights: Option<Vec<f32>>,
    /// Each query vector scores the mean of this many best matches
    #[arg(long, default_value_t = 1)]
    gamma: usize,
    /// Show each text once, by its best passage; a TREC run always does
    #[arg(long)]
    per_text: bool,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?;
        let queries = match &self.question {
            Some(question) => self.queries.ask(&index, question)?,
            None if self.queries.are_given() => self.queries.load(&index, None)?,
            None => Queries::without_vectors(),
        };
        let keywords = self.hybrid.keywords(&index, &queries, self.keywords.as_deref())?;
        let per_text = self.per_text || self.searching.is_run();
        self.searching.answer(&index, &queries.ids, out, |options| {
            let options = SearchOptions { weights: self.weights.as_deref(), gamma: self.gamma, ..*options };
            let mut found = queries.search(&index, keywords.as_deref(), &options, per_text)?;
            match self.searching.is_run() {
                true => queries.require_distinct_ids()?,
                false => queries.mark(keywords.as_deref(), &mut found)?,
            }
            Ok(found)
        })
    }
}
