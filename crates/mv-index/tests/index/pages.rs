//! Groups and pages keep the recall, and pages never repeat.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use mv_index::{After, Document, Hit, Index, SearchOptions, Which};
use serde_json::{Value, json};

use crate::oracle::Oracle;
use crate::support::*;

type GroupOfRank = fn(usize) -> usize;

/// The documents by falling exact score.
fn ranked<'a>(documents: &'a [Document], query: &[f32]) -> Vec<&'a Document> {
    let score = |document: &Document| Oracle::dot(DIM).usim(query, &document.vectors, &SearchOptions::top(1));
    let mut scored: Vec<_> = documents.iter().map(|document| (score(document), document)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, document)| document).collect()
}

/// So many pages, or all that there are.
fn pages(index: &Index, query: &[f32], options: &SearchOptions, most: usize) -> Vec<Hit> {
    let mut hits = index.search(query, options).unwrap();
    while hits.len() < most * options.k {
        let page = index.search(query, &SearchOptions { after: hits.last().map(After::from).as_ref(), ..*options });
        let Some(page) = Some(page.unwrap()).filter(|page| !page.is_empty()) else { break };
        hits.extend(page);
    }
    assert!(hits.is_sorted_by(|a, b| (b.score, &a.id) < (a.score, &b.id)), "they repeat, or are out of order");
    hits
}

fn share_of(expected: &[&str], hits: &[Hit]) -> f64 {
    assert_eq!(hits.len(), expected.len());
    hits.iter().filter(|hit| expected.contains(&hit.id.as_str())).count() as f64 / hits.len() as f64
}

fn both_kinds() -> [(Scratch, Vec<Document>, usize); 2] {
    let (sets, documents) = standard();
    [(sets, documents, 6), (Scratch::of(DIM, &texts(0..3000, 1)), texts(0..3000, 1), 1)]
}

#[test]
fn pages_keep_the_recall() {
    for (index, documents, rows) in both_kinds() {
        let (queries, mut recall) = (text_queries(20, rows), 0.0);
        for query in &queries {
            let expected: Vec<&str> = ranked(&documents, query).iter().take(50).map(|best| &*best.id).collect();
            recall += share_of(&expected, &pages(&index, query, &SearchOptions::top(10), 5));
        }
        assert_at_least(recall / queries.len() as f64, 0.95, rows);
    }
}

#[test]
fn groups_keep_the_recall_however_they_crowd_the_best_documents() {
    let by_rank: [(&str, GroupOfRank); 4] = [
        ("spread", |rank| rank % 400),
        ("one holds the best", |rank| if rank < 500 && rank % 100 < 99 { 0 } else { rank }),
        ("each is a band", |rank| rank / 12),
        ("too few", |rank| rank / 1000),
    ];
    for (index, _, rows) in both_kinds() {
        let (queries, mut recalls) = (text_queries(8, rows), HashMap::<_, f64>::new());
        for query in &queries {
            // Hundreds of ranks down, scores lie closer than the codes' errors. So the truth is that of the codes.
            let ranked = index.search(query, &SearchOptions { exact: true, ..SearchOptions::top(usize::MAX) }).unwrap();
            let mut writer = index.writer(Default::default()).unwrap();
            for (rank, hit) in ranked.iter().enumerate() {
                let groups: Value = by_rank.iter().map(|(field, group)| (*field, group(rank))).collect();
                writer.set_metadata(&hit.id, Some(&groups)).unwrap();
            }
            writer.commit().unwrap();
            for (field, group) in by_rank {
                let mut seen = HashSet::new();
                let leaders = ranked.iter().enumerate().filter(|(rank, _)| seen.insert(group(*rank)));
                let expected: Vec<&str> = leaders.map(|(_, hit)| hit.id.as_str()).take(20).collect();
                let options = SearchOptions { group_by: Some(field), ..SearchOptions::top(10) };
                assert_eq!(ids(&pages(&index, query, &SearchOptions { exact: true, ..options }, 2)), expected);
                let hits = pages(&index, query, &options, 2);
                let group_of = |hit: &Hit| hit.metadata.as_ref().unwrap()[field].to_string();
                assert_eq!(hits.iter().map(group_of).collect::<HashSet<_>>().len(), hits.len(), "{field}");
                *recalls.entry(field).or_default() += share_of(&expected, &hits) / queries.len() as f64;
            }
        }
        assert!(recalls.values().all(|recall| *recall >= 0.95), "{rows}: {recalls:?}");
    }
}

#[test]
fn pages_go_through_copies_by_id_across_segments_and_merges() {
    for (index, _, rows) in both_kinds() {
        let query = &text_queries(1, rows)[0];
        let copy = |number| Document::new(format!("copy {number:03}"), scaled(query, 1.2));
        index.add((0..300).map(copy)).unwrap();
        index.compact().unwrap();
        let first = index.top(query, 7);
        let expected: Vec<String> = (0..300).map(|number| copy(number).id).collect();
        assert_eq!(ids(&pages(&index, query, &SearchOptions::top(25), 12)), expected);

        index.delete([&first[6].id]).unwrap();
        index.add([copy(8)]).unwrap();
        let after = After::from(&first[6]);
        let next = index.search(query, &SearchOptions { after: Some(&after), ..SearchOptions::top(3) }).unwrap();
        assert_eq!(ids(&next), expected[7..10]);
    }
}

#[test]
fn a_group_is_a_value_a_text_or_a_lone_document() {
    let metadata = [
        json!({"in": {"thread": 2}}),
        json!({"in": {"thread": 2.0}}),
        json!({"in": {"thread": "2"}}),
        json!({"in": {"thread": ["a", "b"]}}),
        json!({"in": {"thread": ["b", "a", "a"]}}),
        json!({"_text_id": "2"}),
        json!({"_text_id": "2", "in": {"thread": null}}),
        json!({}),
        json!({}),
    ];
    let document = |(at, metadata): (usize, Value)| {
        Document::new(at.to_string(), scaled(&axis(DIM, 0), 9.0 - at as f32)).with_metadata(metadata)
    };
    let index = Scratch::of(DIM, &metadata.into_iter().enumerate().map(document).collect::<Vec<_>>());
    let (query, options) = (axis(DIM, 0), SearchOptions { group_by: Some("in.thread"), ..SearchOptions::top(2) });
    assert_eq!(ids(&pages(&index, &query, &options, 9)), ["0", "2", "3", "5", "7", "8"]);
    index.update(Which::Ids(&["0", "8"]), &fields(json!({"in": {"thread": "2"}}))).unwrap();
    assert_eq!(ids(&pages(&index, &query, &options, 9)), ["0", "1", "3", "5", "7"]);
    let subset = SearchOptions { subset: Some(&["2", "4", "6", "8"]), ..options };
    assert_eq!(ids(&pages(&index, &query, &subset, 9)), ["2", "4", "6"]);

    assert_eq!(index.group_advice("in.thread").unwrap(), None);
    assert!(index.group_advice("thread").unwrap().unwrap().contains("did you mean \"in.thread\""));
    assert_refused(After::from_json(&json!({"id": "0"})), &["score"]);
    assert_refused(
        index.search(&query, &SearchOptions { after: Some(&After::new("0", f32::NAN)), ..options }),
        &["NaN"],
    );
}

#[test]
fn a_search_without_time_still_fills_its_groups() {
    let (index, _) = standard();
    index.update(Which::Filter(&filter("n >= 20")), &fields(json!({"thread": 1}))).unwrap();
    for exact in [false, true] {
        let (group_by, time_budget) = (Some("thread"), Some(Duration::ZERO));
        let options = SearchOptions { group_by, time_budget, exact, ..SearchOptions::top(10) };
        assert_eq!(pages(&index, &text_queries(1, 6)[0], &options, 1).len(), 10);
    }
}
