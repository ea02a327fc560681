//! From a caller's query and options to hits.

use super::bonus::Bonus;
use super::groups::in_final_order;
use super::keywords::KeywordRanking;
use super::meter::Meter;
use super::nearest::nearest;
use super::page::Pages;
use super::{Allowed, Hit, Outcome, Query, Scored, Search, SearchOptions};
use crate::Result;
use crate::snapshot::{Address, Snapshot};

pub(crate) fn search(
    snapshot: &Snapshot,
    allowed: &Allowed,
    query: &[f32],
    options: &SearchOptions,
) -> Result<Vec<Hit>> {
    let meter = Meter::start(options);
    let query = Query::new(query, options.weights, options.gamma, snapshot.options())?;
    let bonus = options.keywords.map(|keywords| Bonus::new(snapshot, &query, &keywords)).transpose()?;
    let query = &Query { bonus: bonus.as_ref(), ..query };
    let pages = Pages { snapshot, allowed };
    let (page, report) = match query.bonus {
        Some(bonus) if query.len() == 0 => {
            (pages.find(&mut KeywordRanking { pages, bonus }, options)?, meter.finish(Outcome::Scanned))
        }
        _ => nearest(pages, std::slice::from_ref(query), options, meter)?,
    };
    if let Some(log) = options.log {
        log.add(&report);
    }
    Scored::into_hits(page, snapshot, query)
}

/// These documents, best first.
pub(crate) fn rerank(
    snapshot: &Snapshot,
    addresses: &[Address],
    query: &[f32],
    options: &SearchOptions,
) -> Result<Vec<Hit>> {
    let query = &Query::new(query, options.weights, options.gamma, snapshot.options())?;
    let search = Search { snapshot, allowed: &Allowed::live(snapshot), query, options, sources: &[] };
    let ranked = in_final_order(search.score_all(addresses)?, usize::MAX, snapshot, None)?;
    Scored::into_hits(ranked, snapshot, query)
}
