//! Searches across the size limits, which unit tests shrink: several blocks, wide ids, a full table, capped segments.

use crate::constants::sizes::{BLOCK_DOCUMENTS, NARROW_IDS, SEGMENT_DOCUMENTS, TABLE_ROWS};
use crate::{Fitted, Generator, Index, IndexOptions, Progress, SearchLog, SearchOptions, Strategy};

const DIM: usize = 32;
const DOCUMENTS: usize = 5000;
/// A hard query can end in a scan at one effort, and settle just short of it at the next.
const SCAN_SLACK: f32 = 0.01;

/// The share of a scan's hits that searches with these options find.
fn share_found(index: &Index, queries: &[Vec<f32>], options: &SearchOptions) -> f32 {
    let found = |query: &Vec<f32>| {
        let scanned = index.search(query, &SearchOptions { exact: true, log: None, ..*options }).unwrap();
        index.search(query, options).unwrap().iter().filter(|hit| scanned.contains(hit)).count()
    };
    queries.iter().map(found).sum::<usize>() as f32 / (queries.len() * options.k) as f32
}

#[test]
fn more_effort_never_finds_less_past_every_size_limit() {
    let folder = tempfile::tempdir().unwrap();
    let generator = Generator::new(DIM, DIM, 3);
    let index = Index::create(folder.path(), IndexOptions::new(DIM)).unwrap();
    index.add((0..DOCUMENTS).map(|number| generator.document(number, 16))).unwrap();
    index.maintain(&Progress::default()).unwrap();
    let info = index.info().unwrap();
    assert!(info.centroids > NARROW_IDS.max(TABLE_ROWS), "{info:?}");
    assert!(info.segments >= DOCUMENTS.div_ceil(SEGMENT_DOCUMENTS) && DOCUMENTS / info.segments > 2 * BLOCK_DOCUMENTS);

    // Three blocks of lanes also use up the tags of the running scores.
    let queries: Vec<Vec<f32>> = (0..30).map(|number| generator.query(number, 8 + 32 * (number % 2))).collect();
    let even: Vec<String> = (0..DOCUMENTS).step_by(2).map(|number| number.to_string()).collect();
    let even: Vec<&str> = even.iter().map(String::as_str).collect();
    for subset in [None, Some(&even[..])] {
        let log = SearchLog::default();
        let options = SearchOptions { subset, log: Some(&log), ..SearchOptions::top(10) };
        let shares =
            [10, 40, 160, 380].map(|ef| share_found(&index, &queries, &SearchOptions { ef: Some(ef), ..options }));
        assert!(shares.is_sorted_by(|less, more| *less <= more + SCAN_SLACK) && shares[3] >= 0.98, "{shares:?}");
        assert!(log.report().entered > 0, "the navigation table was not used");
        assert!(share_found(&index, &queries, &options) >= 0.96);
    }

    let quick = SearchOptions { ef: Some(20), fitted: &Fitted::ONE_ROUND, ..SearchOptions::top(10) };
    let [lists_alone, with_walk] = [Strategy::Navigation, Strategy::Both]
        .map(|strategy| share_found(&index, &queries, &SearchOptions { strategy, ..quick }));
    assert!(with_walk > lists_alone, "the walk finds {with_walk}, and the lists {lists_alone}");
}
