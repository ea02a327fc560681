//! Builds, and the walks that they serve.

use mv_graph::internal::*;

use crate::*;

#[test]
fn every_encoder_works_in_both_modes() {
    let data = points(400, 1);
    for (encoding, mode) in
        Encoding::all().flat_map(|encoding| [(encoding, Mode::Asymmetric), (encoding, Mode::Symmetric)])
    {
        let graph = graph_of(&data, encoding, mode, BuildOptions { ef_construction: 40, ..Default::default() });
        // A search would scan so small a graph.
        let found = recall(&data, |query| {
            let (encoder, codes) = (graph.estimator(), graph.codes().view());
            let prepared = encoder.prepare(query);
            let mut scorer = |nodes: &[u32], out: &mut [f32]| encoder.compare_many(&prepared, &codes, nodes, out);
            Walk::search(graph.links(), 100, &mut scorer).results().collect()
        });
        assert!(found > 0.85, "{encoding}, {mode:?}: {found}");
        let exact = |query: &[f32], node: u32| Metric::L2.similarity(query, &data[node as usize]);
        let found = recall(&data, |query| graph.search_rescored(query, 10, 100, |node| exact(query, node)));
        assert!(found > 0.85, "{encoding}, {mode:?}: {found}");
    }
}

#[test]
fn recall_does_not_depend_on_the_order() {
    let mut data = points(3000, 2);
    data.sort_by(|a, b| a[0].total_cmp(&b[0]));
    for order in [InsertionOrder::Shuffled, InsertionOrder::DescendingLid] {
        let graph = exact_graph(&data, BuildOptions { order, ..Default::default() });
        assert!(recall(&data, |query| graph.search(query, 10, 40)) > 0.98, "{order:?}");
    }
}

#[test]
fn a_build_repeats_on_any_number_of_threads_and_survives_storage() {
    let data = points(1000, 3);
    let build = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| graph_of(&data, Encoding::Scalar(8), Mode::Symmetric, Default::default()))
    };
    let graph = build(1);
    let words = graph.links().to_words();
    assert_eq!(words, build(3).links().to_words());
    assert_eq!(words, Links::from_words(&words).unwrap().to_words());
    let from_codes = Hnsw::from_codes(graph.estimator().clone(), graph.codes().clone(), Default::default());
    assert_eq!(words, from_codes.links().to_words());
    let restored: Hnsw<Encoder> = postcard::from_bytes(&postcard::to_stdvec(&graph).unwrap()).unwrap();
    assert_eq!(restored.search(&data[5], 10, 20), graph.search(&data[5], 10, 20));
}

#[test]
fn all_copies_are_found_and_hide_nothing() {
    let (originals, distinct) = (points(5, 4), points(1500, 5));
    let data: Vec<Vec<f32>> =
        originals.iter().flat_map(|point| vec![point.clone(); 100]).chain(distinct.clone()).collect();
    let graph = exact_graph(&data, Default::default());
    for point in &originals {
        assert_eq!(graph.search(point, 100, 100).iter().filter(|found| found.score == 0.0).count(), 100);
    }
    for point in &distinct {
        assert_eq!(graph.search(point, 1, 64)[0].score, 0.0);
    }
}

#[test]
fn a_far_point_is_found_whether_first_or_last() {
    let close = points(100, 6);
    for (first, second) in [(&vec![vec![1e3; DIM]], &close), (&close, &vec![vec![1e3; DIM]])] {
        let mut graph = exact_graph(first, BuildOptions { m: 2, ..Default::default() });
        graph.insert(&second.iter().collect::<Vec<_>>());
        graph.check().unwrap();
        assert_eq!(graph.search(&[1e3; DIM], 1, 101)[0].score, 0.0);
    }
}

#[test]
fn lid_tells_a_line_from_a_ball() {
    for dim in [1.0, 8.0] {
        let distances: Vec<f32> = (1..=100).map(|rank| (rank as f32).powf(1.0 / dim)).collect();
        assert!((local_intrinsic_dimensionality(&distances) / dim - 1.0).abs() < 0.05);
    }
}

#[test]
fn wrong_input_is_an_error_and_changes_nothing() {
    let cause = |source: &Cause| source.downcast_ref::<mv_quant::Error>().cloned();
    let mut graph = exact_graph(&points(5, 1), Default::default());
    let refusal = graph.try_insert(&[&[0.0; DIM][..], &[f32::INFINITY; DIM]]).unwrap_err();
    let infinite = Some(mv_quant::Error::NotFinite { vector: 0, value: f32::INFINITY });
    assert!(matches!(refusal, Error::Object { position: 1, source } if cause(&source) == infinite));
    assert_eq!((graph.len(), graph.codes().len()), (5, 5));

    let too_long = Some(mv_quant::Error::WrongDimension { expected: DIM, found: 2 * DIM });
    assert!(matches!(graph.try_search(&[0.0; 2 * DIM], 1, 1), Err(Error::Query(source)) if cause(&source) == too_long));
    let encoder = || graph.estimator().clone();
    let no_links = BuildOptions { m: 0, ..Default::default() };
    assert!(matches!(Hnsw::try_new(encoder(), Mode::Symmetric, no_links), Err(Error::M(0))));
    let codes = CodeBuffer::from_iter([graph.code(0).unwrap(), &[1, 2]]);
    assert!(matches!(Hnsw::try_from_codes(encoder(), codes, Default::default()), Err(Error::Code { node: 1, .. })));
    assert!(matches!(Hnsw::for_vectors(DIM, Metric::Dot, Encoding::Residual(2)), Err(Error::Estimator(_))));
}

/// Scores nodes by their nearness to a query, and counts how often it is asked.
struct Counting<'a> {
    data: &'a [Vec<f32>],
    query: &'a [f32],
    scored: usize,
}

impl Scorer for Counting<'_> {
    fn score(&mut self, nodes: &[u32], out: &mut [f32]) {
        self.scored += nodes.len();
        for (node, out) in nodes.iter().zip(out) {
            *out = Metric::L2.similarity(self.query, &self.data[*node as usize]);
        }
    }

    fn accepts(&self, node: u32) -> bool {
        !node.is_multiple_of(3)
    }
}

#[test]
fn a_widened_walk_keeps_the_best_of_all_that_it_met_and_scores_none_twice() {
    let data = points(2000, 5);
    let graph = exact_graph(&data, BuildOptions { ef_construction: 40, ..Default::default() });
    for query in points(10, 6) {
        let mut scorer = Counting { data: &data, query: &query, scored: 0 };
        let mut walk = Walk::new(data.len(), 5);
        walk.avoid(1);
        walk.offer(&[0, 1, 2], &mut scorer);
        for ef in [5, 20, 90, data.len()] {
            walk.widen(ef, &scorer);
            walk.expand(graph.links(), 0, usize::MAX, &mut scorer);
            assert!(walk.is_settled() && scorer.scored == walk.visits());
            assert!(walk.results().map(|found| -found.score).is_sorted());
            assert_eq!(walk.results().count(), ef.min(2000 - 667 - 1));
        }
        assert!(walk.results().all(|found| found.node != 1 && scorer.accepts(found.node)));
    }
}
