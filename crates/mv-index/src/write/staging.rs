//! Documents that have been added but are in no segment yet.

use std::collections::HashMap;
use std::ops::Range;

use memmap2::Mmap;

use super::rewrite::Entry;
use crate::Result;
use crate::calibrate::Originals;
use crate::model::Codec;
use crate::snapshot::{RAW, Stored};
use crate::storage::folder::Folder;
use crate::storage::record::{Record, id_hash};
use crate::storage::spool::Spool;

/// Staged vectors may take this much disk. It is also the most that a codec is chosen on.
const MAX_VECTOR_BYTES: usize = 2 << 30;
/// Staged ids and metadata may take about this much memory.
const MAX_RECORD_BYTES: usize = 64 << 20;
/// What holding a staged document costs beside its record.
const OVERHEAD: usize = 160;

struct Pending {
    record: Vec<u8>,
    bytes: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Staging {
    vectors: Option<Spool>,
    documents: HashMap<String, Pending>,
    record_bytes: usize,
}

impl Staging {
    pub(crate) fn push(&mut self, folder: &Folder, record: &Record, vectors: &[f32]) -> Result<()> {
        let spool = match &mut self.vectors {
            Some(spool) => spool,
            none => none.insert(Spool::scratch(folder)?),
        };
        let start = spool.len();
        spool.append(bytemuck::cast_slice(vectors))?;
        let pending = Pending { record: record.to_bytes(), bytes: start..spool.len() };
        self.record_bytes += pending.record.len() + record.id.len() + OVERHEAD;
        self.documents.insert(record.id.to_owned(), pending);
        Ok(())
    }

    pub(crate) fn remove(&mut self, id: &str) -> bool {
        self.documents.remove(id).is_some()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.record_bytes > MAX_RECORD_BYTES
            || self.vectors.as_ref().is_some_and(|spool| spool.len() > MAX_VECTOR_BYTES)
    }

    pub(crate) fn finish(self) -> Result<Staged> {
        Ok(Staged { vectors: self.vectors.map(Spool::into_map).transpose()?, documents: self.documents })
    }
}

/// Staged documents, readable.
pub(crate) struct Staged {
    vectors: Option<Mmap>,
    documents: HashMap<String, Pending>,
}

impl Staged {
    fn vectors_of(&self, pending: &Pending) -> &[u8] {
        &self.vectors.as_deref().unwrap_or_default()[pending.bytes.clone()]
    }

    /// In the order of a segment.
    pub(crate) fn entries<'a>(&'a self, raw: &'a Codec, seed: u64) -> Vec<Entry<'a>> {
        let entry = |(id, pending): (&String, &'a Pending)| Entry {
            hash: id_hash(id, seed),
            record: &pending.record,
            stored: Stored { number: RAW, codec: raw, codes: self.vectors_of(pending) },
            route: None,
            encodes: false,
        };
        let mut entries: Vec<Entry> = self.documents.iter().map(entry).collect();
        Entry::sort(&mut entries);
        entries
    }

    pub(crate) fn originals(&self) -> Originals<'_> {
        self.documents.iter().map(|(id, pending)| (id.as_str(), self.vectors_of(pending))).collect()
    }
}
