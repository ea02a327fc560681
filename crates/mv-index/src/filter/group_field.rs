//! The field that a search groups by, for callers that merge the hits of several indexes.

use std::fmt;

use serde_json::Value;

use super::extract::extract;
use super::scalar::{Number, Scalar};
use super::{FieldPath, parse_field};

/// A field as [`SearchOptions::group_by`](crate::SearchOptions::group_by) names it. It is shown as a filter would name it.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupField(FieldPath);

impl GroupField {
    /// Any text names a field.
    pub fn new(name: &str) -> Self {
        Self(parse_field(name))
    }

    /// What this JSON object holds there, as a list that is equal for two documents just if they are in one group. An
    /// empty one puts a document in no group with others.
    pub fn values_in(&self, json: &str) -> Value {
        let mut values = Vec::new();
        extract(json.as_bytes(), &self.0, &mut values);
        values.sort();
        values.dedup();
        values.into_iter().map(to_json).collect()
    }
}

fn to_json(value: Scalar) -> Value {
    match value {
        Scalar::Bool(value) => value.into(),
        Scalar::Text(text) => String::from(text).into(),
        Scalar::Number(Number { nearest, remainder: 0 }) => nearest.into(),
        Scalar::Number(Number { nearest, remainder }) => {
            serde_json::Number::from_i128(nearest as i128 + i128::from(remainder)).map_or(Value::Null, Value::Number)
        }
    }
}

impl fmt::Display for GroupField {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted: Vec<String> = self.0.iter().map(|key| format!("\"{}\"", key.replace('"', "\"\""))).collect();
        out.write_str(&quoted.join("."))
    }
}
