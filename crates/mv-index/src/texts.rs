//! A document's text, which lies in its metadata.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::require;
use crate::passages::RESERVED_FIELDS;
use crate::{Document, Error, Result, SOURCE_FIELD, TEXT_FIELD};

/// Where a text is looked for. The second is where the LangChain store of release 0.1.0 kept it.
pub(crate) const TEXT_FIELDS: [&str; 2] = [TEXT_FIELD, "_page_content"];

/// The text in metadata as it is stored.
pub(crate) fn text_in(json: &[u8]) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Fields<'a> {
        #[serde(borrow, rename = "_text", alias = "_page_content", default)]
        text: Cow<'a, str>,
    }
    if json.is_empty() {
        return None;
    }
    match serde_json::from_slice::<Fields>(json) {
        Ok(fields) => Some(fields.text).filter(|text| !text.is_empty()),
        // It has both fields, or one that is no string.
        Err(_) => text_of(serde_json::from_slice(json).ok().as_ref()).map(|text| text.to_owned().into()),
    }
}

pub(crate) fn text_of(metadata: Option<&Value>) -> Option<&str> {
    TEXT_FIELDS.iter().find_map(|field| metadata?.get(field)?.as_str())
}

/// A document's metadata with its text, for [`Writer::add`](crate::Writer::add). Keywords search the text, and hits show
/// it.
pub fn with_text(metadata: Option<Value>, text: impl Into<String>) -> Result<Value> {
    let mut fields = match metadata {
        None | Some(Value::Null) => Map::new(),
        Some(Value::Object(fields)) => fields,
        Some(_) => return Err(Error::Invalid("its metadata must be a JSON object".into())),
    };
    for field in RESERVED_FIELDS {
        require!(!fields.contains_key(field), "the field {field:?} is reserved; rename it");
    }
    fields.insert(TEXT_FIELD.into(), text.into().into());
    Ok(fields.into())
}

/// Undoes [`with_text`], and returns the text. The metadata of a passage, which names its source, stays whole.
pub fn take_text(metadata: &mut Option<Value>) -> Option<String> {
    let text = text_of(metadata.as_ref())?.to_owned();
    let fields = metadata.as_mut()?.as_object_mut()?;
    if !fields.contains_key(SOURCE_FIELD) && fields.get(TEXT_FIELD).is_some_and(Value::is_string) {
        fields.remove(TEXT_FIELD);
    }
    metadata.take_if(|fields| fields.as_object().is_some_and(Map::is_empty));
    Some(text)
}

impl Document {
    /// The same document [with this text](with_text) in its metadata. Give any other metadata first.
    pub fn with_text(self, text: impl Into<String>) -> Result<Self> {
        let metadata = with_text(self.metadata, text).map_err(Error::in_document(&self.id))?;
        Ok(Self { metadata: Some(metadata), ..self })
    }

    /// Its text, if it has one.
    pub fn text(&self) -> Option<&str> {
        text_of(self.metadata.as_ref())
    }
}
