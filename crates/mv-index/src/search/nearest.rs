//! The searches that one page takes, which share its time budget and its report.

use super::groups::in_final_order;
use super::meter::Meter;
use super::page::{Pages, Ranking};
use super::{Outcome, Plan, Query, Scored, Search, SearchOptions, SearchReport};
use crate::Result;
use crate::snapshot::Address;

/// The page that the options ask for, of documents ranked by their best score with any of the `queries`.
pub(super) fn nearest(
    pages: Pages,
    queries: &[Query],
    options: &SearchOptions,
    meter: Meter,
) -> Result<(Vec<Scored>, SearchReport)> {
    let Pages { snapshot, allowed } = pages;
    let search = Search { snapshot, allowed, query: &queries[0], options, sources: &[] };
    let mut nearest = Nearest { search, queries, meter, outcome: Outcome::Settled };
    Ok((pages.find(&mut nearest, options)?, nearest.meter.finish(nearest.outcome)))
}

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
            if self.queries.len() == 1 {
                return Ok(found);
            }
            best = in_final_order(each_at_its_best([best, found].concat()), count, snapshot, allowed.groups())?;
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
