//! Removing nodes, and reclaiming their space.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::*;

fn saved_len(graph: &Hnsw<Encoder>) -> usize {
    let mut bytes = Vec::new();
    graph.write_to(&mut bytes).unwrap();
    bytes.len()
}

/// Removes the points that `is_doomed` picks, from the graph and from `data`.
fn drop_points(graph: &mut Hnsw<Encoder>, data: &mut Vec<Vec<f32>>, is_doomed: impl Fn(usize, &[f32]) -> bool) {
    for (node, point) in data.iter().enumerate() {
        assert!(!is_doomed(node, point) || graph.remove(node as u32));
    }
    *data = graph.compact().into_iter().map(|old| data[old as usize].clone()).collect();
    graph.check().unwrap();
    assert_eq!((graph.len(), graph.removed()), (data.len(), 0));
}

/// With a beam so narrow that a worse graph shows.
fn assert_as_good_as_new(graph: &Hnsw<Encoder>, data: &[Vec<f32>], options: BuildOptions) {
    let fresh = exact_graph(data, options);
    let [found, expected] = [graph, &fresh].map(|graph| recall(data, |query| graph.search(query, 10, 20)));
    assert!(found > expected - 0.03, "{found} for {expected}");
    assert!(saved_len(graph) < saved_len(&fresh) * 102 / 100);
}

const SPARSE: fn() -> BuildOptions = || BuildOptions { m: 8, ef_construction: 60, ..Default::default() };

#[test]
fn a_compacted_graph_is_as_small_and_as_good_as_a_new_one() {
    let all = points(4000, 8);
    let whole = exact_graph(&all, SPARSE());
    let dooms: [fn(usize, &[f32]) -> bool; 3] =
        [|node, _| node % 5 < 2, |_, point| point[0] > 0.1, |node, _| node % 5 > 0];
    for is_doomed in dooms {
        let (mut graph, mut data) = (whole.clone(), all.clone());
        drop_points(&mut graph, &mut data, is_doomed);
        assert_as_good_as_new(&graph, &data, SPARSE());
    }
}

#[test]
fn replacing_every_node_three_times_over_does_not_wear_the_graph() {
    let mut data = points(2000, 9);
    let mut graph = exact_graph(&data, SPARSE());
    for round in 0..15 {
        drop_points(&mut graph, &mut data, |node, _| node < 400);
        let fresh = points(400, 100 + round);
        graph.insert(&Vec::from_iter(&fresh));
        data.extend(fresh);
    }
    assert_as_good_as_new(&graph, &data, SPARSE());
}

#[test]
fn the_copies_that_remain_are_all_found() {
    let originals = points(3, 4);
    let mut data: Vec<Vec<f32>> = originals.iter().flat_map(|point| vec![point.clone(); 90]).collect();
    data.extend(points(1500, 5));
    let mut graph = exact_graph(&data, SPARSE());
    drop_points(&mut graph, &mut data, |node, _| node < 270 && node % 3 > 0);
    for point in &originals {
        assert_eq!(graph.search(point, 30, 40).iter().filter(|found| found.score == 0.0).count(), 30);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn changes_keep_every_live_node_in_reach(
        m in 2..6usize, ef_construction in 1..20usize, diverse: bool,
        steps in prop::collection::vec(
            (prop::collection::vec(0..40usize, 0..60), prop::collection::vec(0..100u32, 0..50), any::<bool>()), 1..8,
        ),
    ) {
        let pool = points(40, 7);
        let mut graph = exact_graph(&[], BuildOptions { m, ef_construction, diverse, ..Default::default() });
        let mut live = std::collections::BTreeMap::new();
        for (picks, victims, compacts) in steps {
            live.extend(graph.insert(&picks.iter().map(|pick| &pool[*pick]).collect::<Vec<_>>()).zip(picks));
            for victim in victims {
                prop_assert_eq!(graph.remove(victim), live.remove(&victim).is_some());
            }
            if compacts {
                prop_assert_eq!(graph.compact(), Vec::from_iter(live.keys().copied()));
                live = (0..).zip(live.into_values()).collect();
            }
            graph.check().unwrap();
            prop_assert!(graph.nodes().eq(live.keys().copied()));
            for (node, pick) in &live {
                prop_assert_eq!(graph.code(*node), Some(&graph.estimator().encode(&pool[*pick])[..]));
            }
            let mut found = nodes_of(graph.search_filtered(&pool[0], 1000, 1, |node| node % 3 > 0));
            found.sort();
            prop_assert_eq!(found, live.keys().copied().filter(|node| node % 3 > 0).collect::<Vec<_>>());
            prop_assert_eq!(graph.search(&pool[1], 3, 1).len(), graph.len().min(3));
        }
    }
}
