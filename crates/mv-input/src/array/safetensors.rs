//! Safetensors: a length, a JSON table of arrays, then their values, little-endian and in C order.
//! The `safetensors` crate wants the whole file as a slice, so the table is read here.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::element::{Element, Kind};
use super::stored::{Archive, Array, Data};
use crate::file::{self, shown};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(super) struct Safetensors {
    path: PathBuf,
    data_start: u64,
    data_bytes: u64,
    entries: BTreeMap<String, Box<RawValue>>,
}

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

impl Safetensors {
    pub fn open(path: &Path) -> Result<Safetensors> {
        let mut file = file::open(path)?;
        let mut length = [0; 8];
        file.read_exact(&mut length).context("too short for a safetensors file")?;
        let (length, rest) = (u64::from_le_bytes(length), file.metadata()?.len().saturating_sub(8));
        ensure!(length <= rest.min(MAX_HEADER_BYTES), "not a safetensors file: it claims a header of {length} bytes");
        let mut header = vec![0; length as usize];
        file.read_exact(&mut header)?;
        let entries = serde_json::from_slice(&header).context("the header is damaged")?;
        Ok(Safetensors { path: path.to_owned(), data_start: 8 + length, data_bytes: rest - length, entries })
    }
}

impl Archive for Safetensors {
    fn names(&self) -> Vec<String> {
        self.entries.keys().filter(|name| *name != "__metadata__").cloned().collect()
    }

    fn array(&mut self, name: &str) -> Result<Array> {
        let Entry { dtype, shape, data_offsets: [start, end] } = serde_json::from_str(self.entries[name].get())?;
        let held = self.data_bytes;
        ensure!(start <= end && end <= held, "it claims bytes {start} to {end}, but the file holds {held}");
        let element = element(&dtype).with_context(|| format!("unsupported element type {}", shown(&dtype)))?;
        let mut file = file::open(&self.path)?;
        file.seek(SeekFrom::Start(self.data_start + start))?;
        let data = Data::Stream(Box::new(file.take(end - start)));
        Array { shape, element, fortran_order: false, data }.checked(end - start)
    }
}

fn element(dtype: &str) -> Option<Element> {
    if dtype == "BOOL" {
        return Element::new(Kind::Bool, 1, false);
    }
    let kinds = [("F", Kind::Float), ("BF", Kind::BrainFloat), ("I", Kind::Signed), ("U", Kind::Unsigned)];
    let (kind, bits) = kinds.into_iter().find_map(|(prefix, kind)| Some((kind, dtype.strip_prefix(prefix)?)))?;
    Element::new(kind, bits.parse::<usize>().ok()? / 8, false)
}
