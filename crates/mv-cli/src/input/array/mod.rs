//! Formats that hold dense arrays. Each one only finds an [`Array`]; decoding and dividing are shared.

mod documents;
mod element;
mod fvecs;
mod npy;
mod npz;
mod safetensors;
mod values;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub(super) use npy::open as open_npy;

use super::file::{extension, shown};
use super::lists::length;
use super::record::{find_name, vectors_name};
use documents::ArrayDocuments;
use element::Element;

const DOCLENS_NAMES: [&str; 4] = ["doclens", "doc_lens", "lengths", "lens"];
const IDS_NAMES: [&str; 2] = ["ids", "doc_ids"];

/// An array's bytes, from the first value on.
enum Data {
    File(File),
    Stream(Box<dyn Read + Send>),
}

impl Read for Data {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        match self {
            Data::File(file) => file.read(buffer),
            Data::Stream(stream) => stream.read(buffer),
        }
    }
}

pub(super) struct Array {
    shape: Vec<usize>,
    element: Element,
    fortran_order: bool,
    data: Data,
}

impl Array {
    /// Holds the claimed shape to the bytes that are there, before anything is allocated for it.
    fn checked(self, available: u64) -> Result<Array> {
        let needed = self.shape.iter().try_fold(self.element.bytes, |bytes, &extent| bytes.checked_mul(extent));
        let needed = needed.with_context(|| format!("the shape {:?} is impossibly large", self.shape))?;
        ensure!(
            needed as u64 == available,
            "the shape {:?} needs {needed} bytes, but there are {available}",
            self.shape
        );
        Ok(self)
    }

    pub fn into_lengths(self) -> Result<Vec<usize>> {
        self.into_list(|element, bytes| length(element.number(bytes)?))
    }

    pub fn into_ids(self) -> Result<Vec<String>> {
        self.into_list(Element::text)
    }

    fn into_list<T>(mut self, decode: impl Fn(Element, &[u8]) -> Result<T>) -> Result<Vec<T>> {
        let is_list = self.shape.iter().filter(|&&extent| extent != 1).count() <= 1;
        ensure!(is_list, "expected one entry per document, but the shape is {:?}", self.shape);
        let mut bytes = Vec::new();
        self.data.read_to_end(&mut bytes)?;
        let entries = bytes.chunks_exact(self.element.bytes).zip(1u64..);
        entries.map(|(bytes, entry)| decode(self.element, bytes).with_context(|| format!("entry {entry}"))).collect()
    }
}

/// A file of named arrays.
trait Archive {
    fn names(&self) -> Vec<String>;
    fn array(&mut self, name: &str) -> Result<Array>;
}

/// Nothing if the extension is not an array format's.
pub(super) fn open(path: &Path, key: Option<&str>, doclens: Option<Vec<usize>>) -> Result<Option<ArrayDocuments>> {
    let documents = match extension(path).as_str() {
        "npy" => ArrayDocuments::new(npy::open(path)?, doclens, None),
        "fvecs" => ArrayDocuments::new(fvecs::open(path)?, doclens, None),
        "npz" => open_archive(npz::Npz::open(path)?, key, doclens),
        "safetensors" => open_archive(safetensors::Safetensors::open(path)?, key, doclens),
        _ => return Ok(None),
    };
    documents.map(Some)
}

fn open_archive(mut archive: impl Archive, key: Option<&str>, doclens: Option<Vec<usize>>) -> Result<ArrayDocuments> {
    let names = archive.names();
    let (doclens_name, ids_name) = (find_name(&DOCLENS_NAMES, &names), find_name(&IDS_NAMES, &names));
    let others = names.iter().filter(|name| ![doclens_name.as_ref(), ids_name.as_ref()].contains(&Some(name)));
    let name = vectors_name(key, &others.map(String::as_str).collect::<Vec<_>>())?;
    let doclens = match doclens {
        None => doclens_name.map(|name| member(&mut archive, &name, Array::into_lengths)).transpose()?,
        given => given,
    };
    let ids = ids_name.map(|name| member(&mut archive, &name, Array::into_ids)).transpose()?;
    member(&mut archive, &name, |vectors| ArrayDocuments::new(vectors, doclens, ids))
}

fn member<T>(archive: &mut impl Archive, name: &str, read: impl FnOnce(Array) -> Result<T>) -> Result<T> {
    archive.array(name).and_then(read).with_context(|| format!("array {}", shown(name)))
}
