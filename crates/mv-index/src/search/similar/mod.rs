//! The documents nearest to a given one by the edge weight.
//!
//! It is a search like any other, with filters, groups and pages, whose query is scored [both ways](Scoring::EdgeWeight)
//! and has [`rounds`] of its own.

mod estimate;
mod rounds;

pub(super) use rounds::Neighbours;

use super::meter::Meter;
use super::nearest::nearest;
use super::page::Pages;
use super::query::Scoring;
use super::{Allowed, Hit, Query, Scored, SearchOptions};
use crate::error::require;
use crate::snapshot::{Address, Snapshot};
use crate::{Index, Result};

impl Index {
    /// The other documents that are nearest to this one by the [edge weight](crate::similarity::edge_weight), which
    /// is their score. For a text, a document's score is that with the nearest of the text's passages.
    ///
    /// The options are those of [`Index::search`], but for keywords, weights and gamma.
    pub fn similar(&self, id: &str, options: &SearchOptions) -> Result<Vec<Hit>> {
        let snapshot = self.snapshot()?;
        let _ahead = self.warm(&snapshot, 1, options);
        let own = snapshot.passages(id)?;
        let decoded = own.iter().map(|address| Ok(snapshot.stored(*address)?.decode())).collect::<Result<Vec<_>>>()?;
        similar(&snapshot, &Vec::from_iter(decoded.iter().map(AsRef::as_ref)), &own, options)
    }

    /// [`Index::similar`] for the vectors of a document that need not be in the index. No document is left out.
    pub fn similar_to(&self, vectors: &[f32], options: &SearchOptions) -> Result<Vec<Hit>> {
        let snapshot = self.snapshot()?;
        let _ahead = self.warm(&snapshot, 1, options);
        similar(&snapshot, &[vectors], &[], options)
    }
}

/// There must be a passage. `own` are the documents that they are, if they are in the index.
fn similar(snapshot: &Snapshot, passages: &[&[f32]], own: &[Address], options: &SearchOptions) -> Result<Vec<Hit>> {
    let is_plain = options.keywords.is_none() && options.weights.is_none() && options.gamma == 1;
    require!(is_plain, "the edge weight takes no keywords, weights or gamma");
    let meter = Meter::start(options);
    let queries: Vec<Query> = passages.iter().map(|vectors| both_ways(vectors, snapshot)).collect::<Result<_>>()?;
    let mut allowed = Allowed::new(snapshot, options)?;
    allowed.remove(own);
    let (page, report) = nearest(Pages { snapshot, allowed: &allowed }, &queries, options, meter)?;
    if let Some(log) = options.log {
        log.add(&report);
    }
    Scored::into_hits(page, snapshot, &queries[0])
}

fn both_ways<'a>(vectors: &'a [f32], snapshot: &Snapshot) -> Result<Query<'a>> {
    let query = Query::new(vectors, None, 1, snapshot.options())?;
    let weights = vec![(query.len() as f32).recip(); query.len()];
    Ok(Query { scoring: Scoring::EdgeWeight, weights, ..query })
}
