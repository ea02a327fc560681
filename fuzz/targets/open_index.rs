//! Damages the files of a stored index. No call may panic or hang, and `open` or `check` must name a damaged file.
#![no_main]

use std::ops::Range;

use mv_fuzz::{FIXTURE, Result, Unstructured, folder_with, numbers};
use mv_index::{Document, Filter, Index, SearchOptions, Strategy};

/// The whole file, then each section, so that small sections are hit as often as large ones.
fn regions(file: &[u8]) -> Vec<Range<usize>> {
    let (rest, tail) = file.split_last_chunk::<12>().unwrap();
    let count = u32::from_le_bytes(*tail.first_chunk().unwrap()) as usize;
    let bounds = rest[rest.len() - 16 * count..].as_chunks().0.iter().map(|bound| u64::from_le_bytes(*bound) as usize);
    let bounds: Vec<usize> = [0, file.len()].into_iter().chain(bounds).collect();
    bounds.chunks(2).map(|pair| pair[0]..pair[1]).filter(|region| !region.is_empty()).collect()
}

fn damage(input: &mut Unstructured, file: &mut Vec<u8>, original: &[u8]) -> Result<()> {
    let region = input.choose(&regions(original))?.clone();
    let start = input.int_in_range(region.start..=region.end - 1)?;
    let (kind, byte, len, step): (u8, u8, u16, u8) = input.arbitrary()?;
    let places = file.iter_mut().take(region.end).skip(start);
    match kind % 8 {
        0..=2 => places.take(1).for_each(|place| *place ^= byte),
        3 | 4 => places.step_by(usize::from(step) + 1).take(len.into()).for_each(|place| *place ^= byte),
        5 | 6 => places.take(len.into()).for_each(|place| *place = byte),
        _ => file.truncate(start),
    }
    Ok(())
}

fn exercise(index: &Index, query: &[f32], filter: &Filter) {
    for strategy in [Strategy::Both, Strategy::Graph] {
        let options = SearchOptions { ef: Some(12), strategy, ..SearchOptions::top(5) };
        let _ = index.search(query, &options);
        let _ = index.search(query, &SearchOptions { filter: Some(filter), gamma: 2, ..options });
    }
    let _ = index.search(query, &SearchOptions { exact: true, ..SearchOptions::top(5) });
    for id in index.ids().unwrap_or_default().iter().step_by(50) {
        let _ = (index.get(id), index.explain(query, id), index.rerank(query, &[id], &SearchOptions::top(1)));
    }
    let _ = index.info();
}

fn run(input: &mut Unstructured) -> Result<()> {
    let mut files = FIXTURE.clone();
    for _ in 0..input.int_in_range(1..=4)? {
        let at = input.choose_index(files.len())?;
        damage(input, &mut files[at].1, &FIXTURE[at].1)?;
    }
    let folder = folder_with(&files);
    let (outcome, writes) = (Index::open(folder.path()), input.arbitrary::<bool>()?);
    if let Ok(index) = &outcome {
        let mut query = numbers(input, 3 * index.dim())?;
        query[0] = 1.0;
        exercise(index, &query, &Filter::parse("year > 2005", &[]).unwrap());
    }
    let damaged: Vec<&String> = files.iter().filter(|file| !FIXTURE.contains(file)).map(|(name, _)| name).collect();
    match outcome.as_ref().map(Index::check).as_ref().map_err(|error| *error) {
        Ok(Ok(())) => assert!(damaged.is_empty(), "{damaged:?} passed the check"),
        Ok(Err(error)) | Err(error) => assert!(damaged.iter().any(|name| error.to_string().contains(*name)), "{error}"),
    }
    if let (Ok(index), true) = (outcome, writes) {
        let _ = index.add((0..30).map(|number| Document::new(number.to_string(), vec![0.5; index.dim()])));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});
