//! What a JSON line or a table's row says about one document, apart from its vectors.

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::file::shown;

pub(super) type Fields = Map<String, Value>;

/// Names of the id field, best first.
const ID_NAMES: [&str; 9] = ["_id", "id", "doc_id", "docid", "docno", "pid", "query_id", "query-id", "qid"];
const VECTOR_NAMES: [&str; 5] = ["vectors", "embeddings", "vector", "embedding", "emb"];

#[derive(Debug, Default)]
pub(super) struct Record {
    pub id: Option<String>,
    pub fields: Fields,
}

impl Record {
    /// Takes out the id, and lifts the entries of a `metadata` object up among the other fields.
    pub fn new(mut fields: Fields) -> Result<Record> {
        let id = match id_name(fields.keys()).and_then(|name| fields.remove(&name)) {
            None => None,
            Some(Value::String(id)) => Some(id),
            Some(Value::Number(id)) if !id.is_f64() => Some(id.to_string()),
            Some(other) => bail!("the id must be text or a 64-bit integer, not {}", shown(&other.to_string())),
        };
        if let Some(Value::Object(_) | Value::Null) = fields.get("metadata")
            && let Some(Value::Object(inner)) = fields.remove("metadata")
        {
            for (name, value) in inner {
                if fields.get(&name).is_some_and(|outer| *outer != value) {
                    bail!("{} has one value inside \"metadata\" and another outside it", shown(&name));
                }
                fields.insert(name, value);
            }
        }
        Ok(Record { id, fields })
    }

    pub fn from_json(line: &str) -> Result<Record> {
        Record::new(parse_json(line)?)
    }
}

/// The one of `names` that is earliest in `wanted`, ignoring case.
pub(super) fn find_name(wanted: &[&str], names: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    let rank = |name: &str| wanted.iter().position(|wanted| wanted.eq_ignore_ascii_case(name));
    names.into_iter().filter_map(|name| Some((rank(name.as_ref())?, name.as_ref().to_owned()))).min().map(|best| best.1)
}

pub(super) fn id_name(names: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    find_name(&ID_NAMES, names)
}

/// Which of the `candidates` holds the vectors: the one asked for, the only one, or one with a usual name.
pub(super) fn vectors_name(key: Option<&str>, candidates: &[&str]) -> Result<String> {
    let found = match (key, candidates) {
        (Some(key), _) => candidates.contains(&key).then(|| key.to_owned()),
        (None, [only]) => Some(only.to_string()),
        (None, _) => find_name(&VECTOR_NAMES, candidates),
    };
    found.ok_or_else(|| {
        let names = candidates.iter().take(10).map(|name| shown(name)).collect::<Vec<_>>().join(", ");
        match key {
            _ if candidates.is_empty() => anyhow!("found no array of vectors"),
            Some(key) => anyhow!("found no vectors named {}, only {names}", shown(key)),
            None => anyhow!("the vectors could be any of {names}; give the key of one"),
        }
    })
}

pub(super) fn parse_json<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T> {
    serde_json::from_str(line).map_err(|error| {
        anyhow!("not valid JSON Lines (one object on each line): {} at column {}", json_cause(&error), error.column())
    })
}

/// Without serde's "at line 1", which is not the file's line.
pub(super) fn json_cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    format!("{:.200}", message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
}
