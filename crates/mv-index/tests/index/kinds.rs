//! Default recall on ordinary data that is unlike the trial queries, or unlike text. Each test is one kind of data.

use std::sync::LazyLock;

use mv_index::{Document, Filter, Generator, Metric, Progress, SearchLog, SearchOptions, SearchReport};
use serde_json::json;

use crate::oracle::Oracle;
use crate::support::*;

const WIDE: usize = 64;
const TARGET: f64 = 0.95;

static WORDS: LazyLock<Generator> = LazyLock::new(|| Generator::new(WIDE, WIDE, 7));

fn passages(numbers: std::ops::Range<usize>, vectors: usize) -> Vec<Document> {
    numbers.map(|number| WORDS.document(number, vectors)).collect()
}

fn questions(count: usize, vectors: usize) -> Vec<Vec<f32>> {
    (0..count).map(|number| WORDS.query(number, vectors)).collect()
}

/// Gaussian vectors of length about one.
fn noise(vectors: usize, seed: usize) -> Vec<f32> {
    scaled(&gaussian(vectors * WIDE, seed), (WIDE as f32).sqrt().recip())
}

fn unit(mut vectors: Vec<f32>) -> Vec<f32> {
    vectors.chunks_exact_mut(WIDE).for_each(mv_quant::normalize);
    vectors
}

/// `a`, with `share` of `b` added to it; `b` is repeated as often as needed.
fn plus(a: &[f32], share: f32, b: &[f32]) -> Vec<f32> {
    a.iter().zip(b.iter().cycle()).map(|(a, b)| a + share * b).collect()
}

fn noisy(vectors: &[f32], share: f32, seed: usize) -> Vec<f32> {
    unit(plus(vectors, share, &noise(vectors.len() / WIDE, seed)))
}

/// Recall at the default effort, and that of a scan.
fn recalls(index: &Scratch, documents: &[Document], queries: &[Vec<f32>], filter: Option<&Filter>) -> [f64; 2] {
    let oracle = Oracle { dim: WIDE, metric: index.options().unwrap().metric };
    assert!(index.is_indexed());
    [false, true].map(|exact| {
        oracle.recall(index, documents, queries, &SearchOptions { exact, filter, ..SearchOptions::top(10) })
    })
}

#[track_caller]
fn assert_on_target(index: &Scratch, documents: &[Document], queries: &[Vec<f32>], case: &str) {
    let [default, scan] = recalls(index, documents, queries, None);
    assert_at_least(default, TARGET, (case, scan));
}

/// Where the codes themselves fall short, the search must come within two points of them.
#[track_caller]
fn assert_on_target_or_near_a_scan(index: &Scratch, documents: &[Document], queries: &[Vec<f32>], case: &str) {
    let [default, scan] = recalls(index, documents, queries, None);
    assert_at_least(default, TARGET.min(scan - 0.02), (case, scan));
}

fn work(index: &Scratch, queries: &[Vec<f32>]) -> SearchReport {
    let log = SearchLog::default();
    index.search_batch(&slices(queries), &SearchOptions { log: Some(&log), ..SearchOptions::top(10) }).unwrap();
    log.report()
}

/// Version by version, each of 60 documents with one vector swapped, and a little noise on all.
fn versions() -> Vec<Document> {
    numbered(0..60 * 20, |number| {
        let mut vectors = WORDS.document(number % 60, 24).vectors;
        vectors[number % 23 * WIDE..][..WIDE].copy_from_slice(&noise(1, 9000 + number));
        noisy(&vectors, 0.1, number)
    })
}

#[test]
fn versions_of_one_document_get_wider_codes_and_others_do_not() {
    let documents = [versions(), passages(5000..7000, 24)].concat();
    let index = Scratch::of(WIDE, &documents);
    assert_on_target(&index, &documents, &questions(60, 8), "versions");
    let error = |document: &Document| {
        let restored = index.get(&document.id).unwrap().unwrap().vectors;
        plus(&restored, -1.0, &document.vectors).iter().map(|x| x * x).sum::<f32>() / 24.0
    };
    let sharp = |documents: &[Document]| documents.iter().filter(|document| error(document).sqrt() < 0.01).count();
    assert!(sharp(&documents[..1200]) > 1200 / 2 && sharp(&documents[1200..]) < 2000 / 100);
}

#[test]
fn versions_that_arrive_one_at_a_time_keep_the_recall() {
    let (versions, others) = (versions(), passages(5000..5700, 24));
    let index = Scratch::of(WIDE, &[&others, &versions[..60]].concat());
    versions[60..].chunks(60).for_each(|round| index.add(round.to_vec()).unwrap());
    index.maintain(&Progress::default()).unwrap();
    assert_on_target(&index, &[versions, others].concat(), &questions(60, 8), "later versions");
}

#[test]
fn margins_change_neither_the_codes_nor_the_work() {
    let (plain, queries, blank) = (passages(0..700, 32), questions(30, 8), unit(noise(1, 77)));
    let reference = Scratch::of(WIDE, &plain);
    for share_of_noise in [0.0, 0.3] {
        let page = |number: usize| {
            let margin = noisy(&blank.repeat(64), share_of_noise, number);
            [&margin[..], &plain[number].vectors, &margin].concat()
        };
        let pages = numbered(0..700, page);
        let index = Scratch::of(WIDE, &pages);
        assert_at_least(index.recall(&pages, &queries), reference.recall(&plain, &queries) - 0.02, share_of_noise);
        let (info, plain_info) = (index.info().unwrap(), reference.info().unwrap());
        assert_eq!((info.encoders.len(), info.encoders[0].0), (1, plain_info.encoders[0].0));
        assert!(info.centroids < plain_info.centroids * 5 / 4);
        assert!(work(&index, &queries).rescored < 2 * work(&reference, &queries).rescored);

        // The margin still counts in every score, and can be the best match.
        for query in [&queries[0], &blank] {
            let hits = index.top(query, 5);
            assert_eq!(index.rerank(query, &ids(&hits), &SearchOptions::top(5)).unwrap(), hits);
        }
        assert!(index.top(&blank, 1)[0].score > 0.95);
    }
}

#[test]
fn queries_unlike_single_vectors_keep_the_recall() {
    let centre = |number: usize| unit(noise(1, 1_000_000 + number % 80));
    let length = |number: usize| (0.4 * gaussian(1, 2_000_000 + number)[0]).exp();
    let documents = numbered(0..8000, |number| scaled(&noisy(&centre(number), 0.8, number), length(number)));
    let index = Scratch::of(WIDE, &documents);
    let random = |number: usize| unit(noise(1, 50_000 + number));
    let between = |number: usize| noisy(&plus(&centre(number), 1.0, &centre(7 * number + 3)), 0.3, 60_000 + number);
    let shifted = |number: usize| plus(&noisy(&centre(number), 0.8, 70_000 + number), 1.5, &random(0));
    let queries = |query: &dyn Fn(usize) -> Vec<f32>| (0..150).map(query).collect::<Vec<_>>();
    for (kind, queries) in
        [("random", queries(&random)), ("between", queries(&between)), ("shifted", queries(&shifted))]
    {
        assert_on_target_or_near_a_scan(&index, &documents, &queries, kind);
    }
}

#[test]
fn a_filter_on_another_domain_finds_nearly_what_a_scan_does() {
    let foreign = Generator::new(WIDE, WIDE, 8);
    let others: Vec<Document> =
        (4000..5000).map(|number| foreign.document(number, 24).with_metadata(json!({"foreign": true}))).collect();
    let index = Scratch::of(WIDE, &[passages(0..4000, 24), others.clone()].concat());
    let filter = Filter::parse("foreign = true", &[]).unwrap();
    let [default, scan] = recalls(&index, &others, &questions(50, 12), Some(&filter));
    assert_at_least(default, scan - 0.02, "another domain");
}

#[test]
fn queries_of_one_vector_keep_the_recall() {
    let documents = passages(0..3000, 24);
    let index = Scratch::of(WIDE, &documents);
    let [default, scan] = recalls(&index, &documents, &questions(150, 1), None);
    assert_at_least(default, TARGET.min(scan - 0.005), ("one vector", scan));
}

#[test]
fn near_ties_are_ordered_as_well_as_the_codes_allow() {
    let header = unit(noise(8, 5));
    let mut documents = passages(0..3000, 24);
    for (number, document) in documents.iter_mut().enumerate().step_by(8) {
        document.vectors.extend(noisy(&header, 0.05, number));
    }
    let queries: Vec<_> = (0..40).map(|number| noisy(&header, 0.5, 10_000 + number)).collect();
    assert_on_target_or_near_a_scan(&Scratch::of(WIDE, &documents), &documents, &queries, "a shared header");
}

#[test]
fn longer_vectors_are_found_at_once_and_cause_at_most_one_training() {
    let mut documents = passages(0..2000, 40);
    let index = Scratch::of(WIDE, &documents);
    let router = || files(index.path()).into_iter().rfind(|file| file.extension().is_some_and(|kind| kind == "router"));
    let mut routers = vec![router()];
    for batch in 0..60 {
        let longer =
            numbered(2000 + 10 * batch..2010 + 10 * batch, |number| scaled(&WORDS.document(number, 40).vectors, 3.0));
        index.add(longer.clone()).unwrap();
        index.maintain(&Progress::default()).unwrap();
        documents.extend(longer);
        routers.push(router());
        if [0, 19, 59].contains(&batch) {
            assert_on_target(&index, &documents, &questions(20, 8), "longer vectors");
        }
    }
    routers.dedup();
    assert!(routers.len() <= 2, "{routers:?}");
}

#[test]
fn shared_boilerplate_keeps_the_recall() {
    let footer = |number: usize| noisy(&WORDS.document(90_000 + number % 3, 12).vectors, 0.05, number);
    let documents = numbered(0..2500, |number| [WORDS.document(number, 16).vectors, footer(number)].concat());
    assert_on_target_or_near_a_scan(&Scratch::of(WIDE, &documents), &documents, &questions(50, 8), "boilerplate");
}

#[test]
fn lengths_from_a_title_to_a_chapter_keep_the_recall() {
    let documents = numbered(0..2500, |number| WORDS.document(number, 2 + 600 / (1 + number % 250)).vectors);
    assert_on_target_or_near_a_scan(&Scratch::of(WIDE, &documents), &documents, &questions(50, 8), "skewed lengths");
}

#[test]
fn word_vectors_without_context_keep_the_recall() {
    let word = |draw: &f32| unit(noise(1, (2.5 * draw.abs()).exp() as usize + (draw.to_bits() % 32) as usize * 5000));
    let text = |words: usize, seed: usize| gaussian(words, seed).iter().flat_map(word).collect::<Vec<f32>>();
    let documents = numbered(0..2500, |number| text(20, number));
    let queries: Vec<_> = (0..60).map(|number| text(6, 10_000 + number)).collect();
    assert_on_target_or_near_a_scan(&Scratch::of(WIDE, &documents), &documents, &queries, "static words");
}

#[test]
fn a_gap_between_two_modalities_keeps_the_recall() {
    let (images, texts) = (unit(noise(1, 1)), unit(noise(1, 2)));
    let documents = numbered(0..2500, |number| unit(plus(&WORDS.document(number, 24).vectors, 1.0, &images)));
    let queries: Vec<_> =
        (0..50).map(|number| noisy(&plus(&WORDS.query(number, 10), 1.0, &texts), 0.8, 10_000 + number)).collect();
    assert_on_target_or_near_a_scan(&Scratch::of(WIDE, &documents), &documents, &queries, "two modalities");
}

#[test]
fn raw_features_and_outlying_queries_keep_the_recall() {
    let features = |spread: f32, seed: usize| {
        let draws = gaussian(WIDE, seed).into_iter().zip(1u8..);
        draws.map(|(x, rank)| 100.0 + spread * x / f32::from(rank).sqrt()).collect::<Vec<f32>>()
    };
    let documents = numbered(0..8000, |number| features(1.0, number));
    let index = Scratch::new(options(WIDE, |options| options.metric = Metric::L2), &documents);
    let queries: Vec<_> = (0..150).map(|number| features(3.0, 10_000 + number)).collect();
    assert_on_target_or_near_a_scan(&index, &documents, &queries, "outliers");
}

#[test]
fn the_claimed_recall_holds_for_queries_of_the_kind_that_it_names() {
    let points = numbered(0..8000, |number| noise(1, number));
    let new_points: Vec<_> = (0..200).map(|number| noise(1, 10_000 + number)).collect();
    let runs: Vec<_> =
        (0..80).map(|number| WORDS.document(10_000 + number, [8, 12, 16, 32][number % 4]).vectors).collect();
    for (documents, queries) in [(points, new_points), (passages(0..1500, 32), runs)] {
        let index = Scratch::of(WIDE, &documents);
        let claim = index.info().unwrap().calibration.unwrap().points[0];
        assert_eq!(claim.reference, mv_index::Reference::Reranked);
        assert_at_least(index.recall(&documents, &queries), f64::from(claim.recall) - 0.02, claim);
    }
}
