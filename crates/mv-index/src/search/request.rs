//! What a search takes and gives.

use std::time::Duration;

use serde_json::Value;

use crate::error::require;
use crate::{After, Filter, Fitted, Keywords, Progress, Result, SearchLog};

/// How to search. Start from [`SearchOptions::top`], with `..` for the fields that you leave.
#[derive(Clone, Copy, Debug)]
pub struct SearchOptions<'a> {
    /// How many documents to return, if as many match.
    pub k: usize,
    /// The one effort knob. It scales every stage of the first round, and how few misses the search settles for. With
    /// none, the index spends what keeps its target recall.
    pub ef: Option<usize>,
    /// Adds a bonus for these words to each score. If the query has no vectors, the hits are the documents that hold
    /// one of them, and the scores are BM25 alone. See [`keywords`](crate::keywords).
    pub keywords: Option<Keywords<'a>>,
    /// Keeps only documents whose metadata passes.
    pub filter: Option<&'a Filter>,
    /// Keeps only these ids. Unknown ones are ignored, and an empty list keeps nothing.
    pub subset: Option<&'a [&'a str]>,
    /// Returns the best document of each of the `k` best groups. A group is the documents with the same value in this
    /// field, which is named as in a filter. A text or a document without one is a group by itself.
    pub group_by: Option<&'a str>,
    /// Returns the next page: the hits that come after this last one of a search with the same query and options.
    /// Hits come by falling score, and equal scores by id.
    pub after: Option<&'a After>,
    /// A weight, zero or more, for each of the query's vectors.
    pub weights: Option<&'a [f32]>,
    /// Each query vector scores the mean of its `gamma` best matches.
    pub gamma: usize,
    /// Scores every document's stored codes.
    pub exact: bool,
    /// How candidates are found.
    pub strategy: Strategy,
    /// Once a search has taken so long, it returns the best that it has found, and logs [`Outcome::OutOfTime`].
    ///
    /// [`Outcome::OutOfTime`]: crate::Outcome::OutOfTime
    pub time_budget: Option<Duration>,
    /// Receives the report of what the search did.
    pub log: Option<&'a SearchLog>,
    /// Is called now and then during a long search, and can cancel it.
    pub progress: Option<&'a Progress>,
    #[doc(hidden)]
    pub fitted: &'a Fitted,
}

impl SearchOptions<'_> {
    /// The best `k` by MaxSim, at the tuned effort.
    pub fn top(k: usize) -> Self {
        Self {
            k,
            ef: None,
            keywords: None,
            filter: None,
            subset: None,
            group_by: None,
            after: None,
            weights: None,
            gamma: 1,
            exact: false,
            strategy: Strategy::Both,
            time_budget: None,
            log: None,
            progress: None,
            fitted: &Fitted::USUAL,
        }
    }
}

/// A time budget from a number of seconds.
pub fn parse_time_budget(seconds: f64) -> Result<Duration> {
    require!(seconds >= 0.0, "a time budget must be 0 seconds or more, not {seconds}");
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// How candidates are found among multi-vector documents. The other choices than the default are for ablations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Enter through the navigation table, then walk the graph from the best documents if the lists were long.
    #[default]
    Both,
    /// The navigation table alone.
    Navigation,
    /// The graph alone, from its top layer.
    Graph,
    /// Neither: every document is estimated. Calibration finds its truth so.
    Estimates,
}

/// A document that a search found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The document's id.
    pub id: String,
    /// Its USim with the query, from its stored codes, and any bonus for keywords; or its BM25 alone.
    pub score: f32,
    /// The score over the query's total weight, which compares across queries. For the cosine it is about -1 to 1.
    /// BM25 alone is divided by the most that it could be.
    pub normalized_score: f32,
    /// The document's metadata.
    pub metadata: Option<Value>,
}

/// The vector of a document that one query vector matches best.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// Its row in the document as that was given, padding included.
    pub position: usize,
    /// The similarity. The scores of a query's matches add up to the document's MaxSim.
    pub score: f32,
}

impl From<&Hit> for After {
    fn from(hit: &Hit) -> Self {
        Self::new(&hit.id, hit.score)
    }
}
