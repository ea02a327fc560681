//! Inserts and removals, against the invariants of the links and against exhaustive search.
#![no_main]

use std::collections::BTreeMap;

use mv_fuzz::{Result, Unstructured, bytes};
use mv_graph::internal::{InsertionOrder, Links};
use mv_graph::{AbstractEstimator, BuildOptions, Hnsw, Mode};

/// Points on a small grid, so that ties and duplicates are common.
struct Grid;

impl AbstractEstimator for Grid {
    type Object = u8;
    type Query = u8;

    fn encode(&self, point: &u8) -> Vec<u8> {
        vec![*point]
    }

    fn prepare(&self, point: &u8) -> u8 {
        *point
    }

    fn prepare_code(&self, code: &[u8]) -> u8 {
        code[0]
    }

    fn compare(&self, query: &u8, code: &[u8]) -> f32 {
        -f32::from((query / 16).abs_diff(code[0] / 16) + (query % 16).abs_diff(code[0] % 16))
    }
}

fn run(input: &mut Unstructured) -> Result<()> {
    let options = BuildOptions {
        diverse: input.arbitrary()?,
        m: input.int_in_range(2..=8)?,
        ef_construction: input.int_in_range(0..=20)?,
        order: *input.choose(&[InsertionOrder::Shuffled, InsertionOrder::DescendingLid])?,
        seed: input.arbitrary::<u8>()?.into(),
        ..BuildOptions::default()
    };
    let mut graph = Hnsw::new(Grid, *input.choose(&[Mode::Asymmetric, Mode::Symmetric])?, options);
    let mut live = BTreeMap::new();
    while !input.is_empty() && graph.links().len() < 400 {
        let count = input.int_in_range(0..=80)?;
        let points = bytes(input, count)?;
        live.extend(graph.insert(&points.iter().collect::<Vec<_>>()).zip(points));
        for _ in 0..input.int_in_range(0..=8)? {
            let node = input.arbitrary::<u8>()?.into();
            assert_eq!(graph.remove(node), live.remove(&node).is_some());
        }
        graph.links().check().unwrap();
        Links::from_words(&graph.links().to_words()).unwrap().check().unwrap();
        assert_eq!(graph.len(), live.len());

        let (query, k, ef): (u8, u8, u8) = input.arbitrary()?;
        let found = graph.search(&query, k.into(), ef.into());
        assert_eq!(found.len(), live.len().min(k.into()));
        assert!(found.iter().all(|found| found.score == Grid.compare(&query, &[live[&found.node]])));
        let mut best: Vec<f32> = live.values().map(|point| Grid.compare(&query, &[*point])).collect();
        best.sort_by(|a, b| b.total_cmp(a));
        assert!(graph.search(&query, usize::MAX, 0).iter().map(|found| found.score).eq(best));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});
