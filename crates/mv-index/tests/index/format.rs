//! A stored index that every later release must open.

use std::path::{Path, PathBuf};

use mv_index::{Document, FORMAT_VERSION, Filter, Index, IndexOptions, Progress, QuerySource, SearchOptions, Strategy};
use serde_json::json;

use crate::oracle::Oracle;
use crate::support::*;

pub fn fixture_of(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{version}"))
}

pub fn fixture() -> PathBuf {
    fixture_of(FORMAT_VERSION)
}

/// One to three vectors of dimension 8, from integer arithmetic that no library's release can change.
pub fn vectors(number: usize) -> Vec<f32> {
    let mut state = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut next = || {
        state = (state ^ state >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93);
        f32::from((state >> 48) as i16) / 32768.0
    };
    (0..8 * (1 + number % 3)).map(|_| next()).collect()
}

fn document(number: usize) -> Document {
    let metadata = number.is_multiple_of(4).then(|| json!({"year": 2000 + number % 25}));
    Document { id: number.to_string(), vectors: vectors(number), metadata }
}

fn is_deleted(number: usize) -> bool {
    number % 50 == 49
}

#[test]
fn the_stored_index_of_every_format_opens_searches_and_changes() {
    let mut live: Vec<Document> = (0..1120).filter(|number| !is_deleted(*number)).map(document).collect();
    let queries: Vec<_> = (5000..5030).map(vectors).collect();
    for version in 1..=FORMAT_VERSION {
        let index = Scratch::copy_of(&fixture_of(version));
        index.check().unwrap();
        let info = index.info().unwrap();
        assert_eq!((info.documents, info.deleted, info.segments), (live.len(), 22, 2));
        assert!(info.centroids > 0 && info.calibration.unwrap().source == QuerySource::User);
        for expected in &live {
            let found = index.get(&expected.id).unwrap().unwrap();
            assert_eq!((found.vectors.len(), &found.metadata), (expected.vectors.len(), &expected.metadata));
            found.vectors.iter().zip(&expected.vectors).for_each(|(found, x)| assert_near(*found, (*x).into(), 0.15));
        }
        assert_at_least(index.recall(&live, &queries), 0.9, version);
        for strategy in [Strategy::Navigation, Strategy::Graph] {
            let options = SearchOptions { strategy, ef: Some(20), ..SearchOptions::top(5) };
            assert_at_least(Oracle::dot(8).recall(&index, &live, &queries, &options), 0.85, strategy);
        }
        let filter = Filter::parse("year = 2024", &[]).unwrap();
        let recent = index.search(&queries[0], &SearchOptions { filter: Some(&filter), ..SearchOptions::top(99) });
        assert_eq!(recent.unwrap().len(), 11);

        live.push(document(4000 + version as usize));
        index.add(live.last().cloned()).unwrap();
        index.compact().unwrap();
        assert_at_least(index.recall(&live, &queries), 0.9, version);
        live.pop();
    }
}

/// Scores as release 0.1.0 gives them.
#[track_caller]
fn assert_scores_of_format_1(index: &Index) {
    let query = [0.5, -0.25, 1.0, 0.0, 0.75, -1.0, 0.125, 0.25, -1.0, 0.5, 0.25, 0.5, 0.0, 0.125, -0.75, 1.0];
    let expected = [("0", 1.291_485_5), ("1100", 1.207_828), ("1119", 1.136_993_2), ("500", 0.700_495_7)];
    let hits = index.rerank(&query, &expected.map(|(id, _)| id), &SearchOptions::top(4)).unwrap();
    assert_eq!(ids(&hits), expected.map(|(id, _)| id));
    hits.iter().zip(expected).for_each(|(hit, (_, score))| assert_near(hit.score, score, 1e-4));
}

#[test]
fn reading_format_1_writes_nothing() {
    let before = read_files(&fixture_of(1));
    let (index, copy) = (Index::open(fixture_of(1)).unwrap(), scratch_folder());
    assert_scores_of_format_1(&index);
    index.check().unwrap();
    index.backup(copy.path(), &Progress::default()).unwrap();
    assert_eq!(index.info().unwrap().format_version, 1);
    assert_eq!(std::fs::read_dir(fixture_of(1)).unwrap().count(), before.len());
    assert!(read_files(&fixture_of(1)) == before && read_files(copy.path()) == before);
}

#[test]
fn format_1_moves_on_with_the_same_documents_and_scores() {
    let everything = |index: &Index| {
        let mut hits = index.search(&vectors(1), &SearchOptions::top(2000)).unwrap();
        hits.sort_by(|a, b| a.id.cmp(&b.id));
        (hits, index.options().unwrap(), index.info().unwrap().calibration)
    };
    let mut index = Scratch::copy_of(&fixture_of(1));
    let before = everything(&index);
    index.maintain(&Progress::default()).unwrap();
    index.reopen();
    index.check().unwrap();
    assert!(everything(&index) == before);
    assert_scores_of_format_1(&index);
    assert_eq!(index.info().unwrap().format_version, FORMAT_VERSION);
    assert!(read_files(index.path()).iter().all(|(_, bytes)| bytes[8..12] == FORMAT_VERSION.to_le_bytes()));
}

#[test]
fn every_encoder_is_stored_whole() {
    let (documents, query) = (texts(0..64, 256), &text_queries(1, 4)[0]);
    let names = ["f32", "f16", "sq4", "sq8-global", "sketch2", "rabitq3", "rabitq-refined", "residual2", "residual4"];
    for (name, metric) in names.into_iter().zip(METRICS.into_iter().cycle()) {
        let mut settings = IndexOptions::new(DIM);
        settings.encoder = Some(name.parse().unwrap());
        settings.metric = metric;
        // The handle that wrote has the encoder as it was fitted.
        let mut index = Scratch::new(settings, &documents);
        let before = (index.top(query, 64), index.get("3").unwrap());
        index.reopen();
        assert!((index.top(query, 64), index.get("3").unwrap()) == before, "{name}");
        assert_eq!(index.info().unwrap().encoders[0].0.to_string(), name);
    }
}

#[test]
#[ignore = "replaces the stored index of the current format; never run it for a format that was released"]
fn regenerate_the_stored_index() {
    let _ = std::fs::remove_dir_all(fixture());
    let index = Index::create(fixture(), IndexOptions::new(8)).unwrap();
    // Shrinking after the build leaves the smallest index that has a router and a graph.
    index.add((0..1100).chain(2000..3000).map(document)).unwrap();
    index.delete((2000..3000).map(|number| number.to_string())).unwrap();
    index.add((1100..1120).map(document)).unwrap();
    index.delete((0..1120).filter(|number| is_deleted(*number)).map(|number| number.to_string())).unwrap();
    index.tune(&slices(&(6000..6040).map(vectors).collect::<Vec<_>>()), None).unwrap();
    std::fs::remove_file(fixture().join("lock")).unwrap();
    let _ = std::fs::remove_file(fixture().join("upkeep.lock"));
}
