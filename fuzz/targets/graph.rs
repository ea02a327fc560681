//! Changes, against the graph's invariants and exhaustive search; then stored graphs with damage, which must be refused
//! or be as safe as any.
#![no_main]

use std::collections::BTreeMap;

use mv_fuzz::{Result, Unstructured, bytes, damaged};
use mv_graph::internal::InsertionOrder;
use mv_graph::{AbstractEstimator, BuildOptions, Cause, Hnsw, Mode, Storage};
use serde::{Deserialize, Serialize};

/// Points on a small grid, so that ties and duplicates are common.
#[derive(Serialize, Deserialize)]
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

    fn check_code(&self, code: &[u8]) -> std::result::Result<(), Cause> {
        if code.len() == 1 { Ok(()) } else { Err("a point is one byte".into()) }
    }
}

type Points = BTreeMap<u32, u8>;

fn points_of(graph: &Hnsw<Grid, impl Storage>) -> Points {
    graph.nodes().map(|node| (node, graph.code(node).unwrap()[0])).collect()
}

fn change(input: &mut Unstructured, graph: &mut Hnsw<Grid>) -> Result<()> {
    let (mut live, count) = (points_of(graph), input.int_in_range(0..=80)?);
    let points = bytes(input, count)?;
    live.extend(graph.insert(&Vec::from_iter(&points)).zip(points));
    for _ in 0..input.int_in_range(0..=40)? {
        let node = input.arbitrary::<u8>()?.into();
        assert_eq!(graph.remove(node), live.remove(&node).is_some());
    }
    if input.arbitrary()? {
        assert!(graph.compact().iter().eq(live.keys()));
        live = (0..).zip(live.into_values()).collect();
    }
    graph.check().unwrap();
    assert_eq!(points_of(graph), live);
    search(input, graph)
}

fn search(input: &mut Unstructured, graph: &Hnsw<Grid, impl Storage>) -> Result<()> {
    let (live, (query, k, ef, period)) = (points_of(graph), input.arbitrary::<(u8, u8, u8, u8)>()?);
    assert_eq!(graph.len(), live.len());
    let accept = |node: u32| node.is_multiple_of(u32::from(period % 8) + 1);
    let found = graph.search_filtered(&query, k.into(), ef.into(), accept);
    assert_eq!(found.len(), live.keys().filter(|node| accept(**node)).count().min(k.into()));
    assert!(found.iter().all(|found| accept(found.node) && found.score == Grid.compare(&query, &[live[&found.node]])));
    let mut best: Vec<f32> = live.values().map(|point| Grid.compare(&query, &[*point])).collect();
    best.sort_by(|a, b| b.total_cmp(a));
    assert!(graph.search(&query, usize::MAX, 0).iter().map(|found| found.score).eq(best));
    Ok(())
}

/// Makes a saved graph's checksums right again, so that damage reaches the checks behind them.
fn reseal(saved: &mut [u8], whole: &[u8]) {
    const PREFIX: usize = 24;
    let start = PREFIX + u64::from_ne_bytes(whole[16..PREFIX].try_into().unwrap()) as usize;
    let [old, new] = [whole, saved].map(|bytes| postcard::to_stdvec(&crc32fast::hash(&bytes[start..])).unwrap());
    let at = whole[..start].windows(old.len()).rposition(|window| window == old).unwrap();
    saved[at..start].iter_mut().zip(new).for_each(|(byte, new)| *byte = new);
    let checksum = crc32fast::hash(&saved[PREFIX..start]);
    saved[12..16].copy_from_slice(&checksum.to_ne_bytes());
}

fn load_with_damage(input: &mut Unstructured, graph: &Hnsw<Grid>) -> Result<()> {
    let mut whole = Vec::new();
    graph.write_to(&mut whole).unwrap();
    assert_eq!(points_of(&Hnsw::view(&whole).unwrap()), points_of(graph));
    let mut saved = damaged(input, &whole)?;
    if let Ok(trusted) = Hnsw::<Grid>::view_trusted(&saved) {
        trusted.search(&0, 3, 3);
    }
    reseal(&mut saved, &whole);
    let (viewed, loaded) = (Hnsw::<Grid>::view(&saved), Hnsw::<Grid>::from_bytes(&saved[..]));
    assert_eq!(viewed.is_ok(), loaded.is_ok());
    viewed.iter().try_for_each(|viewed| search(input, viewed))?;
    let deserialized = postcard::from_bytes(&damaged(input, &postcard::to_stdvec(graph).unwrap())?);
    loaded.into_iter().chain(deserialized).try_for_each(|mut graph| change(input, &mut graph))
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
    while !input.is_empty() && graph.codes().len() < 400 {
        change(input, &mut graph)?;
        load_with_damage(input, &graph)?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});
