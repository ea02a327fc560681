//! Adding, replacing and deleting: what is found afterwards, and what it costs.

use std::collections::HashSet;

use mv_index::{Document, Error, Progress, SearchOptions, Stage};

use crate::support::*;

#[test]
fn ids_keep_their_documents_and_the_newest_wins() {
    let (abc, newer) = (texts(0..3, 2), texts(0..4, 3));
    let mut index = Scratch::of(DIM, &abc);
    assert_eq!(index.delete(["0", "0", "missing"]).unwrap(), 1);
    index.reopen();
    index.add([newer[3].clone()]).unwrap();
    assert_eq!((index.get("0").unwrap(), index.get("2").unwrap()), (None, Some(abc[2].clone())));
    index.add([&abc[..2], &newer[..2]].concat()).unwrap();
    assert_eq!(index.len().unwrap(), 4);
    newer[..2].iter().for_each(|new| assert_eq!(index.get(&new.id).unwrap().as_ref(), Some(new)));
}

#[test]
fn deletes_do_not_starve_results() {
    let ((index, mut documents), queries) = (standard(), text_queries(30, 6));
    let mut delete = |gone: HashSet<String>| {
        assert_eq!(index.delete(&gone).unwrap(), gone.len());
        documents.retain(|document| !gone.contains(&document.id));
        assert_at_least(index.recall(&documents, &queries), 0.9, gone.len());
    };
    delete(index.top(&queries[0], 700).into_iter().map(|hit| hit.id).collect());
    assert_eq!(index.info().unwrap().deleted, 700);
    delete(index.ids().unwrap().into_iter().skip(10).collect());
    delete(index.ids().unwrap().into_iter().skip(1).collect());
    delete(index.ids().unwrap().into_iter().collect());
    assert_eq!(files(index.path()).len(), 1);

    let refill = numbered(0..64, |number| scaled(&gaussian(256 * DIM, number), 50.0));
    index.add(refill.clone()).unwrap();
    assert_at_least(index.recall(&refill, &queries), DEFAULT_RECALL, "refilled");
}

#[test]
fn deleting_all_that_a_query_is_near_finds_what_a_scan_does() {
    let shares = text_queries(10, 6).into_iter().map(|query| {
        let (index, _) = standard();
        index.delete(ids(&index.top(&query, 700))).unwrap();
        // So far down, scores lie closer together than any code's error, so a scan of the codes is the best there is.
        let scanned = index.search(&query, &SearchOptions { exact: true, ..SearchOptions::top(10) }).unwrap();
        index.top(&query, 10).iter().filter(|hit| scanned.contains(hit)).count() as f64 / 10.0
    });
    assert_at_least(shares.sum::<f64>() / 10.0, 0.98, "the nearest 700 deleted");
}

#[test]
fn replacing_half_again_and_again_keeps_recall_and_size() {
    let (index, mut documents) = standard();
    let built = index.info().unwrap().bytes;
    for round in 1..=20 {
        let mut newer = texts(3000 * round..3000 * round + 1500, 6);
        for (at, new) in newer.iter_mut().enumerate() {
            let old = &mut documents[(at + 1100 * round) % 3000];
            new.id = old.id.clone();
            *old = new.clone();
        }
        index.add(newer).unwrap();
        assert!(index.info().unwrap().bytes < built * 3 / 2);
    }
    assert_like_a_fresh_build(&index, &documents, &text_queries(200, 6), "replaced");
    index.compact().unwrap();
    let info = index.info().unwrap();
    assert_eq!((info.segments, info.deleted, info.documents), (1, 0, 3000));
}

#[test]
fn many_small_adds_end_like_one_build() {
    let (built, documents) = standard();
    let grown = Scratch::of(DIM, &documents[..1000]);
    documents[1000..].chunks(10).for_each(|batch| grown.add(batch.to_vec()).unwrap());
    let info = grown.info().unwrap();
    assert!(info.bytes < built.info().unwrap().bytes * 3 / 2 && info.segments <= 7, "{info:?}");
    assert_like_a_fresh_build(&grown, &documents, &text_queries(200, 6), "grown");
}

/// An index of `survivors` single vectors, which then gets longer documents.
fn recall_after_longer_documents(survivors: usize, query_vectors: usize) -> f64 {
    let mut documents = texts(0..INDEXED, 1);
    let index = Scratch::of(DIM, &documents);
    index.delete(documents.drain(survivors..).map(|document| document.id)).unwrap();
    for batch in [texts(5000..5001, 9), texts(6000..6200, 4)] {
        index.add(batch.clone()).unwrap();
        documents.extend(batch);
    }
    index.recall(&documents, &text_queries(30, query_vectors))
}

#[test]
fn an_index_of_single_vectors_takes_longer_documents() {
    assert_at_least(recall_after_longer_documents(INDEXED, 1), 0.85, "many single vectors");
    assert_at_least(recall_after_longer_documents(1, 4), 0.9, "one single vector");
}

#[test]
fn a_few_long_documents_among_single_vectors_keep_the_recall() {
    assert_at_least(recall_after_longer_documents(INDEXED, 4), DEFAULT_RECALL, "queries of four vectors");
}

/// The mean bytes of the files that each of 300 changes makes.
fn bytes_per_change(index: &Scratch, change: impl Fn(usize)) -> u64 {
    let written = (0..300).map(|number| {
        let before = files(index.path());
        change(number);
        let new = files(index.path()).into_iter().filter(|file| file.ends_with("manifest") || !before.contains(file));
        new.map(|file| file.metadata().unwrap().len()).sum::<u64>()
    });
    written.sum::<u64>() / 300
}

fn assert_small_changes_cost_the_same_at(large: usize) {
    let [small, large] = [3000, large].map(|count| {
        let index = Scratch::of(DIM, &texts(0..count, 2));
        let deletes = bytes_per_change(&index, |number| assert_eq!(index.delete([number.to_string()]).unwrap(), 1));
        [deletes, bytes_per_change(&index, |number| index.add(texts(count + number..count + number + 1, 2)).unwrap())]
    });
    assert!(small.iter().zip(large).all(|(small, large)| large < small * 3 / 2 && large < 8192), "{small:?} {large:?}");
}

#[test]
fn small_changes_write_little() {
    assert_small_changes_cost_the_same_at(12_000);
}

#[test]
#[ignore = "slow: builds 200,000 documents"]
fn small_changes_write_little_in_a_large_index() {
    assert_small_changes_cost_the_same_at(200_000);
}

#[test]
fn a_write_cancelled_at_any_stage_changes_nothing() {
    let index = Scratch::of(DIM, &texts(0..5, 2));
    let before = files(index.path());
    for last in [Stage::Training, Stage::Encoding, Stage::Linking, Stage::Calibrating] {
        let mut writer = index.writer(Progress::new(move |stage, _, _| stage != last)).unwrap();
        texts(0..INDEXED, 2).iter().for_each(|new| writer.add(&new.id, &new.vectors, None).unwrap());
        assert!(matches!(writer.commit(), Err(Error::Cancelled)), "{last}");
        assert_eq!((index.len().unwrap(), files(index.path())), (5, before.clone()));
    }
}

#[test]
fn a_write_too_large_to_stage_at_once_still_replaces_and_deletes() {
    let (index, _) = standard();
    let bulky = serde_json::json!({"text": "x".repeat(12 << 20)});
    let mut writer = index.writer(Progress::default()).unwrap();
    texts(3000..3006, 2).iter().for_each(|new| writer.add(&new.id, &new.vectors, Some(&bulky)).unwrap());
    assert!(writer.delete("3000").unwrap());
    writer.add("3001", &axis(DIM, 0), None).unwrap();
    writer.commit().unwrap();
    index.check().unwrap();
    assert_eq!(index.len().unwrap(), 3005);
    assert!(matches!(index.get("3001").unwrap(), Some(Document { metadata: None, .. })));
    assert!(index.get("3002").unwrap().unwrap().metadata == Some(bulky));
}
