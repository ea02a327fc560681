//! Counting, listing, updating and deleting by filter.

use mv_index::limits::MAX_METADATA_BYTES;
use mv_index::passages::{self, Per};
use mv_index::{Document, Filter, Index, Item, Keywords, Progress, SearchOptions, Which};
use serde_json::json;

use crate::support::*;

fn items(index: &Index, filter: Option<&Filter>, after: Option<&str>, limit: usize) -> Vec<Item> {
    index.items(filter, after, limit).unwrap().map(Result::unwrap).collect()
}

/// The text "a" in three passages, the text "b", and documents whose ids only look like passages'.
fn texts_and_documents() -> Scratch {
    let passage = |id: &str, source: &str, text: &str| {
        Document::new(id, axis(DIM, 0)).with_metadata(json!({"_text_id": source, "_text": text, "tag": source}))
    };
    let passages = [("a", "a", "one"), ("a\u{1f}1", "a", "two"), ("a\u{1f}2", "a", "three"), ("b", "b", "two")];
    let others = ["c", "c\u{1f}1"].map(|id| Document::new(id, axis(DIM, 1)));
    Scratch::of(DIM, &[&passages.map(|(id, source, text)| passage(id, source, text))[..], &others].concat())
}

#[test]
fn a_text_is_one_item_and_passes_with_any_passage() {
    let (index, second) = (texts_and_documents(), filter("_text LIKE 't%'"));
    assert_eq!((index.count(None).unwrap(), index.count(Some(&second)).unwrap()), (4, 2));
    assert_eq!(index.ids_where(None).unwrap(), ["a", "b", "c", "c\u{1f}1"]);
    assert_eq!(index.ids_where(Some(&second)).unwrap(), ["a", "b"]);
    let whole = json!({"id": "a", "metadata": {"tag": "a"}, "passages": ["one", "two", "three"]});
    assert_eq!(index.item("a").unwrap().unwrap().to_json(), whole);
    assert_eq!(index.item("missing").unwrap(), None);
    assert_eq!(index.item_vectors("a").unwrap(), axis(DIM, 0).repeat(3));

    let (last, changes) = (filter("_text = 'three'"), fields(json!({"tag": null, "read": true})));
    assert_eq!(index.update(Which::Filter(&last), &changes).unwrap(), 1);
    let first = index.get("a").unwrap().unwrap().metadata.unwrap();
    assert_eq!(first, json!({"_text_id": "a", "_text": "one", "read": true}));
    assert_eq!(index.delete_where(Which::Both(&["a", "b", "c"], &last)).unwrap(), 1);
    assert_eq!(index.delete_where(Which::Ids(&["c", "c", "missing"])).unwrap(), 1);
    assert_eq!((index.len().unwrap(), index.ids_where(None).unwrap()), (2, vec!["b".into(), "c\u{1f}1".into()]));
}

#[test]
fn a_document_is_no_passage_whatever_its_id() {
    let index = texts_and_documents();
    let hits = passages::search(&index, &[&axis(DIM, 1)], &SearchOptions::top(2), Per::Text).unwrap().remove(0);
    let found: Vec<_> = hits.iter().map(|hit| (hit.id.as_str(), hit.passage)).collect();
    assert_eq!(found, [("c", 0), ("c\u{1f}1", 0)]);
    assert_eq!(passages::passage_ids(&index, "c").unwrap(), ["c"]);

    let mut writer = index.writer(Progress::default()).unwrap();
    assert!(passages::delete(&mut writer, "c").unwrap());
    writer.set_metadata("a\u{1f}2", Some(&json!({"_text": "three"}))).unwrap();
    writer.commit().unwrap();
    assert_eq!(index.ids_where(None).unwrap(), ["a", "a\u{1f}2", "b", "c\u{1f}1"]);
}

#[test]
fn an_update_of_the_older_text_field_reaches_keywords() {
    let index = Scratch::of(DIM, &texts(0..5, 2));
    assert_eq!(index.update(Which::Filter(&filter("n < 2")), &fields(json!({"_page_content": "pump"}))).unwrap(), 2);
    let options = SearchOptions { keywords: Some(Keywords::new("pump")), ..SearchOptions::top(5) };
    assert_eq!(ids(&index.search(&[], &options).unwrap()), ["0", "1"]);
}

#[test]
fn lists_go_through_all_in_the_order_of_ids() {
    let ((index, _), some) = (standard(), filter("n BETWEEN 100 AND 1099"));
    // A second segment, and deleted documents in the first.
    index.add(texts(500..520, 6)).unwrap();
    let mut listed: Vec<String> = Vec::new();
    loop {
        let page = items(&index, Some(&some), listed.last().map(String::as_str), 70);
        assert!(page.iter().all(|item| item.metadata["n"].as_u64() == item.id.parse().ok()));
        if page.is_empty() {
            break;
        }
        listed.extend(page.into_iter().map(|item| item.id));
    }
    let mut expected: Vec<String> = (100..1100).map(|number| number.to_string()).collect();
    expected.sort();
    assert_eq!(listed, expected);
    assert_eq!(items(&index, None, None, 0), []);
}

#[test]
fn a_refused_update_changes_nothing() {
    let (index, all) = (texts_and_documents(), filter("TRUE"));
    let before = items(&index, None, None, 9);
    assert_refused(Which::new(None, None), &["ids or a filter"]);
    assert_refused(index.update(Which::Filter(&all), &fields(json!({"_text": "new"}))), &["_text", "reserved"]);

    // It fits the documents without metadata.
    let mut writer = index.writer(Progress::default()).unwrap();
    writer.add("0", &axis(DIM, 0), None).unwrap();
    let large = fields(json!({"k": "x".repeat(MAX_METADATA_BYTES - 10)}));
    assert_refused(writer.update(Which::Filter(&all), &large), &["document \"a\"", "limit"]);
    assert_refused(writer.commit(), &["earlier step"]);
    assert_eq!(items(&index, None, None, 9), before);
}
