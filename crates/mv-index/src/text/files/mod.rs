//! Texts that are files. What is known of a file lies in its passages' metadata, so it commits with them.
//!
//! A file is known by its absolute path. Its id is its path within the folder, unless that is another text's id.

mod contents;
mod folder;
mod known;
mod naming;
mod plan;
mod sync;

use std::path::PathBuf;
use std::{fmt, io};

pub use folder::{Folder, Selection};
use serde_json::{Map, Value, json};
pub use sync::{SyncOptions, Synced, sync};

use self::contents::Contents;
use self::folder::File;
use self::known::Known;
use self::naming::{Naming, Unrecorded};
use super::add::Batch;
use super::{Added, Length, TextIndex};
use crate::passages::origin::{Origin, Version};
use crate::{FILE_FIELD, Progress, Result, Writer};

/// A file or folder that was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// Within the folder.
    pub path: PathBuf,
    /// Why.
    pub reason: Reason,
}

/// Why a file was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is hidden, or a `.gitignore` or the [`Selection`] rules it out.
    Ignored,
    /// It is a symbolic link, and those are not followed.
    Link,
    /// It is a link to nothing, or to a folder above it.
    BrokenLink,
    /// It is a pipe, a socket or a device.
    Special,
    /// It holds zero bytes, as no text does.
    Binary,
    /// It is in some other encoding than UTF-8 or UTF-16.
    NotUtf8,
    /// It is over [`Selection::max_file_bytes`].
    TooLarge,
    /// Its path is not UTF-8, or holds U+001F.
    OddName,
    /// The system refused to read it. What the index has of it stays.
    Unreadable(io::ErrorKind),
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Ignored => "ignored",
            Self::Link => "a link",
            Self::BrokenLink => "a broken link",
            Self::Special => "not a regular file",
            Self::Binary => "binary",
            Self::NotUtf8 => "not UTF-8",
            Self::TooLarge => "over the size limit",
            Self::OddName => "its name cannot be an id",
            Self::Unreadable(kind) => return write!(out, "unreadable: {kind}"),
        })
    }
}

impl From<io::Error> for Reason {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error.kind())
    }
}

impl Version {
    fn new(folder: &Folder, contents: &Contents, length: Length) -> Self {
        Self {
            folder: folder.root.clone(),
            device: folder.device,
            stamp: contents.stamp.clone(),
            hash: contents.hash.clone(),
            passage_tokens: if let Length::SplitAt(tokens) = length { Some(tokens) } else { None },
        }
    }
}

impl Origin {
    fn put_in(&self, fields: &mut Map<String, Value>) {
        fields.insert(FILE_FIELD.into(), json!(self));
    }
}

impl TextIndex {
    /// Encodes every file of a folder, as part of the caller's transaction, and deletes nothing. Files that turn out
    /// not to be texts join [`Folder::skipped`].
    pub fn add_files(
        &self,
        writer: &mut Writer,
        folder: &mut Folder,
        length: Length,
        progress: &Progress,
    ) -> Result<Added> {
        let known = Known::in_folder(&self.index, folder)?;
        let mut naming = Naming::new(&self.index, Unrecorded::AreReplaced);
        let mut batch = Batch::new(self, length, folder.files.len(), progress)?;
        for file in &folder.files {
            match folder.read(file) {
                Ok(contents) => {
                    let id = naming.id_for(file, known.texts.get(&file.path), &contents.text)?;
                    push_file(&mut batch, writer, &id, file, &contents, Version::new(folder, &contents, length))?;
                }
                Err(reason) => folder.skipped.push(file.skipped(reason)),
            }
        }
        batch.write(writer)?;
        Ok(batch.added)
    }
}

fn push_file(
    batch: &mut Batch,
    writer: &mut Writer,
    id: &str,
    file: &File,
    contents: &Contents,
    version: Version,
) -> Result<()> {
    let (mut origin, mut passed) = (contents.origin(&file.path), 0);
    let mut version = Some(version);
    batch.push(writer, id, &contents.text, |start| {
        origin = origin.after(&contents.text[passed..start]);
        passed = start;
        let mut fields = Map::new();
        Origin { version: version.take(), ..origin.clone() }.put_in(&mut fields);
        fields
    })
}
