//! Formats that hold dense arrays. Each one only finds an array; decoding and dividing are shared.

mod companions;
mod documents;
mod element;
mod fvecs;
mod npy;
mod npz;
mod safetensors;
mod stored;
mod values;

use std::path::Path;

use anyhow::{Context, Result};
pub(crate) use companions::Companions;
use documents::ArrayDocuments;
pub(crate) use npy::open as open_npy;
use stored::{Archive, Array};

use crate::file::{extension, shown};
use crate::names::{self, MASKS};
use crate::options::Options;

const DOCLENS: [&str; 7] = ["doclens", "doclengths", "lengths", "lens", "querylens", "seqlens", "seqlengths"];
const IDS: [&str; 5] = ["ids", "docids", "pids", "queryids", "qids"];

/// Nothing if the extension is not an array format's.
pub(crate) fn open(path: &Path, companions: Companions, options: &Options) -> Result<Option<ArrayDocuments>> {
    let documents = match extension(path).as_str() {
        "npy" => ArrayDocuments::new(npy::open(path)?, companions, options),
        "fvecs" => ArrayDocuments::new(fvecs::open(path)?, companions, options),
        "npz" => open_archive(npz::Npz::open(path)?, companions, options),
        "safetensors" => open_archive(safetensors::Safetensors::open(path)?, companions, options),
        _ => return Ok(None),
    };
    documents.map(Some)
}

fn open_archive(mut archive: impl Archive, mut companions: Companions, options: &Options) -> Result<ArrayDocuments> {
    let names = archive.names();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let named_ids = options.id_fields.iter().map(String::as_str).find(|name| names.contains(name));
    let ids = named_ids.or_else(|| names::find(&IDS, &names));
    let (doclens, mask) = (names::find(&DOCLENS, &names), names::find(&MASKS, &names));
    let others: Vec<&str> = names.iter().copied().filter(|name| ![doclens, ids].contains(&Some(name))).collect();
    let vectors = names::vectors(&others, options)?;

    if let (None, Some(name)) = (&companions.doclens, doclens) {
        companions.doclens = Some(member(&mut archive, name, Array::into_lengths)?);
    }
    if let (None, Some(name)) = (&companions.mask, mask) {
        // Beside one pooled vector for each text, the mask is that of the tokens that went into it.
        let is_pooled = archive.array(name)?.shape.len() == 2 && archive.array(vectors)?.shape.len() == 2;
        if !is_pooled || companions.doclens.is_some() {
            companions.mask = Some(member(&mut archive, name, Array::into_mask)?);
        }
    }
    let mut documents = member(&mut archive, vectors, |array| ArrayDocuments::new(array, companions, options))?;
    if let Some(name) = ids {
        documents.set_ids(member(&mut archive, name, Array::into_ids)?, named_ids.is_some())?;
    }
    Ok(documents)
}

fn member<T>(archive: &mut impl Archive, name: &str, read: impl FnOnce(Array) -> Result<T>) -> Result<T> {
    archive.array(name).and_then(read).with_context(|| format!("array {}", shown(name)))
}
