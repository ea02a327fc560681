//! The options that bring keywords into a search.

use anyhow::{Context, Result, ensure};
use mv_index::{Index, Keywords};

use crate::queries::Queries;
use crate::terminal::tell;

#[derive(clap::Args)]
pub struct Hybrid {
    /// Also search by each text query's own words, with BM25
    #[arg(long)]
    hybrid: bool,
    /// How much keywords count where vectors count 1 [default: 0.1]
    #[arg(long, value_name = "WEIGHT")]
    keyword_weight: Option<f32>,
}

impl Hybrid {
    /// The keywords of each query, if there are any. Those that are `given` serve all.
    pub fn keywords<'a>(
        &self,
        index: &Index,
        queries: &'a Queries,
        given: Option<&'a str>,
    ) -> Result<Option<Vec<Keywords<'a>>>> {
        let texts = match given {
            Some(text) => vec![text; queries.ids.len()],
            None if self.hybrid => queries.texts().context("--hybrid needs queries that are text")?,
            None => {
                ensure!(self.keyword_weight.is_none(), "--keyword-weight was given without keywords or --hybrid");
                return Ok(None);
            }
        };
        if let Some(advice) = index.keyword_advice()? {
            tell(format_args!("note: {advice} (--text-field)"));
        }
        let weight = self.keyword_weight.unwrap_or(Keywords::DEFAULT_WEIGHT);
        Ok(Some(texts.into_iter().map(|text| Keywords { weight, ..Keywords::new(text) }).collect()))
    }
}
