//! Columns as files hold them: made for every field when documents are written, and read when a filter needs one.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use mv_kernels::Bits;
use serde_json::Value;

use super::column::Column;
use super::scalar::{Number, Scalar};
use crate::storage::columns::{ColumnData, Found, NewColumns, ValueData, find_column};
use crate::storage::frame::Frame;

/// A field with a longer text is prose, which filters seldom test, and which its column would store a second time.
const MAX_TEXT_BYTES: usize = 512;
/// Metadata with more fields than this uses its keys as data.
const MAX_FIELDS: usize = 4096;
/// Once the columns in the making take about this much memory, a field that needs more is given up.
const MAX_BYTES: usize = 512 << 20;
/// What holding a distinct value costs beside its text.
const VALUE_OVERHEAD: usize = 96;

/// Rising document numbers, each as its distance from the one before.
#[derive(Default)]
struct Steps {
    steps: Vec<u32>,
    last: u32,
}

impl Steps {
    fn push(&mut self, doc: u32) {
        if self.steps.is_empty() || doc != self.last {
            self.steps.push(doc - self.last);
            self.last = doc;
        }
    }
}

#[derive(Default)]
struct Field {
    present: Steps,
    values: BTreeMap<Scalar, Steps>,
    is_given_up: bool,
    children: BTreeMap<String, Field>,
}

#[derive(Default)]
struct Budget {
    fields: usize,
    bytes: usize,
    has_left_out_a_field: bool,
}

/// Makes the columns of all fields, in one pass over the documents.
#[derive(Default)]
pub(crate) struct Indexer {
    root: Field,
    budget: Budget,
}

impl Indexer {
    /// Documents must come in rising order. Anything but a JSON object counts as no metadata.
    pub(crate) fn add(&mut self, doc: u32, json: &[u8]) {
        if !json.is_empty()
            && let Ok(object @ Value::Object(_)) = serde_json::from_slice(json)
        {
            self.root.add(doc, object, &mut self.budget);
        }
    }

    pub(crate) fn finish(self) -> NewColumns {
        let mut columns = NewColumns::default();
        for (key, field) in self.root.children {
            field.finish(vec![key], &mut columns);
        }
        if !self.budget.has_left_out_a_field {
            columns.set_complete();
        }
        columns
    }
}

impl Field {
    /// Arrays are flattened, as [`extract`](super::extract::extract) does.
    fn add(&mut self, doc: u32, value: Value, budget: &mut Budget) {
        if !value.is_null() {
            self.present.push(doc);
        }
        match value {
            Value::Array(items) => items.into_iter().for_each(|item| self.add(doc, item, budget)),
            Value::Object(fields) => {
                fields.into_iter().for_each(|(key, value)| self.add_under(key, doc, value, budget))
            }
            scalar => self.add_scalar(doc, &scalar, budget),
        }
    }

    fn add_under(&mut self, key: String, doc: u32, value: Value, budget: &mut Budget) {
        match self.children.entry(key) {
            Entry::Occupied(child) => child.into_mut().add(doc, value, budget),
            Entry::Vacant(new) if budget.fields == MAX_FIELDS || new.key().len() > MAX_TEXT_BYTES => {
                budget.has_left_out_a_field = true;
            }
            Entry::Vacant(new) => {
                budget.fields += 1;
                new.insert(Field::default()).add(doc, value, budget);
            }
        }
    }

    fn add_scalar(&mut self, doc: u32, value: &Value, budget: &mut Budget) {
        let text_bytes = value.as_str().map_or(0, str::len);
        if text_bytes > MAX_TEXT_BYTES || budget.bytes > MAX_BYTES {
            self.is_given_up = true;
            self.values.clear();
        }
        if !self.is_given_up
            && let Some(scalar) = Scalar::from_json(value)
        {
            let holders = self.values.entry(scalar).or_default();
            budget.bytes += if holders.steps.is_empty() { VALUE_OVERHEAD + text_bytes } else { size_of::<u32>() };
            holders.push(doc);
        }
    }

    fn finish(self, path: Vec<String>, columns: &mut NewColumns) {
        for (key, child) in self.children {
            child.finish([&path[..], &[key]].concat(), columns);
        }
        let values = self.values.into_iter().map(|(value, holders)| (value.into(), holders.steps)).collect();
        let column = ColumnData { present: self.present.steps, values };
        columns.push(path, (!self.is_given_up).then_some(&column));
    }
}

/// None if the file has no sound column for this field. The documents' JSON then gives the same answer, more slowly.
pub(super) fn read_column(file: &Frame, path: &[String], docs: usize) -> Option<Column> {
    match find_column(file, path).ok()? {
        Found::Column(data) => column_from(data, docs),
        Found::Nowhere => column_from(ColumnData::default(), docs),
        Found::NotIndexed => None,
    }
}

pub(super) fn column_from(data: ColumnData, docs: usize) -> Option<Column> {
    let mut postings = Vec::new();
    append_documents(&data.present, docs, &mut postings)?;
    let mut present = Bits::none(docs);
    present.extend(&postings);
    postings.clear();

    let (mut dictionary, mut starts) = (Vec::<Scalar>::new(), vec![0]);
    for (value, steps) in data.values {
        append_documents(&steps, docs, &mut postings)?;
        dictionary.push(value.into());
        starts.push(postings.len());
    }
    dictionary.is_sorted_by(|a, b| a < b).then(|| Column::new(docs, present, dictionary, starts, postings))
}

/// None if the steps lead past the last of `docs`.
fn append_documents(steps: &[u32], docs: usize, out: &mut Vec<u32>) -> Option<()> {
    let mut doc = 0u32;
    for step in steps {
        doc = doc.checked_add(*step).filter(|doc| (*doc as usize) < docs)?;
        out.push(doc);
    }
    Some(())
}

impl From<Scalar> for ValueData {
    fn from(value: Scalar) -> Self {
        match value {
            Scalar::Bool(value) => Self::Bool(value),
            Scalar::Number(Number { nearest, remainder }) => Self::Number(nearest, remainder),
            Scalar::Text(text) => Self::Text(text),
        }
    }
}

impl From<ValueData> for Scalar {
    fn from(value: ValueData) -> Self {
        match value {
            ValueData::Bool(value) => Self::Bool(value),
            ValueData::Number(nearest, remainder) => Self::Number(Number { nearest, remainder }),
            ValueData::Text(text) => Self::Text(text),
        }
    }
}
