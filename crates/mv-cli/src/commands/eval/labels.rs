//! Judging results by relevance labels.

use std::collections::HashSet;

use anyhow::Result;
use mv_index::metrics::{Quality, Ranking, Truth, drop_own_hit};
use mv_index::{Index, SearchOptions};
use mv_input::Qrels;
use serde::Serialize;

use crate::queries::Queries;
use crate::results::Row;
use crate::terminal::{counted, tell};
use crate::text;

#[derive(Serialize)]
pub struct Comparison {
    pub search: Quality,
    pub exact: Quality,
    pub exact_from: &'static str,
}

/// Ids that do not match would only show as a score of zero.
pub fn check(index: &Index, queries: &Queries, qrels: &Qrels) -> Result<()> {
    queries.require_distinct_ids()?;
    let ids: HashSet<&String> = queries.ids.iter().flat_map(|id| qrels.grades[id].keys()).collect();
    let known = ids.iter().map(|id| index.contains(id).map(usize::from)).sum::<mv_index::Result<usize>>()?;
    if known < ids.len() {
        tell(format_args!("note: the index has only {known} of the {} labelled documents", ids.len()));
    }
    Ok(())
}

/// Every query has labels.
pub fn compare(
    index: &Index,
    queries: &Queries,
    qrels: &Qrels,
    truth: &Truth,
    options: &SearchOptions,
) -> Result<Comparison> {
    let deeper = SearchOptions { k: options.k.saturating_add(usize::from(qrels.is_beir)), ..*options };
    let mut found: Vec<Ranking> = queries.search(index, &deeper, true)?.into_iter().map(ranking).collect();
    let (mut exact, exact_from) = match truth {
        Truth::Original(exact) => (exact.rankings().to_vec(), "the original vectors"),
        Truth::Stored(meter) => {
            let scan = SearchOptions { exact: true, ..deeper };
            let scans = queries.vectors().into_iter().zip(meter.scans()?);
            let rankings = scans.map(|(query, hits)| text::best_texts(index, query, hits, &scan).map(ranking));
            (rankings.collect::<Result<_>>()?, "the stored codes")
        }
    };
    if qrels.is_beir {
        drop_own_hits(&mut exact, queries, qrels);
        let dropped = drop_own_hits(&mut found, queries, qrels);
        if dropped > 0 {
            tell(format_args!("note: ignoring {} with the query's own id, as BEIR does", counted(dropped, "hit")));
        }
    }
    let labels = || queries.ids.iter().map(|id| qrels.grades.get(id));
    let [search, exact] = [&found, &exact].map(|runs| Quality::of(runs.iter().zip(labels()), options.k));
    Ok(Comparison { search, exact, exact_from })
}

fn ranking(rows: Vec<Row>) -> Ranking {
    rows.into_iter().map(|row| (row.id, row.score)).collect()
}

fn drop_own_hits(runs: &mut [Ranking], queries: &Queries, qrels: &Qrels) -> usize {
    runs.iter_mut().zip(&queries.ids).map(|(run, id)| usize::from(drop_own_hit(run, id, &qrels.grades[id]))).sum()
}
