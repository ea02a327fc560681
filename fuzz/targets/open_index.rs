//! Damages the files of a stored index, or crafts them with valid checksums. No call may panic or hang, and `open` or
//! `check` must name a damaged file.
#![no_main]

use std::ops::Range;

use mv_fuzz::frames::{Files, craft, table};
use mv_fuzz::{FIXTURES, Result, Unstructured, folder_with, numbers};
use mv_index::{Filter, Index, Progress, SearchOptions, Strategy};

/// The whole file, then each section, so that small sections are hit as often as large ones.
fn regions(file: &[u8]) -> Vec<Range<usize>> {
    let sections = table(file).into_iter().map(|(_, range)| range);
    std::iter::once(0..file.len()).chain(sections).filter(|region| !region.is_empty()).collect()
}

fn change(input: &mut Unstructured, bytes: &mut Vec<u8>, region: Range<usize>) -> Result<()> {
    let start = input.int_in_range(region.start..=region.end.saturating_sub(1))?;
    let (kind, byte, len, step): (u8, u8, u16, u8) = input.arbitrary()?;
    let places = bytes.iter_mut().take(region.end).skip(start);
    match kind % 8 {
        0..=2 => places.take(1).for_each(|place| *place ^= byte),
        3 | 4 => places.step_by(usize::from(step) + 1).take(len.into()).for_each(|place| *place ^= byte),
        5 | 6 => places.take(len.into()).for_each(|place| *place = byte),
        _ => bytes.truncate(start),
    }
    Ok(())
}

fn damage(input: &mut Unstructured, files: &mut Files, sound: &Files) -> Result<()> {
    let at = input.choose_index(files.len())?;
    let region = input.choose(&regions(&sound[at].1))?.clone();
    change(input, &mut files[at].1, region)
}

fn damage_and_mend_checksums(input: &mut Unstructured, files: &mut Files) -> Result<()> {
    let (file, section): (u8, u8) = input.arbitrary()?;
    craft(files, file.into(), section.into(), |bytes| {
        let _ = change(input, bytes, 0..bytes.len());
    });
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

fn write(index: &Index, compacts: bool) -> mv_index::Result<()> {
    let mut writer = index.writer(Progress::default())?;
    writer.rename("100", "renamed")?;
    (0..30).try_for_each(|number| writer.add(&number.to_string(), &vec![0.5; index.dim()], None))?;
    if compacts {
        writer.compact();
    }
    writer.commit()
}

fn run(input: &mut Unstructured) -> Result<()> {
    let (sound, is_crafted) = (input.choose(&FIXTURES)?, input.arbitrary::<bool>()?);
    let mut files = sound.clone();
    for _ in 0..input.int_in_range(1..=4)? {
        if is_crafted { damage_and_mend_checksums(input, &mut files) } else { damage(input, &mut files, sound) }?;
    }
    let folder = folder_with(&files);
    let (outcome, compacts) = (Index::open(folder.path()), input.arbitrary::<Option<bool>>()?);
    if let Ok(index) = &outcome {
        let mut query = numbers(input, 3 * index.dim())?;
        query[0] = 1.0;
        exercise(index, &query, &Filter::parse("year > 2005", &[]).unwrap());
    }
    let damaged: Vec<&String> = files.iter().filter(|file| !sound.contains(file)).map(|(name, _)| name).collect();
    match outcome.as_ref().map(Index::check).as_ref().map_err(|error| *error) {
        _ if is_crafted => {}
        Ok(Ok(())) => assert!(damaged.is_empty(), "{damaged:?} passed the check"),
        Ok(Err(error)) | Err(error) => assert!(damaged.iter().any(|name| error.to_string().contains(*name)), "{error}"),
    }
    if let (Ok(index), Some(compacts)) = (outcome, compacts) {
        let _ = write(&index, compacts);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});
