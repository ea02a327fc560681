//! What a passage's metadata says of its file. Indexes store these fields by name.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::FILE_FIELD;

/// A place in a file: where a passage starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Absolute, and valid UTF-8.
    pub path: PathBuf,
    /// From 1.
    pub line: usize,
    pub byte: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_utf16: bool,
    /// Only a text's first passage has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
}

/// How a file was when it was last looked at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    /// The folder that was added or synced.
    pub folder: PathBuf,
    /// The file system that the folder was on.
    pub device: u64,
    /// While this is the same, the file need not be read.
    pub stamp: Option<String>,
    /// Of its bytes.
    pub hash: String,
    /// The length of its passages, if that was asked for.
    pub passage_tokens: Option<usize>,
}

impl Origin {
    pub fn of(fields: &Map<String, Value>) -> Option<Self> {
        Self::deserialize(fields.get(FILE_FIELD)?).ok()
    }

    /// The place just past `text`, which starts here.
    pub fn after(&self, text: &str) -> Self {
        let (line, byte) = (self.line + text.matches('\n').count(), self.byte + self.bytes_in(text));
        Self { path: self.path.clone(), line, byte, is_utf16: self.is_utf16, version: None }
    }

    /// The bytes of the file for a range of `text`, which starts here.
    pub fn span(&self, text: &str, range: Range<usize>) -> Range<usize> {
        let start = self.byte + self.bytes_in(&text[..range.start]);
        start..start + self.bytes_in(&text[range])
    }

    fn bytes_in(&self, text: &str) -> usize {
        if self.is_utf16 { 2 * text.encode_utf16().count() } else { text.len() }
    }
}
