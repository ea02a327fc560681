//! Finds a checkpoint's files, in a folder or on the hub.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

/// How far the download of one file has come.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    /// The file's name in the checkpoint.
    pub file: &'a str,
    /// Bytes received so far.
    pub received: u64,
    /// The file's size, if the server gave it.
    pub total: Option<u64>,
}

pub(crate) type Progress<'a> = &'a dyn Fn(Download) -> ControlFlow<()>;

/// What is known of a file.
#[derive(Debug, PartialEq)]
pub(crate) enum Lookup {
    Found(PathBuf),
    Absent,
    /// It may exist, but cannot be had, for this reason.
    #[cfg_attr(not(feature = "hub"), expect(dead_code))]
    Unknown(String),
}

type Find<'a> = Box<dyn Fn(&str) -> Result<Lookup> + 'a>;

pub(crate) struct Checkpoint<'a> {
    /// Opens the same files again from any working directory.
    pub name: String,
    find: Find<'a>,
}

impl<'a> Checkpoint<'a> {
    pub fn new(name: String, find: impl Fn(&str) -> Result<Lookup> + 'a) -> Self {
        Self { name, find: Box::new(find) }
    }

    pub fn in_folder(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().map_err(|cause| Error::file(folder, cause))?;
        Ok(Self::new(folder.display().to_string(), move |file| look_at(folder.join(file))))
    }

    pub fn require(&self, file: &str) -> Result<PathBuf> {
        self.optional(file)?.ok_or_else(|| Error::NotFound(format!("the model {} has no {file}", self.name)))
    }

    /// A file that the checkpoint need not have, but that matters if it does.
    pub fn optional(&self, file: &str) -> Result<Option<PathBuf>> {
        match (self.find)(file)? {
            Lookup::Found(path) => Ok(Some(path)),
            Lookup::Absent => Ok(None),
            Lookup::Unknown(reason) => Err(Error::Unavailable { model: self.name.clone(), file: file.into(), reason }),
        }
    }

    /// A file that others can stand in for.
    pub fn if_available(&self, file: &str) -> Result<Option<PathBuf>> {
        Ok(if let Lookup::Found(path) = (self.find)(file)? { Some(path) } else { None })
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        read_json(&self.require(file)?)
    }

    pub fn optional_json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        self.optional(file)?.as_deref().map(read_json).transpose()
    }
}

/// A broken link is a file that is there and cannot be read.
fn look_at(path: PathBuf) -> Result<Lookup> {
    match path.symlink_metadata() {
        Ok(_) => Ok(Lookup::Found(path)),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(Lookup::Absent),
        Err(cause) => Err(Error::file(&path, cause)),
    }
}

/// Refuses settings that are given, and differ from the only value that is supported.
pub(crate) fn require_settings<const N: usize>(json: &Value, supported: [(&str, Value); N]) -> Result<()> {
    match supported.into_iter().find(|(key, expected)| !json[key].is_null() && json[key] != *expected) {
        Some((key, expected)) => Err(Error::Unsupported(format!("its {key} is {}, not {expected}", json[key]))),
        None => Ok(()),
    }
}

/// An environment variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn user_cache(variable: impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")))
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).map_err(|cause| Error::file(path, cause))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| Error::file(path, cause))
}

/// Whether `name` can be one step of a path or an address without escaping or changing it.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c| c != '.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
