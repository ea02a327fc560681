//! The calls of an [`Index`] that are about keywords.

use super::{KeywordStatistics, Keywords, Lookup};
use crate::error::require;
use crate::search::{Query, keyword_statistics};
use crate::{Hit, Index, Result, SearchOptions};

pub(crate) fn require_one_each(queries: &[&[f32]], keywords: &[Keywords]) -> Result<()> {
    require!(
        queries.len() == keywords.len(),
        "there are {} queries but keywords for {}",
        queries.len(),
        keywords.len()
    );
    Ok(())
}

impl Index {
    /// [`Index::search_batch`] where each query has its own keywords, in place of those of the options.
    pub fn search_batch_with_keywords(
        &self,
        queries: &[&[f32]],
        keywords: &[Keywords],
        options: &SearchOptions,
    ) -> Result<Vec<Vec<Hit>>> {
        require_one_each(queries, keywords)?;
        self.search_each(queries, options, |at| Some(keywords[at]))
    }

    /// What a search for this query and these keywords would learn of this index. Of `options`, only the weights and
    /// gamma count.
    pub fn keyword_statistics(
        &self,
        query: &[f32],
        keywords: &str,
        options: &SearchOptions,
    ) -> Result<KeywordStatistics> {
        let snapshot = self.snapshot()?;
        let query = Query::new(query, options.weights, options.gamma, snapshot.options())?;
        keyword_statistics(&snapshot, &Lookup::new(&snapshot, &Keywords::new(keywords))?, &query)
    }

    /// What to tell the user if keywords can match none of the documents, whichever they are.
    pub fn keyword_advice(&self) -> Result<Option<&'static str>> {
        let snapshot = self.snapshot()?;
        let is_in_vain =
            snapshot.documents() > 0 && Lookup::new(&snapshot, &Keywords::new(""))?.statistics()?.texts == 0;
        Ok(is_in_vain.then_some("no document has a text, so keywords match nothing; add the vectors with their texts"))
    }
}
