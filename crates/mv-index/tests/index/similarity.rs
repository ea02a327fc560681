//! Exact scores and edge weights, with no index.

use mv_index::similarity::{accelerated_edge_weight, edge_weight, maxsim, usim};
use mv_index::{Metric, SearchOptions};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::oracle::Oracle;
use crate::support::*;

/// An oracle and two documents.
fn pairs() -> impl Strategy<Value = (Oracle, Vec<f32>, Vec<f32>)> {
    (1..40usize, 0..3usize, 1..90usize, 1..90usize, 0..1000usize).prop_map(|(dim, metric, u, v, seed)| {
        (Oracle { dim, metric: METRICS[metric] }, gaussian(dim * u, seed), gaussian(dim * v, seed + 1000))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn usim_follows_its_definition((oracle, query, document) in pairs(), gamma in prop_oneof![1..5usize, 15..19usize]) {
        let weights: Vec<f32> = (0..query.len() / oracle.dim).map(|row| (row % 3) as f32).collect();
        let expected = oracle.usim(&query, &document, &SearchOptions { weights: Some(&weights), gamma, ..SearchOptions::top(1) });
        let found = usim(&query, &[&document], oracle.dim, oracle.metric, Some(&weights), gamma).unwrap();
        assert_near(found[0], expected, 1e-4 * (10.0 + expected.abs()));
    }

    #[test]
    fn the_edge_weight_is_symmetric_and_robust_to_cardinality((oracle, u, v) in pairs(), times in 2..5usize) {
        let weight = |u: &[f32], v: &[f32]| edge_weight(u, v, oracle.dim, oracle.metric).unwrap();
        let one_way = |u: &[f32], v| oracle.usim(u, v, &SearchOptions::top(1)) / (u.len() / oracle.dim) as f64;
        let expected = one_way(&u, &v).midpoint(one_way(&v, &u));
        prop_assert_eq!(weight(&u, &v), weight(&v, &u));
        assert_near(weight(&u, &v), expected, 1e-3);
        assert_near(weight(&u.repeat(times), &v), expected, 1e-3);
        prop_assert!(oracle.metric != Metric::Cosine || weight(&u, &v).abs() <= 1.0 + 1e-6);
    }

    #[test]
    fn the_accelerated_weight_rises_to_the_exact_one((oracle, u, v) in pairs(), shortlist in 1..20usize) {
        let exact = edge_weight(&u, &v, oracle.dim, oracle.metric).unwrap();
        let accelerated = |shortlist| accelerated_edge_weight(&u, &v, oracle.dim, oracle.metric, shortlist).unwrap();
        prop_assert!(accelerated(shortlist) <= exact + 1e-3);
        assert_near(accelerated(usize::MAX), exact.into(), 1e-3);
    }
}

#[test]
fn maxsim_keeps_the_order_of_many_documents_and_names_a_bad_one() {
    let mut documents: Vec<Vec<f32>> = (1..=300).map(|length| scaled(&axis(64, 0), length as f32).repeat(16)).collect();
    assert!(maxsim(&axis(64, 0), &slices(&documents), 64).unwrap().into_iter().eq((1..=300).map(|x| x as f32)));
    documents[290][5] = f32::NAN;
    assert_refused(maxsim(&axis(64, 0), &slices(&documents), 64), &["document 290", "NaN"]);
}

#[test]
fn empty_input_scores_zero_or_is_refused() {
    for (metric, gamma) in METRICS.into_iter().zip([1, 2, 1]) {
        assert_eq!(usim(&[], &[&[1.0, 0.0]], 2, metric, None, gamma).unwrap(), [0.0]);
        assert!(usim(&[1.0, 0.0], &[], 2, metric, None, gamma).unwrap().is_empty());
        assert_refused(edge_weight(&[1.0, 0.0], &[], 2, metric), &["second document", "no vectors"]);
    }
    assert_refused(maxsim(&[], &[], 0), &["dimension"]);
}
