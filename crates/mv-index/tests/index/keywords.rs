//! BM25 against its definition, and joined with vectors.

use std::collections::HashSet;
use std::ops::Range;

use mv_index::{
    After, Document, Error, Filter, Hit, Index, IndexOptions, KeywordStatistics, Keywords, Progress, SearchOptions,
    take_text,
};
use serde_json::json;

use crate::bm25::{assert_scores, bm25, words};
use crate::format::fixture_of;
use crate::frames::{Files, craft, table};
use crate::support::*;

/// Every seventh has no text.
fn worded(numbers: Range<usize>, rows: usize) -> Vec<Document> {
    let with_words = |(document, number): (Document, usize)| {
        let document = document.with_metadata(json!({"n": number, "thread": number % 50}));
        if number % 7 == 6 { document } else { document.with_text(words(number)).unwrap() }
    };
    texts(numbers.clone(), rows).into_iter().zip(numbers).map(with_words).collect()
}

fn asking(keywords: &str, k: usize) -> SearchOptions<'_> {
    SearchOptions { keywords: Some(Keywords::new(keywords)), ..SearchOptions::top(k) }
}

fn scores(hits: &[Hit]) -> impl Iterator<Item = (&str, f32)> {
    hits.iter().map(|hit| (&*hit.id, hit.score))
}

#[track_caller]
fn assert_is_bm25(index: &Index, documents: &[Document]) {
    for keywords in ["w0", "w1 w3 w3 missing", "E12 w8"] {
        let texts = documents.iter().filter_map(|document| Some((&*document.id, document.text()?)));
        assert_scores(scores(&index.search(&[], &asking(keywords, usize::MAX)).unwrap()), &bm25(texts, keywords));
    }
}

fn files_of(index: &Index) -> Files {
    read_files(index.path()).into_iter().map(|(name, bytes)| (name.display().to_string(), bytes)).collect()
}

fn opened(files: Files) -> Scratch {
    Scratch::from_files(&files.into_iter().map(|(name, bytes)| (name.into(), bytes)).collect::<Vec<_>>())
}

/// A copy in which a section of the first file, a segment, is changed.
fn crafted(index: &Index, section: &str, change: impl FnOnce(&mut Vec<u8>)) -> Scratch {
    let mut files = files_of(index);
    let is_named = |(name, _): &(&[u8], _)| name.split(|byte| *byte == 0).next() == Some(section.as_bytes());
    let at = table(&files[0].1).iter().position(is_named).unwrap();
    craft(&mut files, 0, at, change);
    opened(files)
}

#[test]
fn scores_follow_deletions_and_new_texts_but_not_filters() {
    let mut documents = worded(0..300, 2);
    let index = Scratch::of(DIM, &documents[..280]);
    index.add(documents[280..].to_vec()).unwrap();
    assert_is_bm25(&index, &documents);
    index.delete(documents.drain(..10).map(|gone| gone.id)).unwrap();
    documents[2].metadata = Some(json!({"_text": "w0 w0 w8"}));
    documents[4].metadata = None;
    let mut writer = index.writer(Progress::default()).unwrap();
    documents[2..5].iter().for_each(|new| assert!(writer.set_metadata(&new.id, new.metadata.as_ref()).unwrap()));
    writer.commit().unwrap();
    assert_is_bm25(&index, &documents);

    let filter = Filter::parse("n >= 200", &[]).unwrap();
    let mut expected = index.search(&[], &asking("w1 w3", 999)).unwrap();
    expected.retain(|hit| hit.id.parse::<usize>().unwrap() >= 200);
    assert_eq!(
        index.search(&[], &SearchOptions { filter: Some(&filter), ..asking("w1 w3", 9) }).unwrap(),
        expected[..9]
    );
    assert!(expected.iter().all(|hit| (0.0..1.0).contains(&hit.normalized_score)));
    for nothing in ["", "missing", " ?"] {
        assert_eq!(index.search(&[], &asking(nothing, 5)).unwrap(), []);
        let query = &text_queries(1, 3)[0];
        assert_eq!(index.search(query, &asking(nothing, 5)).unwrap(), index.top(query, 5));
    }
}

#[test]
fn a_hybrid_search_finds_what_a_scan_does() {
    for rows in [1, 6] {
        let index = Scratch::of(DIM, &worded(0..3000, rows));
        let filter = Filter::parse("n < 2000", &[]).unwrap();
        let (mut shared, mut scanned, queries) = (0, 0, text_queries(40, rows));
        for (query, number) in queries.iter().zip((0..).step_by(7)) {
            let unique = format!("e{number}");
            assert_eq!(index.search(query, &asking(&unique, 3)).unwrap()[0].id, number.to_string());

            let (keywords, log) = (words(number + 5000), Default::default());
            let filter = (number % 2 == 0).then_some(&filter);
            let options = SearchOptions { filter, ..asking(&keywords, 10) };
            let hits = index.search(query, &SearchOptions { log: Some(&log), ..options }).unwrap();
            let truth = index.search(query, &SearchOptions { exact: true, ..options }).unwrap();
            shared += hits.iter().filter(|hit| truth.contains(hit)).count();
            scanned += usize::from(log.report().rounds == 0);
        }
        assert_eq!(scanned, 0);
        assert_at_least(shared as f64 / 400.0, DEFAULT_RECALL, rows);
    }
}

#[test]
fn the_bonus_is_in_proportion_to_bm25_the_weight_and_the_querys_scale() {
    let (index, query) = (Scratch::of(DIM, &worded(0..200, 3)), &text_queries(1, 4)[0]);
    let factors = |query: &[f32], weight: f32| -> Vec<f32> {
        let options =
            SearchOptions { keywords: Some(Keywords { weight, ..Keywords::new("w0 w2") }), ..asking("", 200) };
        let (fused, plain) = (index.search(query, &options).unwrap(), index.top(query, 200));
        let score = |hits: &[Hit], id: &str| hits.iter().find(|hit| hit.id == id).unwrap().score;
        let matches = index.search(&[], &options).unwrap();
        matches.iter().map(|hit| (score(&fused, &hit.id) - score(&plain, &hit.id)) / hit.score).collect()
    };
    let usual = f64::from(factors(query, 0.1)[0]);
    assert!(usual > 0.0);
    for (scale, weight) in [(1.0, 0.1), (1.0, 0.3), (1000.0, 0.1), (1.0, 0.0)] {
        let expected = usual * f64::from(scale * weight / 0.1);
        factors(&scaled(query, scale), weight).iter().for_each(|found| assert_near(*found, expected, 1e-3 * expected));
    }
}

#[test]
fn pages_and_groups_are_those_of_one_long_search() {
    let index = Scratch::of(DIM, &worded(0..400, 3));
    for query in [&[][..], &text_queries(1, 4)[0]] {
        let all = index.search(query, &asking("w1 w4", 400)).unwrap();
        let mut paged = index.search(query, &asking("w1 w4", 7)).unwrap();
        while paged.len() < 35 {
            let after = After::from(paged.last().unwrap());
            paged.extend(index.search(query, &SearchOptions { after: Some(&after), ..asking("w1 w4", 7) }).unwrap());
        }
        assert_eq!(paged, all[..35]);

        let mut threads = HashSet::new();
        let is_first = |hit: &&Hit| threads.insert(hit.metadata.as_ref().unwrap()["thread"].as_u64());
        let grouped = index.search(query, &SearchOptions { group_by: Some("thread"), ..asking("w1 w4", 20) }).unwrap();
        assert!(grouped.iter().eq(all.iter().filter(is_first).take(20)));
    }
}

#[test]
fn shards_with_shared_statistics_score_as_one_index() {
    let documents = worded(0..200, 2);
    let shards = [&documents[..30], &documents[30..], &[]].map(|own| Scratch::of(DIM, own));
    let own = shards.each_ref().map(|shard| shard.keyword_statistics(&[], "w2 E3", &SearchOptions::top(0)).unwrap());
    let statistics = KeywordStatistics::of_all(&own).unwrap();
    let keywords = Keywords { statistics: Some(&statistics), ..Keywords::new("w2 E3") };
    let search =
        |shard: &Index, keywords| shard.search_batch_with_keywords(&[&[]], &[keywords], &SearchOptions::top(200));
    let mut hits = shards.each_ref().map(|shard| search(shard, keywords).unwrap().remove(0)).concat();
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    let texts = documents.iter().filter_map(|document| Some((&*document.id, document.text()?)));
    assert_scores(scores(&hits), &bm25(texts, "w2 E3"));
    assert_refused(search(&shards[0], Keywords { text: "w2", ..keywords }), &["other keywords"]);
}

#[test]
fn a_segment_without_terms_gets_them_from_its_texts() {
    let documents = worded(0..100, 2);
    let old = crafted(&Scratch::of(DIM, &documents), "term-head", Vec::clear);
    let before = files_of(&old);
    assert_is_bm25(&old, &documents);
    assert!(files_of(&old) == before && old.info().unwrap().upkeep_due);
    old.maintain(&Progress::default()).unwrap();
    assert!(files_of(&old) != before && !old.info().unwrap().upkeep_due);
    assert_is_bm25(&old, &documents);

    let textless = crafted(&Scratch::of(DIM, &texts(0..9, 2)), "term-head", Vec::clear);
    assert!(!textless.info().unwrap().upkeep_due);
    assert!(textless.keyword_advice().unwrap().is_some() && old.keyword_advice().unwrap().is_none());
}

#[test]
fn format_1_gains_keywords_without_a_write() {
    const RECORDS: usize = 2;
    // The record of document 0, and one as long with a text.
    let [old, new] = [br#"{"year":2000}"#, br#"{"_text":"x"}"#].map(|json| {
        let record = [&b"\x010\x0d"[..], json, b"\0"].concat();
        [&record[..], &crc32fast::hash(&record).to_le_bytes()].concat()
    });
    let mut files = files_of(&Scratch::copy_of(&fixture_of(1)));
    let segment = files.iter().position(|(name, _)| name.ends_with(".segment")).unwrap();
    craft(&mut files, segment, RECORDS, |records| {
        let start = records.windows(old.len()).position(|bytes| bytes == old).unwrap();
        records[start..][..new.len()].copy_from_slice(&new);
    });
    let index = opened(files.clone());
    let hits = index.search(&[], &asking("X", 5)).unwrap();
    assert!(ids(&hits) == ["0"] && files_of(&index) == files);
    index.maintain(&Progress::default()).unwrap();
    assert_eq!(index.search(&[], &asking("X", 5)).unwrap(), hits);
}

#[test]
fn crafted_terms_give_errors_and_no_panic() {
    let (index, query) = (Scratch::of(DIM, &worded(0..40, 1)), &text_queries(1, 2)[0]);
    let mut errors = 0;
    for section in ["term-head", "terms", "terms.bounds", "postings", "postings.bounds", "text-lengths"] {
        for (at, byte) in [(0, 0xff), (4, 0), (4, 0xff), (5, 0x7f), (8, 0)] {
            let filled = crafted(&index, section, |bytes| bytes[at..].fill(byte));
            for index in [filled, crafted(&index, section, |bytes| bytes.truncate(at))] {
                for query in [&[][..], query] {
                    let outcome = index.search(query, &asking("w0 w1 E3", 50));
                    errors += usize::from(matches!(outcome, Err(Error::Corrupt { .. })));
                }
            }
        }
    }
    assert!(errors > 30, "{errors}");

    // Postings with a sound seal, which name a document past the last.
    let lone = Scratch::of(DIM, &[texts(0..1, 1).remove(0).with_text("word").unwrap()]);
    for item in [&[1, 2][..], &[9, 0], &[2, 0xfe, 0xff, 0xff, 0xff, 0x0f]] {
        let index = crafted(&lone, "postings", |bytes| *bytes = [item, &crc32fast::hash(item).to_le_bytes()].concat());
        assert_refused(index.search(&[], &asking("word", 1)), &[".segment", "terms"]);
    }
}

#[test]
fn a_text_goes_in_and_comes_out() {
    let document = Document::new("a", vec![1.0]);
    let index = Scratch::new(IndexOptions::new(1), &[document.clone().with_text("say \"東京\"\n").unwrap()]);
    let mut hit = index.search(&[], &asking("東京", 1)).unwrap().remove(0);
    assert_eq!((take_text(&mut hit.metadata).as_deref(), hit.metadata), (Some("say \"東京\"\n"), None));

    assert_refused(document.clone().with_metadata(json!({"_text": 1})).with_text(""), &["\"a\"", "reserved"]);
    assert_refused(document.with_metadata(json!([])).with_text(""), &["\"a\"", "object"]);
    assert_refused(index.search(&[], &asking(&"x".repeat(2 << 20), 1)), &["limit"]);
    for weight in [-1.0, f32::NAN, f32::INFINITY] {
        let keywords = Some(Keywords { weight, ..Keywords::new("say") });
        assert_refused(index.search(&[1.0], &SearchOptions { keywords, ..SearchOptions::top(1) }), &["weight"]);
    }
}
