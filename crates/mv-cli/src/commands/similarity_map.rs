use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use mv_index::Index;
use mv_index::passages::passage_id;
use serde::Serialize;

use crate::queries::QueryFiles;

#[derive(clap::Args)]
#[command(
    override_usage = "mvsearch similarity-map [OPTIONS] <INDEX> <ID> <QUESTION|--queries <FILE>|--text-queries <FILE>>"
)]
pub struct Args {
    /// The index's folder
    #[arg(index = 1)]
    index: PathBuf,
    /// The id of a document or a text
    #[arg(index = 2)]
    id: String,
    /// A question, for an index of texts
    #[arg(index = 3, group = "asked")]
    question: Option<String>,
    #[command(flatten)]
    queries: QueryFiles,
    /// Which passage of a text, from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    passage: usize,
}

#[derive(Serialize)]
struct Line<'a> {
    query: &'a str,
    map: Vec<&'a [f32]>,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let index = Index::open(&self.index)?.pinned()?;
        let queries = match &self.question {
            Some(question) => self.queries.ask(&index, question)?,
            None => self.queries.load(&index, None)?,
        };
        for (query, vectors) in queries.ids.iter().zip(queries.vectors()) {
            let map = index.similarity_map(vectors, &passage_id(&self.id, self.passage))?;
            writeln!(out, "{}", serde_json::to_string(&Line { query, map: map.rows().collect() })?)?;
        }
        Ok(())
    }
}
