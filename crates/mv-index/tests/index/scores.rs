//! USim under every metric, mode and encoder.

use mv_index::{Document, Encoding, Metric, Mode, Outcome, Progress, SearchLog, SearchOptions, Strategy};

use crate::oracle::Oracle;
use crate::support::*;

#[test]
fn metrics_weights_and_gamma_follow_the_definition() {
    let (queries, top) = (text_queries(20, 4), SearchOptions::top(10));
    let weighted = SearchOptions { weights: Some(&[2.0, 0.0, 0.5, 1.0]), ..top };
    for metric in METRICS {
        for (count, rows) in [(60, 3), (INDEXED, 3), (INDEXED, 1)] {
            let mut documents = texts(0..count, rows);
            for (document, number) in documents.iter_mut().zip(0..) {
                document.vectors = scaled(&document.vectors, 0.8 + (number % 5) as f32 / 10.0);
            }
            let index = Scratch::new(options(DIM, |options| options.metric = metric), &documents);
            assert_eq!(index.is_indexed(), count == INDEXED);
            let (oracle, (least, slack)) =
                (Oracle { dim: DIM, metric }, if count == 60 { (1.0, 1e-4) } else { (0.88, 0.2) });
            for options in
                [top, weighted, SearchOptions { gamma: 2, ..top }, SearchOptions { gamma: 9, exact: true, ..weighted }]
            {
                assert_at_least(
                    oracle.recall(&index, &documents, &queries, &options),
                    least,
                    (metric, count, rows, options),
                );
                for hit in index.search(&queries[0], &options).unwrap() {
                    let document = &documents[hit.id.parse::<usize>().unwrap()];
                    assert_near(hit.score, oracle.usim(&queries[0], &document.vectors, &options), slack);
                }
            }
        }
    }
}

#[test]
fn every_encoder_works_in_both_modes() {
    let (documents, queries) = (texts(0..64, 256), text_queries(1, 8));
    for encoder in Encoding::all() {
        for mode in [Mode::Asymmetric, Mode::Symmetric] {
            let index =
                Scratch::new(options(DIM, |options| (options.encoder, options.mode) = (Some(encoder), mode)), &[]);
            // Calibrating on one query keeps 56 builds quick.
            let mut writer = index.writer(Progress::default()).unwrap();
            documents.iter().for_each(|new| writer.add(&new.id, &new.vectors, None).unwrap());
            writer.tune(&slices(&queries), None).unwrap();
            writer.commit().unwrap();
            assert_eq!(index.info().unwrap().encoders, [(encoder, 64 * 256)]);
            let slack = match encoder {
                Encoding::F32 | Encoding::F16 => 0.002,
                Encoding::Scalar(bits) | Encoding::GlobalScalar(bits) | Encoding::Sketch(bits) => {
                    1.5 / f64::from(1 << bits) + 0.02
                }
                Encoding::RaBitQ(bits) | Encoding::Residual(bits) => 1.0 / f64::from(1 << bits) + 0.02,
                Encoding::Refined => 0.05,
            };
            let mut found = 0;
            for document in documents.iter().step_by(8) {
                let query = &document.vectors[..32 * DIM];
                let best = index.top(query, 1).remove(0);
                found += usize::from(best.id == document.id);
                assert!((f64::from(best.normalized_score) - 1.0).abs() < slack, "{encoder}, {mode:?}: {best:?}");
            }
            assert!(found >= 7, "{encoder}, {mode:?}: {found}");
        }
    }
}

#[test]
fn a_document_scores_the_same_wherever_it_lies_and_however_it_is_asked_for() {
    let ((index, documents), query) = (standard(), &text_queries(1, 20)[0]);
    let best = index.top(query, 1).remove(0);
    index.add([Document::new("copy", documents[best.id.parse::<usize>().unwrap()].vectors.clone())]).unwrap();
    assert_eq!(index.info().unwrap().segments, 2);
    let hits = index.top(query, 5);
    assert_near(hits.iter().find(|hit| hit.id == "copy").unwrap().score, best.score.into(), 0.1);
    assert_eq!(index.rerank(query, &ids(&hits).repeat(2), &SearchOptions::top(1)).unwrap(), hits);
    for hit in hits {
        let matches = index.explain(query, &hit.id).unwrap();
        assert_near(matches.iter().map(|found| found.score).sum(), hit.score.into(), 1e-3);
    }
}

#[test]
fn a_score_that_overflows_is_an_error() {
    // Its two matches overflow in opposite directions, and their true sum is the best score.
    let documents = [Document::new("best", vec![1e15, -0.9e15]), Document::new("other", vec![1.0, 1.0])];
    let (query, weights) = ([1e15, 0.0, 0.0, 1e15], [1e9, 1e9]);
    let options = SearchOptions { weights: Some(&weights), ..SearchOptions::top(1) };
    for metric in [Metric::Dot, Metric::L2] {
        let index = Scratch::new(crate::support::options(2, |options| options.metric = metric), &documents);
        assert_refused(index.search(&query, &options), &["overflow", "weights"]);
        assert!(index.top(&query, 2).iter().all(|hit| hit.score.is_finite()));
    }
}

#[test]
fn every_strategy_finds_the_best_among_a_share_of_the_documents() {
    let ((index, documents), queries) = (standard(), text_queries(20, 6));
    // At a higher effort, so small an index is estimated whole, and the navigation table is not read.
    for (strategy, ef, least_recall, most_share) in [
        (Strategy::Both, 100, 0.94, 1.0),
        (Strategy::Graph, 100, 0.88, 0.55),
        (Strategy::Both, 20, 0.58, 0.05),
        (Strategy::Navigation, 20, 0.58, 0.05),
    ] {
        let log = SearchLog::default();
        let options = SearchOptions { strategy, ef: Some(ef), log: Some(&log), ..SearchOptions::top(10) };
        assert_at_least(Oracle::dot(DIM).recall(&index, &documents, &queries, &options), least_recall, (strategy, ef));
        let report = log.report();
        let share = report.estimated as f64 / (queries.len() * documents.len()) as f64;
        assert!(report.outcome == Outcome::Settled && share <= most_share, "{strategy:?}: {report:?}");
    }
}
