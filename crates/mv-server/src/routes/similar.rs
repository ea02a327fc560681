//! The documents that are nearest to a stored one.

use mv_index::SearchOptions;
use mv_index::passages::{self, Per};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::search::{Found, advice};
use crate::call::Call;
use crate::limits::{MAX_IDS, MAX_K};
use crate::problem::Result;
use crate::wire::{self, Cursor, Hit, List, Showing, slices};

/// The fields after `id` are those of a search.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Likeness {
    /// The document, which is not among the hits. Their score is the edge weight.
    id: String,
    #[serde(default, deserialize_with = "wire::whole")]
    #[schemars(range(max = MAX_K))]
    k: Option<usize>,
    filter: Option<String>,
    params: Option<Vec<Value>>,
    subset: Option<List<String, MAX_IDS>>,
    group_by: Option<String>,
    after: Option<Cursor>,
    #[serde(default, deserialize_with = "wire::whole")]
    ef: Option<usize>,
    exact: Option<bool>,
}

pub fn similar(call: &Call, likeness: Likeness) -> Result<Found> {
    let index = call.served()?.index.pinned()?;
    let filter = wire::filter(&likeness.filter, &likeness.params)?;
    let subset = likeness.subset.as_deref().map(slices);
    let after = likeness.after.map(Cursor::into_after);
    let options = SearchOptions {
        filter: filter.as_ref(),
        subset: subset.as_deref(),
        group_by: likeness.group_by.as_deref(),
        after: after.as_ref(),
        ef: likeness.ef,
        exact: likeness.exact == Some(true),
        progress: Some(&call.progress),
        ..SearchOptions::top(wire::k(likeness.k)?)
    };
    let hits = passages::similar(&index, &likeness.id, &options, Per::Text)?;
    let warnings = advice(&index, &options, &hits)?;
    Ok(Found { hits: hits.into_iter().map(|hit| Hit::new(hit, Showing::Plain)).collect(), report: None, warnings })
}
