//! Filters through the columns that a file holds.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::filter::stored::column_from;
use crate::filter::{Columns, Fields, Filter, Indexer};
use crate::storage::columns::{ColumnData, ValueData};
use crate::storage::folder::Folder;
use crate::storage::frame::Frame;
use crate::storage::name::Kind;

pub(super) struct Indexed<'a> {
    docs: &'a [String],
    file: Frame,
}

impl<'a> Indexed<'a> {
    pub(super) fn new(docs: &'a [String]) -> Self {
        let mut indexer = Indexer::default();
        docs.iter().zip(0..).for_each(|(json, doc)| indexer.add(doc, json.as_bytes()));
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::at(scratch.path()).unwrap();
        let file = folder.write(Kind::Patch, &mut 0, |out| indexer.finish().write(out)).unwrap();
        Self { docs, file: folder.open(file).unwrap() }
    }

    /// The documents that pass, and how many documents' JSON was read to tell.
    pub(super) fn selected(&self, text: &str, params: &[Value]) -> (Vec<usize>, usize) {
        let reads = AtomicUsize::new(0);
        let metadata = |doc: usize| {
            reads.fetch_add(1, Relaxed);
            self.docs[doc].as_bytes()
        };
        let filter = Filter::parse(text, params).unwrap();
        let (file, columns) = (Some(&self.file), &Columns::default());
        let passing = Fields { file, columns, docs: self.docs.len(), metadata: &metadata }.matching(&filter);
        (passing.view().iter().map(|doc| doc as usize).collect(), reads.into_inner())
    }
}

#[test]
fn prose_and_countless_fields_are_read_from_the_json() {
    let prose = "word ".repeat(200);
    let docs = [json!({"a": 1, "text": "short"}), json!({"a": 2, "text": prose})].map(|doc| doc.to_string());
    assert_eq!(Indexed::new(&docs).selected("text = ?", &[prose.into()]), (vec![1], 2));
    assert_eq!(Indexed::new(&docs).selected("a = 2 OR missing = 1", &[]), (vec![1], 0));

    let docs: Vec<String> = (0..5000).map(|number| json!({format!("key{number}"): true}).to_string()).collect();
    assert_eq!(Indexed::new(&docs).selected("key7 = true", &[]), (vec![7], 0));
    assert_eq!(Indexed::new(&docs).selected("key4999 = true", &[]), (vec![4999], 5000));
}

#[test]
fn an_unsound_column_is_not_used() {
    let column = |present: &[u32], values: &[(bool, &[u32])]| {
        let values = values.iter().map(|(value, steps)| (ValueData::Bool(*value), steps.to_vec())).collect();
        column_from(ColumnData { present: present.to_vec(), values }, 3)
    };
    assert!(column(&[0, 2], &[(false, &[0]), (true, &[2])]).is_some());
    assert!(column(&[0, 3], &[]).is_none());
    assert!(column(&[], &[(true, &[1, u32::MAX])]).is_none());
    assert!(column(&[], &[(true, &[0]), (false, &[1])]).is_none());
}
