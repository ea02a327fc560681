//! Documents as JSON Lines: on each line an object with an array of vectors, or just the array.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::value::RawValue;

use super::Stream;
use super::lines::parse_lines;
use super::reader::{Document, Documents, Summary, same_dim};
use super::record::{Record, json_cause, parse_json, vectors_name};

pub(super) struct JsonVectors(Stream<(Document, Vec<Vec<f32>>)>);

impl JsonVectors {
    pub fn open(path: &Path, key: Option<&str>) -> Result<JsonVectors> {
        let (mut key, mut dim) = (key.map(str::to_owned), None);
        let documents = parse_lines(path, move |line| {
            let (record, rows) = parse_line(line, &mut key)?;
            rows.iter().try_for_each(|row| same_dim(&mut dim, row.len()))?;
            Ok((Document { rows: rows.len(), dim, record }, rows))
        });
        documents.map(JsonVectors)
    }
}

impl Documents for JsonVectors {
    fn summary(&self) -> Summary {
        Summary::default()
    }

    fn append_next(&mut self, vectors: &mut Vec<f32>) -> Result<Option<Document>> {
        let Some((document, rows)) = self.0.next().transpose()? else { return Ok(None) };
        rows.iter().for_each(|row| vectors.extend_from_slice(row));
        Ok(Some(document))
    }
}

/// The first line settles `key`, so that a later line without vectors cannot offer some other array.
fn parse_line(line: &str, key: &mut Option<String>) -> Result<(Record, Vec<Vec<f32>>)> {
    if after_bracket(line).is_some() {
        return Ok((Record::default(), parse_rows(line)?));
    }
    let entries: BTreeMap<String, &RawValue> = parse_json(line)?;
    let numeric = |json| after_bracket(json).is_some_and(|rest| rest.starts_with(|c| "[]-0123456789".contains(c)));
    let arrays: Vec<_> = entries.iter().filter(|(_, json)| numeric(json.get())).map(|(name, _)| &**name).collect();
    let name = &*key.insert(vectors_name(key.as_deref(), &arrays)?);
    let others = entries.iter().filter(|(other, _)| *other != name);
    let fields = others.map(|(name, json)| Ok((name.clone(), parse_json(json.get())?))).collect::<Result<_>>()?;
    Ok((Record::new(fields)?, parse_rows(entries[name].get())?))
}

fn after_bracket(json: &str) -> Option<&str> {
    json.trim_start().strip_prefix('[').map(str::trim_start)
}

fn parse_rows(json: &str) -> Result<Vec<Vec<f32>>> {
    let nested = after_bracket(json).is_some_and(|rest| rest.starts_with(['[', ']']));
    let rows = if nested { serde_json::from_str(json) } else { serde_json::from_str(json).map(|row| vec![row]) };
    rows.map_err(|error| {
        anyhow!("expected one document's vectors on each line, as lists of numbers: {}", json_cause(&error))
    })
}
