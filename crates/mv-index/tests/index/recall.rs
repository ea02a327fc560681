//! Recall holds on awkward data, is measured truthfully, and does not depend on the input's order.

use mv_index::metrics::{LiveRecall, Replay};
use mv_index::{Document, Filter, Generator, InsertionOrder, Metric, Preset, Progress, QuerySource, SearchOptions};

use crate::oracle::Oracle;
use crate::support::*;

#[test]
fn copies_are_all_found_and_hide_nothing() {
    for rows in [4, 24] {
        let originals = texts(0..205, rows);
        let copy = |number: usize| Document::new(format!("copy {number}"), originals[number / 100].vectors.clone());
        let documents: Vec<Document> = (0..500).map(copy).chain(originals[5..].to_vec()).collect();
        let index = Scratch::of(DIM, &documents);
        assert_eq!(index.is_indexed(), rows == 24);
        for (original, copies) in originals.iter().zip(documents.chunks(100)).take(5) {
            let hits = index.top(&original.vectors, 100);
            assert!(copies.iter().all(|copy| ids(&hits).contains(&copy.id.as_str())));
        }
        originals[5..].iter().for_each(|original| assert_eq!(index.top(&original.vectors, 1)[0].id, original.id));
    }
}

#[test]
fn a_far_point_can_be_reached() {
    let mut documents = numbered(0..INDEXED, |number| scaled(&gaussian(4, number), 0.01));
    documents.push(Document::new("far", vec![100.0; 4]));
    let index = Scratch::new(options(4, |options| options.metric = Metric::L2), &documents);
    // This fails if a walk from the entry misses any node.
    index.check().unwrap();
    assert_eq!(ids(&index.top(&[100.0; 4], 1)), ["far"]);
}

#[test]
fn defaults_hold_on_random_vectors() {
    let documents = numbered(0..20_000, |number| gaussian(DIM * (5 + number % 16), number));
    let queries: Vec<_> = (0..40).map(|number| gaussian(DIM * 8, 50_000 + number)).collect();
    assert_at_least(Scratch::of(DIM, &documents).recall(&documents, &queries), DEFAULT_RECALL, "Gaussian");
}

#[test]
fn each_preset_keeps_its_recall() {
    let (documents, queries) = (texts(0..3000, 6), text_queries(60, 6));
    for preset in [Preset::Compact, Preset::Balanced, Preset::Precise] {
        let index = match preset {
            Preset::Balanced => standard().0,
            _ => Scratch::new(options(DIM, |options| options.preset = preset), &documents),
        };
        for k in [10, 100] {
            let recall = Oracle::dot(DIM).recall(&index, &documents, &queries, &SearchOptions::top(k));
            assert_at_least(recall, f64::from(preset.target_recall()) - 0.02, (preset, k));
        }
    }
}

#[test]
fn queries_unlike_the_documents_find_nearly_what_a_scan_does() {
    let (ours, theirs) = (Generator::new(64, 48, 1), Generator::new(64, 64, 2));
    let documents: Vec<Document> = (0..4000).map(|number| ours.document(number, 12)).collect();
    let index = Scratch::of(64, &documents);
    for (name, source, rows) in [("off topic", &theirs, 12), ("short", &ours, 2), ("long", &ours, 80)] {
        let queries: Vec<_> = (0..40).map(|number| source.query(number, rows)).collect();
        let scan = SearchOptions { exact: true, ..SearchOptions::top(10) };
        let most = Oracle::dot(64).recall(&index, &documents, &queries, &scan);
        assert_at_least(index.recall(&documents, &queries), most - 0.03, name);
    }
}

#[test]
fn the_same_documents_in_any_order_give_the_same_files() {
    let contents =
        |index: &Scratch| files(index.path()).iter().map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>();
    let (index, mut documents) = standard();
    documents.sort_by_key(|document| document.id.parse::<usize>().unwrap() % 64);
    let by_topic =
        rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(|| Scratch::of(DIM, &documents));
    assert!(contents(&by_topic) == contents(&index));
}

#[test]
fn other_ways_of_linking_keep_the_recall() {
    let documents = texts(0..INDEXED, 3);
    let order = InsertionOrder::DescendingLid;
    let index = Scratch::new(
        options(DIM, |options| (options.insertion_order, options.accelerated_edges) = (order, false)),
        &documents,
    );
    index.check().unwrap();
    assert_at_least(index.recall(&documents, &text_queries(40, 3)), DEFAULT_RECALL, order);
}

#[test]
fn recall_follows_a_corpus_that_drifts() {
    let in_half = |half: usize, vectors: &[f32]| -> Vec<f32> {
        vectors
            .chunks(DIM)
            .flat_map(|row| [&[0.0; DIM][..half * DIM], row, &[0.0; DIM][half * DIM..]].concat())
            .collect()
    };
    let mut documents = [texts(0..200, 90), texts(200..5200, 6)].concat();
    documents
        .iter_mut()
        .zip(0..)
        .for_each(|(new, number)| new.vectors = in_half(usize::from(number >= 200), &new.vectors));
    let index = Scratch::of(2 * DIM, &documents[..200]);
    assert!(index.is_indexed());
    documents[200..].chunks(50).for_each(|batch| index.add(batch.to_vec()).unwrap());
    for half in [0, 1] {
        let queries: Vec<_> = text_queries(200, 6).iter().map(|query| in_half(half, query)).collect();
        assert_like_a_fresh_build(&index, &documents, &queries, half);
    }
}

#[test]
fn measured_recall_is_the_true_one_and_tuning_moves_it() {
    let ((mut index, documents), queries) = (standard(), text_queries(100, 6));
    for ef in [Some(10), None] {
        let measured = index.measure_recall(&slices(&queries), 10, ef, &Progress::default()).unwrap();
        let options = SearchOptions { ef, ..SearchOptions::top(10) };
        assert_near(measured.recall, Oracle::dot(DIM).recall(&index, &documents, &queries, &options), 0.03);
        assert!(measured.interval.0 <= measured.recall && measured.recall <= measured.interval.1);
    }
    let efforts = [0.6, 0.95].map(|target| {
        index.tune(&slices(&queries), Some(target)).unwrap();
        index.reopen();
        assert_at_least(index.recall(&documents, &queries), f64::from(target) - 0.02, target);
        let calibration = index.info().unwrap().calibration.unwrap();
        assert_eq!(calibration.source, QuerySource::User);
        calibration.points[0].ef.unwrap_or(usize::MAX)
    });
    assert!(efforts[0] < efforts[1], "{efforts:?}");
}

#[test]
fn live_recall_follows_the_true_one_under_filters_and_at_a_low_effort() {
    let ((index, documents), queries) = (standard(), text_queries(200, 6));
    let filter = Filter::parse("n >= 1000", &[]).unwrap();
    let usual = SearchOptions::top(10);
    let filtered = SearchOptions { filter: Some(&filter), ..usual };
    let hasty = SearchOptions { ef: Some(10), ..usual };
    let cases = [(usual, &documents[..]), (filtered, &documents[1000..]), (hasty, &documents[..])];
    let [usual, _, hasty] = cases.map(|(options, passing)| {
        let live = LiveRecall::default();
        queries.iter().for_each(|query| live.check(&index, &Replay::of(query, &options).unwrap()).unwrap());
        let estimate = live.estimate().unwrap();
        assert_eq!(estimate.searches, queries.len());
        assert_near(estimate.recall, Oracle::dot(DIM).recall(&index, passing, &queries, &options), 0.02);
        estimate.recall
    });
    assert!(hasty < usual - 0.05, "{hasty} against {usual}");
}
