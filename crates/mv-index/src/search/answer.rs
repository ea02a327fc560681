//! From a caller's query and options to hits.

use super::bonus::{Bonus, KeywordRanking};
use super::groups::in_final_order;
use super::meter::Meter;
use super::page::{Pages, Ranking};
use super::{Allowed, Hit, Outcome, Plan, Query, Scored, Search, SearchOptions};
use crate::Result;
use crate::snapshot::{Address, Snapshot};

/// The searches that one page takes, which share its time budget and its report.
struct Searches<'a> {
    search: Search<'a>,
    meter: Meter<'a>,
    outcome: Outcome,
}

impl Ranking for Searches<'_> {
    fn best(&mut self, count: usize) -> Result<Vec<Scored>> {
        let search = Search { options: &SearchOptions { k: count, ..*self.search.options }, ..self.search };
        let (best, outcome) = search.find(Plan::new(search.snapshot, search.options), &mut self.meter)?;
        self.outcome = outcome;
        Ok(best)
    }

    fn score_all(&mut self, addresses: &[Address]) -> Result<Vec<Scored>> {
        self.meter.report.rescored += addresses.len();
        self.search.score_all(addresses)
    }
}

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
        _ => {
            let search = Search { snapshot, allowed, query, options, sources: &[] };
            let mut searches = Searches { search, meter, outcome: Outcome::Settled };
            (pages.find(&mut searches, options)?, searches.meter.finish(searches.outcome))
        }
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
