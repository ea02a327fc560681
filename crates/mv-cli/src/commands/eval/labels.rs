//! Judging results by relevance labels.

use std::collections::HashSet;

use anyhow::Result;
use mv_index::metrics::{Quality, Ranking, Truth, drop_own_hit};
use mv_index::{Index, Keywords, SearchOptions, passages};
use mv_input::Qrels;
use serde::Serialize;

use crate::queries::Queries;
use crate::results::Row;
use crate::terminal::{counted, tell};

#[derive(Serialize)]
pub struct Comparison {
    pub search: Quality,
    pub exact: Quality,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hybrid: Option<Quality>,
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
    keywords: Option<&[Keywords]>,
    qrels: &Qrels,
    truth: &Truth,
    options: &SearchOptions,
) -> Result<Comparison> {
    let deeper = SearchOptions { k: options.k.saturating_add(usize::from(qrels.is_beir)), ..*options };
    let run = |keywords| -> Result<Vec<Ranking>> {
        Ok(queries.search(index, keywords, &deeper, true)?.into_iter().map(ranking).collect())
    };
    let mut found = run(None)?;
    let mut hybrid = keywords.is_some().then(|| run(keywords)).transpose()?;
    let (mut exact, exact_from) = match truth {
        Truth::Original(exact) => (exact.rankings().to_vec(), "the original vectors"),
        Truth::Stored(meter) => {
            let scan = SearchOptions { exact: true, ..deeper };
            let scans = queries.vectors().into_iter().zip(meter.scans()?);
            let texts = scans.map(|(query, hits)| passages::best_texts(index, query, hits, &scan));
            let rankings = texts.map(|texts| Ok(texts?.into_iter().map(|text| (text.id, text.score)).collect()));
            (rankings.collect::<Result<_>>()?, "the stored codes")
        }
    };
    if qrels.is_beir {
        for runs in hybrid.iter_mut().chain([&mut exact]) {
            drop_own_hits(runs, queries, qrels);
        }
        let dropped = drop_own_hits(&mut found, queries, qrels);
        if dropped > 0 {
            tell(format_args!("note: ignoring {} with the query's own id, as BEIR does", counted(dropped, "hit")));
        }
    }
    let quality = |runs: Vec<Ranking>| {
        let labels = queries.ids.iter().map(|id| qrels.grades.get(id));
        Quality::of(runs.iter().zip(labels), options.k)
    };
    Ok(Comparison { search: quality(found), exact: quality(exact), hybrid: hybrid.map(quality), exact_from })
}

fn ranking(rows: Vec<Row>) -> Ranking {
    rows.into_iter().map(|row| (row.id, row.score)).collect()
}

fn drop_own_hits(runs: &mut [Ranking], queries: &Queries, qrels: &Qrels) -> usize {
    runs.iter_mut().zip(&queries.ids).map(|(run, id)| usize::from(drop_own_hit(run, id, &qrels.grades[id]))).sum()
}
