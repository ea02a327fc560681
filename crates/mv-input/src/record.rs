//! What a JSON object or a row says about one document, apart from its vectors.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::file::{Place, listed, shown};
use crate::names::{self, IdFields, MASKS};
use crate::options::{Choice, Options};

/// Stands between the parts of an id that is made from several fields.
const ID_JOINT: &str = "#";

pub(crate) type Fields = Map<String, Value>;

/// A record as its format gives it.
pub(crate) struct Row {
    pub place: Place,
    pub fields: Fields,
}

pub(crate) fn names_of(fields: &Fields) -> Vec<&str> {
    fields.keys().map(String::as_str).collect()
}

#[derive(Debug, Default, Deserialize, Serialize)]
pub(crate) struct Record {
    pub id: Option<String>,
    /// Whether the id is from the fields that the options name. Of two files that are joined, one may lack those.
    pub has_named_id: bool,
    pub fields: Fields,
}

impl Record {
    /// Takes out the id, and lifts the entries of a `metadata` object up among the other fields.
    pub fn new(mut fields: Fields, options: &Options) -> Result<Record> {
        let chosen = names::id(&names_of(&fields), options);
        let has_named_id = matches!(chosen, IdFields::Named);
        let id_fields = match chosen {
            IdFields::None => Vec::new(),
            IdFields::Named => options.id_fields.clone(),
            IdFields::One(name) => vec![name.to_owned()],
            IdFields::Part { part, .. } if !is_count(&fields[part]) => vec![part.to_owned()],
            IdFields::Part { document, part } => {
                let (whole, number) = (shown(document), shown(part));
                options
                    .notes
                    .add(format!("{number} may start again in each {whole}, so ids join both with {ID_JOINT}"));
                vec![document.to_owned(), part.to_owned()]
            }
        };
        let parts = id_fields.iter().map(|name| id_text(name, &fields[name])).collect::<Result<Vec<_>>>()?;
        if let [only] = &id_fields[..] {
            fields.remove(only);
        }
        lift_metadata(&mut fields)?;
        Ok(Record { id: (!parts.is_empty()).then(|| parts.join(ID_JOINT)), has_named_id, fields })
    }

    pub fn require_named_id(&self, options: &Options) -> Result<()> {
        if self.has_named_id || options.id_fields.is_empty() {
            return Ok(());
        }
        let named: Vec<&str> = options.id_fields.iter().map(String::as_str).collect();
        bail!(
            "the id is to come from {}, but the other fields are [{}]",
            listed(&named),
            listed(&names_of(&self.fields))
        )
    }

    /// Takes out a field with a mask's name, if it has a 0 or a 1 for each of the document's rows.
    pub fn take_mask(&mut self, rows: usize) -> Option<Vec<bool>> {
        let name = names::find(&MASKS, &names_of(&self.fields))?.to_owned();
        let entries = self.fields[&name].as_array().filter(|entries| entries.len() == rows)?;
        let mask = entries.iter().map(mask_entry).collect::<Option<_>>()?;
        self.fields.remove(&name);
        Some(mask)
    }
}

fn mask_entry(entry: &Value) -> Option<bool> {
    let number = entry.as_f64().filter(|number| [0.0, 1.0].contains(number));
    entry.as_bool().or(number.map(|number| number == 1.0))
}

fn is_count(value: &Value) -> bool {
    value.is_number() || value.as_str().is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
}

pub(crate) fn id_text(name: &str, value: &Value) -> Result<String> {
    let problem = match value {
        Value::String(id) if !id.is_empty() => return Ok(id.clone()),
        Value::Number(id) if !id.is_f64() => return Ok(id.to_string()),
        Value::String(_) | Value::Null => "is empty".to_owned(),
        other => format!("must be text or an integer, not {}", shown(&other.to_string())),
    };
    Err(Choice::IdField.needed(format!("the id in {} {problem}", shown(name))))
}

fn lift_metadata(fields: &mut Fields) -> Result<()> {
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
    Ok(())
}
