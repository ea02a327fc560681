//! Filtered searches: what they find, and how many nodes they score.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::*;

const NODES: usize = 8000;

/// An encoder that counts its comparisons.
struct Counted(Encoder, AtomicUsize);

impl AbstractEstimator for Counted {
    type Object = [f32];
    type Query = mv_quant::Query;

    fn encode(&self, point: &[f32]) -> Vec<u8> {
        self.0.encode(point)
    }

    fn prepare(&self, point: &[f32]) -> Self::Query {
        self.0.prepare(point)
    }

    fn prepare_code(&self, code: &[u8]) -> Self::Query {
        AbstractEstimator::prepare_code(&self.0, code)
    }

    fn compare(&self, query: &Self::Query, code: &[u8]) -> f32 {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.similarity(query, code)
    }
}

#[test]
fn a_filter_keeps_the_recall_and_never_costs_much_more_than_a_scan() {
    let data = points(NODES, 10);
    let encoder = exact_graph(&[], Default::default()).estimator().clone();
    let options = BuildOptions { m: 12, ef_construction: 40, ..Default::default() };
    let mut graph = Hnsw::new(Counted(encoder, AtomicUsize::new(0)), Mode::Asymmetric, options);
    graph.insert(&Vec::from_iter(&data));

    // Which nodes pass, given the query, and the most that may be scored.
    type Filter<'a> = &'a dyn Fn(&[f32], u32) -> bool;
    let is_far = |query: &[f32], node: u32| Metric::Dot.similarity(query, &data[node as usize]) < 0.0;
    let filters: [(Filter, usize); 6] = [
        (&|_, _| true, NODES / 8),
        (&|_, node| node % 2 == 0, NODES / 5),
        (&|_, node| node % 20 == 0, NODES / 8),
        (&|_, node| node % 1000 == 0, NODES / 1000),
        (&|_, _| false, 0),
        (&is_far, NODES),
    ];
    for (at, (filter, most)) in filters.into_iter().enumerate() {
        let (mut hits, mut wanted) = (0, 0);
        for query in points(20, 11) {
            let score = |node: &u32| Metric::L2.similarity(&query, &data[*node as usize]);
            let mut best: Vec<u32> = (0..NODES as u32).filter(|node| filter(&query, *node)).collect();
            best.sort_by(|a, b| score(b).total_cmp(&score(a)));
            best.truncate(10);

            graph.estimator().1.store(0, Ordering::Relaxed);
            let found = nodes_of(graph.search_filtered(&query, 10, 40, |node| filter(&query, node)));
            let scored = graph.estimator().1.load(Ordering::Relaxed);
            assert!(scored <= most, "filter {at} scored {scored}");
            assert!(found.len() == best.len() && found.iter().all(|node| filter(&query, *node)));
            hits += found.iter().filter(|node| best.contains(node)).count();
            wanted += best.len();
        }
        assert!(hits * 100 >= wanted * 95, "filter {at} found {hits} of {wanted}");
    }
}

#[test]
fn a_search_among_given_nodes_is_exact_and_skips_those_that_are_not_there() {
    let (data, query) = (points(900, 12), &points(1, 13)[0]);
    let mut graph = exact_graph(&data, BuildOptions { ef_construction: 4, ..Default::default() });
    graph.remove(2);
    let score = |node: &u32| Metric::L2.similarity(query, &data[*node as usize]);
    let mut best: Vec<u32> = (0..900).filter(|node| *node != 2).collect();
    best.sort_by(|a, b| score(b).total_cmp(&score(a)));
    for k in [0, 1, 7, 300, usize::MAX] {
        let listed = (0..1000).chain(0..50).chain([u32::MAX]);
        assert_eq!(nodes_of(graph.search_among(query, k, listed)), best[..k.min(best.len())]);
    }
}
