//! Files with valid checksums and senseless fields give errors or senseless results, and never a panic.

use mv_index::{FORMAT_VERSION, Filter, Index, Keywords, Progress, SearchOptions, Strategy};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::format::{fixture_of, vectors};
use crate::frames::{Files, craft};
use crate::support::*;

fn use_in_every_way(index: &Index, rng: &mut ChaCha8Rng) -> mv_index::Result<()> {
    let (query, filter) = (vectors(8), Filter::parse("year > 2003", &[])?);
    let top = SearchOptions::top(5);
    for options in [
        top,
        SearchOptions { ef: Some(10), ..top },
        SearchOptions { ef: Some(10), strategy: Strategy::Graph, ..top },
        SearchOptions { filter: Some(&filter), gamma: 2, ..top },
        SearchOptions { keywords: Some(Keywords::new("seven")), ..top },
    ] {
        let _ = index.search(&query, &options);
    }
    let _ = (index.get("7"), index.explain(&query, "7"), index.ids_with_metadata(), index.info(), index.check());
    let _ = index.similarity_map(&query, "7");
    let mut writer = index.writer(Progress::default())?;
    writer.delete("8")?;
    writer.rename("9", "nine")?;
    // So many make it train and calibrate.
    let count = if rng.random_ratio(1, 40) { 3000 } else { 30 };
    numbered(5000..5000 + count, vectors).iter().try_for_each(|new| writer.add(&new.id, &new.vectors, None))?;
    if rng.random_ratio(1, 4) {
        writer.compact();
    }
    writer.commit()
}

fn change(bytes: &mut Vec<u8>, rng: &mut ChaCha8Rng) {
    let at = rng.random_range(0..=bytes.len());
    let (byte, count) = ([0, 1, 0x7f, 0xff, rng.random()][rng.random_range(0..5)], 1 << rng.random_range(0..4));
    match rng.random_range(0..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.splice(at..at, vec![byte; count])),
        2 => bytes[at..].fill(byte),
        3 | 4 => bytes.iter_mut().skip(at).take(count).for_each(|old| *old = byte),
        _ => bytes.iter_mut().skip(at).take(1).for_each(|old| *old ^= 1 << (byte % 8)),
    }
}

fn craft_and_use(seeds: std::ops::Range<u64>) {
    let mut opened = 0;
    for seed in seeds.clone() {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let fixture = read_files(&fixture_of(rng.random_range(1..=FORMAT_VERSION)));
        let mut files: Files = fixture.into_iter().map(|(name, bytes)| (name.display().to_string(), bytes)).collect();
        craft(&mut files, rng.random_range(0..840), rng.random_range(0..840), |bytes| change(bytes, &mut rng));
        let folder = scratch_folder();
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
        println!("seed {seed}");
        if let Ok(index) = Index::open(folder.path()) {
            opened += 1;
            let _ = use_in_every_way(&index, &mut rng);
        }
    }
    // Otherwise the checksums would not have been mended.
    assert!(3 * opened > seeds.count(), "{opened}");
}

#[test]
fn crafted_files_cause_no_panic() {
    craft_and_use(0..150);
}

#[test]
#[ignore = "slow: 6,000 files"]
fn many_crafted_files_cause_no_panic() {
    craft_and_use(150..6150);
}
