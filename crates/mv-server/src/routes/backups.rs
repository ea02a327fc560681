//! Backing up and restoring.

use std::time::SystemTime;

use chrono::{DateTime, Utc};
use mv_index::Index;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::http::Nothing;
use crate::limits::MAX_NAME_BYTES;
use crate::problem::Result;
use crate::store::Name;
use crate::wire::IndexInfo;

#[derive(Serialize, JsonSchema)]
pub struct Backup {
    name: String,
    /// Each passage of a text counts.
    documents: usize,
    bytes: u64,
}

fn describe(name: Name, copy: &Index) -> Result<Backup> {
    let info = copy.info()?;
    Ok(Backup { name: name.to_string(), documents: info.documents, bytes: info.bytes })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBackup {
    /// It must be free. The default is the index's name and the time.
    name: Option<String>,
}

fn dated(index: &str) -> String {
    let time = DateTime::<Utc>::from(SystemTime::now()).format("-%Y%m%dT%H%M%S%.3fZ").to_string();
    index[..index.floor_char_boundary(MAX_NAME_BYTES - time.len())].to_owned() + &time
}

pub fn make(call: &Call, new: NewBackup) -> Result<Backup> {
    let served = call.served()?;
    let name = new.name.unwrap_or_else(|| dated(&call.path.name));
    let name = Name::new(&name)?;
    describe(name, &call.state.backups.make(&served.index, name, &call.progress)?)
}

#[derive(Serialize, JsonSchema)]
pub struct Backups {
    /// In the order of their names.
    backups: Vec<Backup>,
}

pub fn list(call: &Call, _: Nothing) -> Result<Backups> {
    Ok(Backups { backups: call.state.backups.all(describe)? })
}

pub fn delete(call: &Call, _: Nothing) -> Result<Nothing> {
    call.state.backups.remove(call.name()?).map(|()| Nothing {})
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restoration {
    /// The name of the new index. It must be free.
    index: String,
}

pub fn restore(call: &Call, restoration: Restoration) -> Result<IndexInfo> {
    let (catalog, name) = (&call.state.catalog, Name::new(&restoration.index)?);
    call.state.backups.open(call.name()?)?.backup(catalog.path(name), &call.progress)?;
    IndexInfo::of(&catalog.get(name)?.index)
}
