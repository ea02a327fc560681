//! Reads one field out of a document's JSON, skipping the rest without building it.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::scalar::{Number, Scalar};

/// Whether the field at `path` is there and not null. If so, `values` holds its scalars, with arrays flattened.
pub(super) fn extract(json: &[u8], path: &[String], values: &mut Vec<Scalar>) -> bool {
    values.clear();
    let Ok(json) = str::from_utf8(json) else { return false };
    let mut reader = serde_json::Deserializer::from_str(json);
    !json.is_empty() && reader.deserialize_map(Field { path, values }).unwrap_or(false) && reader.end().is_ok()
}

/// Follows what is left of the path, and yields whether it found anything but null.
struct Field<'s> {
    path: &'s [String],
    values: &'s mut Vec<Scalar>,
}

impl Field<'_> {
    fn scalar<E>(self, value: Scalar) -> Result<bool, E> {
        self.values.extend(self.path.is_empty().then_some(value));
        Ok(self.path.is_empty())
    }
}

impl<'de> DeserializeSeed<'de> for Field<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<bool, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Field<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<bool, E> {
        Ok(false)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<bool, E> {
        self.scalar(Scalar::Bool(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<bool, E> {
        self.scalar(Scalar::Number(Number::whole(value.into())))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<bool, E> {
        self.scalar(Scalar::Number(Number::whole(value.into())))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<bool, E> {
        self.scalar(Scalar::Number(Number::float(value)))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<bool, E> {
        self.scalar(Scalar::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<bool, A::Error> {
        let mut found = self.path.is_empty();
        while let Some(in_item) = items.next_element_seed(Field { path: self.path, values: self.values })? {
            found |= in_item;
        }
        Ok(found)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<bool, A::Error> {
        let Some((key, path)) = self.path.split_first() else { return IgnoredAny.visit_map(entries).map(|_| true) };
        let (mut found, earlier) = (false, self.values.len());
        while let Some(wanted) = entries.next_key_seed(KeyIs(key))? {
            if wanted {
                // Of a repeated key the last counts, as it does in the metadata returned with a hit.
                self.values.truncate(earlier);
                found = entries.next_value_seed(Field { path, values: self.values })?;
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }
}

/// Compares a key without copying it.
struct KeyIs<'s>(&'s str);

impl<'de> DeserializeSeed<'de> for KeyIs<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<bool, D::Error> {
        reader.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyIs<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<bool, E> {
        Ok(key == self.0)
    }
}
