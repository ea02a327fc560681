//! Transactions, upkeep and reopening against a dictionary, from an empty index or from a stored, routed one.
#![no_main]

use std::collections::{BTreeMap, BTreeSet};

use mv_fuzz::{FIXTURES, Result, Unstructured, assert_close, folder_with, maxsim, numbers};
use mv_index::{Document, Filter, Index, IndexOptions, Metric, Progress, SearchOptions};
use serde_json::{Value, json};

type Model = BTreeMap<String, Document>;

fn metadata(input: &mut Unstructured) -> Result<Option<Value>> {
    Ok(input.arbitrary::<Option<u8>>()?.map(|year| json!({"year": 1900 + u32::from(year)})))
}

fn transact(input: &mut Unstructured, index: &Index, model: &mut Model) -> Result<()> {
    let (mut writer, mut draft) = (index.writer(Progress::default()).unwrap(), model.clone());
    for _ in 0..input.int_in_range(1..=6)? {
        let first: usize = input.arbitrary::<u8>()?.into();
        let id = first.to_string();
        match input.int_in_range(0..=9)? {
            0..=4 => {
                let (rows, scale) = (input.int_in_range(0..=4)?, *input.choose(&[1.0, 1.0, 1e-6, 1e6, f32::NAN])?);
                let vectors: Vec<f32> = numbers(input, rows * index.dim())?.iter().map(|x| x * scale).collect();
                let metadata = metadata(input)?;
                let is_point = |x: &f32| *x != 0.0 || index.options().unwrap().metric == Metric::L2;
                let is_valid = scale.is_finite() && vectors.iter().any(is_point);
                assert_eq!(writer.add(&id, &vectors, metadata.as_ref()).is_ok(), is_valid);
                if is_valid {
                    draft.insert(id.clone(), Document { id, vectors, metadata });
                }
            }
            5 | 6 => {
                for id in (first..=first + *input.choose(&[0, 0, 3, 30, 3000])?).map(|number| number.to_string()) {
                    assert_eq!(writer.delete(&id).unwrap(), draft.remove(&id).is_some());
                }
            }
            7 => {
                let metadata = metadata(input)?;
                let existed = writer.set_metadata(&id, metadata.as_ref()).unwrap();
                assert_eq!(existed, draft.get_mut(&id).map(|old| old.metadata = metadata).is_some());
            }
            8 => {
                let new_id = input.arbitrary::<u8>()?.to_string();
                assert_eq!(writer.rename(&id, &new_id).unwrap(), draft.contains_key(&id));
                if let Some(old) = draft.remove(&id) {
                    draft.insert(new_id.clone(), Document { id: new_id, ..old });
                }
            }
            _ => writer.compact(),
        }
    }
    if !input.ratio(1, 8)? || input.is_empty() {
        writer.commit().unwrap();
        *model = draft;
    }
    Ok(())
}

fn compare(input: &mut Unstructured, index: &Index, model: &Model) -> Result<()> {
    assert!(index.ids().unwrap().iter().collect::<BTreeSet<_>>().into_iter().eq(model.keys()));
    assert_eq!(index.len().unwrap(), model.len());
    let (dim, is_l2) = (index.dim(), index.options().unwrap().metric == Metric::L2);
    let mut query = numbers(input, dim)?;
    query[0] = 1.0;
    let (k, ef, filters): (u8, Option<u8>, bool) = input.arbitrary()?;
    let filter = filters.then(|| Filter::parse("year >= 2010", &[]).unwrap());
    let passes = |document: &Document| {
        !filters || document.metadata.as_ref().is_some_and(|fields| fields["year"].as_u64() >= Some(2010))
    };
    let options = SearchOptions { ef: ef.map(usize::from), filter: filter.as_ref(), ..SearchOptions::top(k.into()) };
    let hits = index.search(&query, &options).unwrap();
    assert_eq!(hits.len(), model.values().filter(|document| passes(document)).count().min(k.into()));
    assert!(hits.is_sorted_by(|a, b| a.score >= b.score));
    let is_raw = index.info().unwrap().calibration.is_none();
    for hit in hits {
        let document = &model[&hit.id];
        assert!(passes(document) && hit.metadata == document.metadata);
        let rows = document.vectors.chunks(dim).filter(|row| is_l2 || row.iter().any(|x| *x != 0.0));
        let vectors = rows.collect::<Vec<_>>().concat();
        let size = vectors.iter().fold(1.0, |size, x| x.abs().max(size));
        assert_close(hit.score, maxsim(&query, &vectors, dim, is_l2), size * if is_raw { 1e-5 } else { 0.5 });
    }
    Ok(())
}

fn run(input: &mut Unstructured) -> Result<()> {
    let is_stored = input.arbitrary::<u8>()? >= 240;
    let folder = folder_with(if is_stored { input.choose(&FIXTURES)? } else { &[] });
    if !is_stored {
        let mut options = IndexOptions::new(input.int_in_range(1..=5)?);
        options.metric = *input.choose(&[Metric::Dot, Metric::L2])?;
        Index::create(folder.path(), options).unwrap();
    }
    let mut index = Index::open(folder.path()).unwrap();
    let stored = index.ids().unwrap().into_iter().map(|id| (id.clone(), index.get(&id).unwrap().unwrap()));
    let mut model: Model = stored.collect();
    for _ in 0..input.int_in_range(1..=12)? {
        transact(input, &index, &mut model)?;
        match input.int_in_range(0..=3)? {
            0 => index = Index::open(folder.path()).unwrap(),
            1 => index.maintain(&Progress::default()).unwrap(),
            _ => {}
        }
        compare(input, &index, &model)?;
    }
    index.check().unwrap();
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});
