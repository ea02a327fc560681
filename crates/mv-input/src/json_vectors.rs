//! Documents as JSON: each an object with an array of vectors, or just the array.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::value::RawValue;

use crate::documents::{Document, Documents, Summary, same_dim};
use crate::file::Stream;
use crate::json::{Item, json_cause, parse_json, read_items};
use crate::names;
use crate::options::Options;
use crate::record::{Fields, Record};

pub(crate) struct JsonVectors {
    items: Stream<Item>,
    /// The first record settles the vectors' field, so that a later one without it cannot offer some other array.
    options: Options,
    dim: Option<usize>,
}

impl JsonVectors {
    pub fn open(path: &Path, options: &Options) -> Result<JsonVectors> {
        Ok(JsonVectors { items: read_items(path)?, options: options.clone(), dim: None })
    }

    fn append(&mut self, json: &str, vectors: &mut Vec<f32>) -> Result<Document> {
        let (record, rows) = if after_bracket(json).is_some() { (Record::default(), json) } else { self.split(json)? };
        let rows = parse_rows(rows)?;
        for row in &rows {
            same_dim(&mut self.dim, row.len())?;
            vectors.extend_from_slice(row);
        }
        Ok(Document::of_record(rows.len(), self.dim, record))
    }

    /// An object's other fields, and its vectors.
    fn split<'a>(&mut self, json: &'a str) -> Result<(Record, &'a str)> {
        let entries: BTreeMap<String, &RawValue> = parse_json(json)?;
        let arrays: Vec<_> =
            entries.iter().filter(|(_, json)| is_numeric(json.get())).map(|(name, _)| &**name).collect();
        let chosen = names::vectors(&arrays, &self.options)?;
        self.options.vector_field = Some(chosen.to_owned());
        let mut fields = Fields::new();
        for (name, json) in entries.iter().filter(|(name, _)| *name != chosen) {
            fields.insert(name.clone(), parse_json(json.get())?);
        }
        Ok((Record::new(fields, &self.options)?, entries[chosen].get()))
    }
}

impl Documents for JsonVectors {
    fn summary(&self) -> Summary {
        Summary::default()
    }

    fn append_next(&mut self, vectors: &mut Vec<f32>) -> Result<Option<Document>> {
        let Some(Item { place, json }) = self.items.next().transpose()? else { return Ok(None) };
        self.append(&json, vectors).map(Some).context(place)
    }
}

fn after_bracket(json: &str) -> Option<&str> {
    json.trim_start().strip_prefix('[').map(str::trim_start)
}

fn is_numeric(json: &str) -> bool {
    after_bracket(json).is_some_and(|rest| rest.starts_with(|c| "[]-0123456789".contains(c)))
}

fn parse_rows(json: &str) -> Result<Vec<Vec<f32>>> {
    let nested = after_bracket(json).is_some_and(|rest| rest.starts_with(['[', ']']));
    let rows = if nested { serde_json::from_str(json) } else { serde_json::from_str(json).map(|row| vec![row]) };
    rows.map_err(|error| anyhow!("expected one document's vectors, as lists of finite numbers: {}", json_cause(&error)))
}
