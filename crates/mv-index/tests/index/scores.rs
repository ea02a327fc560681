//! USim under every metric, mode and encoder.

use mv_index::{Document, Encoding, Mode, Progress, SearchOptions, Strategy};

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
fn every_strategy_finds_most_of_the_best() {
    let (index, documents) = standard();
    for strategy in [Strategy::Both, Strategy::Navigation, Strategy::Graph] {
        let options = SearchOptions { strategy, ef: Some(60), ..SearchOptions::top(10) };
        assert_at_least(Oracle::dot(DIM).recall(&index, &documents, &text_queries(20, 6), &options), 0.6, strategy);
    }
}
