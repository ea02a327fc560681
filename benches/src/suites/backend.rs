//! What an application asks beside a plain search: work by filter, groups, pages, and similar documents.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use mv_index::similarity::edge_weight;
use mv_index::{After, Filter, Hit, Metric, Progress, SearchOptions, Which};
use serde_json::{Map, json};

use crate::bench::Bench;
use crate::build::Built;
use crate::data::{BUCKETS, bucket};
use crate::measure::{on_threads, spread, time};
use crate::table::{figure, header, ratio, row, share};

const K: usize = 10;
const REPEATS: usize = 20;
const UPDATED: usize = 2000;
/// A name, a field, and the group of each position. Neighbouring documents are alike in most corpora.
type Grouping = (&'static str, &'static str, fn(usize) -> usize);
const GROUPINGS: [Grouping; 4] = [
    ("1,000 scattered groups", "bucket", bucket),
    ("groups of 5 neighbours", "of5", |position| position / 5),
    ("groups of 50 neighbours", "of50", |position| position / 50),
    ("groups of 500 neighbours", "of500", |position| position / 500),
];
/// A ranking of so many holds `K` groups of any of those sizes.
const DEPTH: usize = 500 * K;
/// So many of each query's best documents are put into one group,
const CROWD: usize = 200;
/// but for one in this many.
const OUTSIDER_EVERY: usize = 20;
/// The exact edge weight is computed for this many times k of the best by their stored codes.
const RERANKED: usize = 5;

fn positions(hits: &[Hit]) -> Vec<usize> {
    hits.iter().map(|hit| hit.id.parse().expect("ids are positions")).collect()
}

/// A copy of the default index whose documents have the fields `position` and `path`, and those of the groupings.
fn labelled(bench: &Bench) -> Result<Built> {
    let copy = bench.default_index()?.copy_in(&std::env::temp_dir())?;
    let mut writer = copy.index.writer(Progress::default())?;
    for position in 0..bench.data.documents {
        let mut fields = json!({"position": position, "path": format!("docs/{position}.md")});
        GROUPINGS.iter().for_each(|(_, field, group)| fields[*field] = json!(group(position)));
        writer.set_metadata(&position.to_string(), Some(&fields))?;
    }
    writer.commit()?;
    copy.index.maintain(&Progress::default())?;
    Ok(copy)
}

pub fn by_filter(bench: &Bench) -> Result<()> {
    let Built { index, .. } = &labelled(bench)?;
    header(
        format_args!("{}; {REPEATS} calls of each kind after a first", bench.data),
        "Call | First ms | Mean ms | Median ms | Longest ms",
    );
    let measure = |name: &str, call: &dyn Fn(usize) -> mv_index::Result<usize>| -> Result<()> {
        let times = (0..=REPEATS).map(|turn| time(|| call(turn))).collect::<Result<Vec<_>>>()?;
        row!(name, figure(times[0]), spread(times[1..].to_vec()));
        Ok(())
    };
    let half = format!("bucket < {}", BUCKETS / 2);
    for text in [&half, "position BETWEEN 1000 AND 2999", "path LIKE 'docs/12%'", "path ILIKE '%12%.MD'"] {
        let filter = Filter::parse(text, &[])?;
        measure(&format!("count `{text}`"), &|_| index.count(Some(&filter)))?;
    }
    let some = |turn: usize, count: usize| {
        Filter::parse("position BETWEEN ? AND ?", &[json!(turn * count), json!((turn + 1) * count - 1)])
    };
    measure("2,000 ids", &|_| Ok(index.ids_where(Some(&some(0, UPDATED)?))?.len()))?;
    measure("all ids", &|_| Ok(index.ids_where(None)?.len()))?;
    measure("100 of all items", &|_| Ok(index.items(None, Some("5"), 100)?.count()))?;
    let changes = |turn: usize| Map::from_iter([("read".to_owned(), json!(turn))]);
    let places = bench.data.documents.div_ceil(UPDATED);
    measure("update 2,000", &|turn| index.update(Which::Filter(&some(turn % places, UPDATED)?), &changes(turn)))?;
    measure("delete 200", &|turn| index.delete_where(Which::Filter(&some(turn, UPDATED / 10)?)))
}

/// Each call's answer as positions, and the mean milliseconds, where each call takes its quickest of three tries.
fn timed(calls: usize, call: impl Fn(usize) -> mv_index::Result<Vec<Hit>> + Sync) -> Result<(Vec<Vec<usize>>, f64)> {
    on_threads(1, || {
        let found = (0..calls).map(|at| Ok(positions(&call(at)?))).collect::<Result<_>>()?;
        let mut quickest = vec![f64::INFINITY; calls];
        for at in (0..calls).cycle().take(3 * calls) {
            quickest[at] = quickest[at].min(time(|| call(at))?);
        }
        Ok((found, quickest.iter().sum::<f64>() / calls as f64))
    })
}

fn recall(truth: &[Vec<usize>], found: &[Vec<usize>]) -> String {
    let common = truth.iter().zip(found).map(|(truth, found)| truth.iter().filter(|best| found.contains(best)).count());
    share(common.sum::<usize>() as f64 / truth.iter().map(Vec::len).sum::<usize>() as f64)
}

/// The first `K` of a ranking that are of different groups.
fn leaders(ranking: &[usize], group: impl Fn(usize) -> usize) -> Vec<usize> {
    let mut seen = HashSet::new();
    ranking.iter().copied().filter(|position| seen.insert(group(*position))).take(K).collect()
}

/// Most of a ranking's best documents.
fn crowd(ranking: &[usize]) -> Vec<usize> {
    ranking.iter().zip(1..=CROWD).filter(|(_, rank)| rank % OUTSIDER_EVERY > 0).map(|(position, _)| *position).collect()
}

pub fn groups_and_pages(bench: &Bench) -> Result<()> {
    let (data, Built { index, .. }) = (bench.prefix(usize::MAX, 100), &labelled(bench)?);
    let (queries, top) = (&data.queries, SearchOptions::top(K));
    let scan = |query: &Vec<f32>| Ok(positions(&index.search(query, &SearchOptions { exact: true, k: DEPTH, ..top })?));
    let rankings: Vec<Vec<usize>> = queries.iter().map(scan).collect::<Result<_>>()?;
    let (found, plain) = timed(queries.len(), |at| index.search(&queries[at], &top))?;
    header(
        format_args!("{data}; recall against a scan of the stored codes"),
        "Search | Recall | ms | Times a plain one",
    );
    let report = |name: &str, (found, ms): (Vec<Vec<usize>>, f64), truth: &dyn Fn(usize, &[usize]) -> Vec<usize>| {
        let truth: Vec<_> = rankings.iter().enumerate().map(|(at, ranking)| truth(at, ranking)).collect();
        row!(name, recall(&truth, &found), figure(ms), ratio(ms, plain));
    };
    report("plain", (found, plain), &|_, ranking| ranking[..K].to_vec());
    let grouped = |at: usize, field: &str, after: Option<&After>| {
        index.search(&queries[at], &SearchOptions { group_by: Some(field), after, ..top })
    };
    for (name, field, group) in GROUPINGS {
        report(name, timed(queries.len(), |at| grouped(at, field, None))?, &|_, ranking| leaders(ranking, group));
    }

    for page in [2, 5, 20] {
        let skipped = (page - 1) * K;
        let last = |at: usize| index.rerank(&queries[at], &[&rankings[at][skipped - 1].to_string()], &top);
        let afters: Vec<After> = (0..queries.len()).map(|at| Ok(After::from(&last(at)?[0]))).collect::<Result<_>>()?;
        let found =
            timed(queries.len(), |at| index.search(&queries[at], &SearchOptions { after: Some(&afters[at]), ..top }))?;
        report(&format!("page {page}"), found, &|_, ranking| ranking[skipped..][..K].to_vec());
    }

    let mut writer = index.writer(Progress::default())?;
    for (at, ranking) in rankings.iter().enumerate() {
        let ids: Vec<String> = crowd(ranking).iter().map(usize::to_string).collect();
        let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        writer.update(Which::Ids(&ids), &Map::from_iter([(format!("crowd{at}"), json!(true))]))?;
    }
    writer.commit()?;
    let found = timed(queries.len(), |at| grouped(at, &format!("crowd{at}"), None))?;
    report("one group holds 95% of the best 200", found, &|_, ranking| {
        let crowd = crowd(ranking);
        leaders(ranking, |position| if crowd.contains(&position) { crowd[0] } else { position })
    });
    Ok(())
}

pub fn similar(bench: &Bench) -> Result<()> {
    let (data, index) = (&bench.data, &bench.default_index()?.index);
    let count = bench.prefix(usize::MAX, 100).queries.len().min(data.documents);
    let sources: Vec<usize> = (0..count).map(|at| at * data.documents / count).collect();
    let (top, ids) = (SearchOptions::top(K), Vec::from_iter(sources.iter().map(usize::to_string)));
    let scan = |id: &String| Ok(positions(&index.similar(id, &SearchOptions { exact: true, k: RERANKED * K, ..top })?));
    let scans: Vec<Vec<usize>> = ids.iter().map(scan).collect::<Result<_>>()?;
    let wanted: HashSet<usize> = scans.iter().flatten().chain(&sources).copied().collect();
    let mut vectors = HashMap::new();
    for (position, document) in data.stream()?.enumerate().filter(|(position, _)| wanted.contains(position)) {
        vectors.insert(position, document?.vectors);
    }
    let exact = |(source, scan): (&usize, &Vec<usize>)| {
        let weigh =
            |other: &usize| Ok((edge_weight(&vectors[source], &vectors[other], data.dim, Metric::Dot)?, *other));
        let mut weighed = scan.iter().map(weigh).collect::<Result<Vec<_>>>()?;
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(weighed.into_iter().take(K).map(|(_, other)| other).collect())
    };
    let exact: Vec<Vec<usize>> = sources.iter().zip(&scans).map(exact).collect::<Result<_>>()?;
    let by_codes: Vec<Vec<usize>> = scans.iter().map(|scan| scan[..K].to_vec()).collect();

    header(
        format_args!("{count} of {} documents; the exact edge weight is that of the f32 vectors", data.documents),
        "Search | Recall | Against a scan of the stored codes | ms",
    );
    let (found, ms) = timed(count, |at| index.similar(&ids[at], &top))?;
    row!("similar", recall(&exact, &found), recall(&by_codes, &found), figure(ms));
    // It finds itself too.
    let (found, ms) = timed(count, |at| index.search(&vectors[&sources[at]], &SearchOptions::top(K + 1)))?;
    row!("the document as a query", recall(&exact, &found), recall(&by_codes, &found), figure(ms));
    row!(
        "a scan",
        recall(&exact, &by_codes),
        share(1.0),
        figure(time(|| index.similar(&ids[0], &SearchOptions { exact: true, ..top }))?)
    );
    Ok(())
}
