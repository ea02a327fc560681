//! The documents nearest to a given one by the edge weight.
//!
//! It is a search like any other, with filters, groups and pages, whose query is scored [both ways](Scoring::EdgeWeight)
//! and has [`rounds`] of its own.

mod estimate;
mod rounds;

pub(super) use rounds::Neighbours;

use super::groups::in_final_order;
use super::meter::Meter;
use super::page::{Pages, Ranking};
use super::query::Scoring;
use super::{Allowed, Hit, Outcome, Plan, Query, Scored, Search, SearchOptions};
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
    let search = Search { snapshot, allowed: &allowed, query: &queries[0], options, sources: &[] };
    let mut nearest = Nearest { search, queries: &queries, meter, outcome: Outcome::Settled };
    let page = Pages { snapshot, allowed: &allowed }.find(&mut nearest, options)?;
    if let Some(log) = options.log {
        log.add(&nearest.meter.finish(nearest.outcome));
    }
    Scored::into_hits(page, snapshot, &queries[0])
}

fn both_ways<'a>(vectors: &'a [f32], snapshot: &Snapshot) -> Result<Query<'a>> {
    let query = Query::new(vectors, None, 1, snapshot.options())?;
    let weights = vec![(query.len() as f32).recip(); query.len()];
    Ok(Query { scoring: Scoring::EdgeWeight, weights, ..query })
}

/// Ranks documents by their best score with any of the queries.
struct Nearest<'a> {
    search: Search<'a>,
    queries: &'a [Query<'a>],
    meter: Meter<'a>,
    outcome: Outcome,
}

impl Ranking for Nearest<'_> {
    fn best(&mut self, count: usize) -> Result<Vec<Scored>> {
        let Search { snapshot, allowed, options, .. } = self.search;
        let options = &SearchOptions { k: count, ..*options };
        let mut best = Vec::new();
        for query in self.queries {
            let search = Search { query, options, ..self.search };
            let (found, outcome) = search.find(Plan::new(snapshot, options), &mut self.meter)?;
            self.outcome = outcome;
            best = in_final_order(each_at_its_best([best, found].concat()), count, snapshot, allowed.groups())?;
        }
        if self.queries.len() == 1 {
            return Ok(best);
        }
        // A passage may have missed the document that is nearest to it, and another found it.
        let addresses: Vec<Address> = best.iter().map(|found| found.address).collect();
        in_final_order(self.score_all(&addresses)?, count, snapshot, allowed.groups())
    }

    fn score_all(&mut self, addresses: &[Address]) -> Result<Vec<Scored>> {
        let mut best = Vec::new();
        for query in self.queries {
            self.meter.report.rescored += addresses.len();
            best = each_at_its_best([best, Search { query, ..self.search }.score_all(addresses)?].concat());
        }
        Ok(best)
    }
}

fn each_at_its_best(mut scored: Vec<Scored>) -> Vec<Scored> {
    scored.sort_unstable_by(|a, b| a.address.cmp(&b.address).then(b.score.total_cmp(&a.score)));
    scored.dedup_by_key(|scored| scored.address);
    scored
}
