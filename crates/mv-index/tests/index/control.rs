//! What a search reports, and how it is cut short.

use std::time::Duration;

use mv_index::{Error, Hit, Outcome, Progress, SearchLog, SearchOptions, SearchReport, Stage};

use crate::support::*;

fn logged(index: &Scratch, query: &[f32], options: SearchOptions) -> (Vec<Hit>, SearchReport) {
    let log = SearchLog::default();
    let hits = index.search(query, &SearchOptions { log: Some(&log), ..options }).unwrap();
    (hits, log.report())
}

#[test]
fn a_report_counts_each_stage_and_tells_a_scan() {
    let ((index, documents), query) = (standard(), &text_queries(1, 6)[0]);
    let (hits, quick) = logged(&index, query, SearchOptions { ef: Some(10), ..SearchOptions::top(10) });
    assert_eq!((quick.outcome, quick.rounds, hits.len()), (Outcome::Settled, 1, 10));
    assert!(
        [quick.entered, quick.estimated, quick.refined, quick.rescored, 10].is_sorted_by(|a, b| a >= b),
        "{quick:?}"
    );
    assert!(quick.ef >= 10 && quick.expected_misses > 0.0);

    let (_, scan) = logged(&index, query, SearchOptions { exact: true, ..SearchOptions::top(10) });
    assert_eq!(
        (scan.outcome, scan.rounds, scan.rescored, scan.expected_misses),
        (Outcome::Scanned, 0, documents.len(), 0.0)
    );
}

#[test]
fn a_hard_query_goes_on_and_scores_no_document_twice() {
    let documents = texts(0..3000, 24);
    let index = Scratch::of(DIM, &documents);
    let reports: Vec<SearchReport> = (0..40)
        .map(|number| logged(&index, &text_queries(40, 1 + number % 4)[number], SearchOptions::top(10)).1)
        .collect();
    let went_on = |report: &&SearchReport| report.rounds + usize::from(report.outcome == Outcome::Scanned) > 1;
    assert!(reports.iter().filter(went_on).count() > 0, "{reports:?}");
    for report in reports {
        assert!(report.refined <= documents.len());
        assert_eq!(report.outcome == Outcome::Scanned, report.rescored == documents.len(), "{report:?}");
    }
}

#[test]
fn a_spent_budget_gives_true_scores_of_k_documents_and_says_so() {
    let points = Scratch::of(DIM, &texts(0..20_000, 1));
    for (index, rows) in [(standard().0, 200), (points, 1)] {
        let query = &text_queries(1, rows)[0];
        for ef in [400, usize::MAX] {
            let unlimited = SearchOptions { ef: Some(ef), ..SearchOptions::top(10) };
            let (hits, report) =
                logged(&index, query, SearchOptions { time_budget: Some(Duration::ZERO), ..unlimited });
            let (all_hits, full_report) = logged(&index, query, unlimited);
            assert_eq!((report.outcome, hits.len()), (Outcome::OutOfTime, 10), "{rows} {ef}");
            assert!(report.estimated + report.rescored < full_report.estimated + full_report.rescored);
            assert_eq!(index.rerank(query, &ids(&hits), &unlimited).unwrap(), hits);
            let ample = SearchOptions { time_budget: Some(Duration::MAX), ..unlimited };
            assert_eq!(logged(&index, query, ample), (all_hits, full_report));
        }
    }
}

#[test]
fn a_long_search_can_be_cancelled() {
    let (index, _) = standard();
    let progress = Progress::new(|stage, _, _| stage != Stage::Searching);
    let options = SearchOptions { exact: true, progress: Some(&progress), ..SearchOptions::top(10) };
    assert!(matches!(index.search(&gaussian(60_000 * DIM, 1), &options), Err(Error::Cancelled)));
}
