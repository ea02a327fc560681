//! Finds a checkpoint's files, in a folder or on the hub.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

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

type Find<'a> = Box<dyn Fn(&str) -> Result<Option<PathBuf>> + 'a>;

pub(crate) struct Checkpoint<'a> {
    /// Opens the same files again from any working directory.
    pub name: String,
    find: Find<'a>,
}

impl<'a> Checkpoint<'a> {
    #[cfg_attr(not(feature = "hub"), expect(unused_variables))]
    pub fn open(name_or_folder: &Path, progress: Progress<'a>) -> Result<Self> {
        if name_or_folder.is_dir() {
            let folder = name_or_folder.canonicalize().map_err(|cause| Error::file(name_or_folder, cause))?;
            let name = folder.display().to_string();
            let find = move |file: &str| Ok(Some(folder.join(file)).filter(|path| path.exists()));
            return Ok(Self { name, find: Box::new(find) });
        }
        #[cfg(feature = "hub")]
        if !name_or_folder.exists() {
            let snapshot = crate::hub::Hub::from_env().snapshot(&name_or_folder.to_string_lossy())?;
            return Ok(Self { name: snapshot.name(), find: Box::new(move |file| snapshot.find(file, progress)) });
        }
        Err(Error::NotFound(format!("{} is not a model's folder", name_or_folder.display())))
    }

    pub fn require(&self, file: &str) -> Result<PathBuf> {
        (self.find)(file)?.ok_or_else(|| Error::NotFound(format!("the model {} has no {file}", self.name)))
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        read_json(&self.require(file)?)
    }

    pub fn optional_json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        (self.find)(file)?.map(|path| read_json(&path)).transpose()
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).map_err(|cause| Error::file(path, cause))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| Error::file(path, cause))
}

/// Whether `name` can be one step of a path or an address without escaping or changing it.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c| c != '.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
