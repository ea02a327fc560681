//! Documents that have been added but are in no segment yet.

use std::collections::HashMap;
use std::ops::Range;

use memmap2::Mmap;

use super::entry::Entry;
use super::policy::Size;
use crate::Result;
use crate::calibrate::Originals;
use crate::model::Stored;
use crate::snapshot::{RAW, Snapshot};
use crate::storage::folder::Folder;
use crate::storage::record::{Record, id_hash};
use crate::storage::spool::Spool;

/// Staged vectors may take this much disk. It is also the most that a codec is chosen on.
const MAX_VECTOR_BYTES: usize = 2 << 30;
/// Staged ids and metadata may take about this much memory.
pub(crate) const MAX_RECORD_BYTES: usize = 64 << 20;
/// What holding a staged document costs beside its record.
const OVERHEAD: usize = 200;

struct Pending {
    record: Vec<u8>,
    /// Raw, unless it was renamed.
    codec: u32,
    codes: Range<usize>,
    route: Option<(u32, Vec<u8>)>,
}

#[derive(Default)]
pub(crate) struct Staging {
    codes: Option<Spool>,
    documents: HashMap<String, Pending>,
    /// All that has been pushed, also what has left again.
    size: Size,
    record_bytes: usize,
}

impl Staging {
    pub(crate) fn push(
        &mut self,
        folder: &Folder,
        record: &Record,
        stored: Stored,
        route: Option<(u32, &[u8])>,
    ) -> Result<()> {
        let spool = match &mut self.codes {
            Some(spool) => spool,
            none => none.insert(Spool::scratch(folder)?),
        };
        let start = spool.len();
        spool.append(stored.codes)?;
        let codes = start..spool.len();
        // The next document may be floats, which are read in place.
        spool.append(&[0; 4][..codes.end.next_multiple_of(4) - codes.end])?;
        let route = route.map(|(router, route)| (router, route.to_vec()));
        self.record_bytes += route.as_ref().map_or(0, |(_, route)| route.len());
        self.size = self.size.plus(Size { documents: 1, vectors: stored.rows() });
        self.insert(record, Pending { record: Vec::new(), codec: stored.number, codes, route });
        Ok(())
    }

    fn insert(&mut self, record: &Record, pending: Pending) {
        let pending = Pending { record: record.to_bytes(), ..pending };
        self.record_bytes += pending.record.len() + record.id.len() + OVERHEAD;
        self.documents.insert(record.id.to_owned(), pending);
    }

    pub(crate) fn contains(&self, id: &str) -> bool {
        self.documents.contains_key(id)
    }

    pub(crate) fn record(&self, id: &str) -> Option<Record<'_>> {
        Record::from_bytes(&self.documents.get(id)?.record)
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.documents.values().filter_map(|pending| Record::from_bytes(&pending.record))
    }

    pub(crate) fn remove(&mut self, id: &str) -> bool {
        self.documents.remove(id).is_some()
    }

    /// Gives a document the id `new_id`, and any new metadata. It says whether there is such a document.
    pub(crate) fn relabel(&mut self, id: &str, new_id: &str, metadata: Option<&[u8]>) -> bool {
        let Some(mut pending) = self.documents.remove(id) else { return false };
        let bytes = std::mem::take(&mut pending.record);
        let old = Record::from_bytes(&bytes).expect("it was made from a record");
        self.insert(&Record { id: new_id, metadata: metadata.unwrap_or(old.metadata), ..old }, pending);
        true
    }

    pub(crate) fn is_full(&self) -> bool {
        self.record_bytes > MAX_RECORD_BYTES
            || self.codes.as_ref().is_some_and(|spool| spool.len() > MAX_VECTOR_BYTES)
            || !self.size.plus(Size { documents: 1, vectors: 1 }).fits_a_segment()
    }

    pub(crate) fn finish(self) -> Result<Staged> {
        Ok(Staged { codes: self.codes.map(Spool::into_map).transpose()?, documents: self.documents })
    }
}

/// Staged documents, readable.
pub(crate) struct Staged {
    codes: Option<Mmap>,
    documents: HashMap<String, Pending>,
}

impl Staged {
    fn codes_of(&self, pending: &Pending) -> &[u8] {
        &self.codes.as_deref().unwrap_or_default()[pending.codes.clone()]
    }

    /// In the order of a segment.
    pub(crate) fn entries<'a>(&'a self, snapshot: &'a Snapshot) -> Vec<Entry<'a>> {
        let mut entries = Vec::with_capacity(self.documents.len());
        for (id, pending) in &self.documents {
            let codec = snapshot.codec_numbered(pending.codec).expect("a draft keeps its codecs until it is committed");
            entries.push(Entry {
                hash: id_hash(id, snapshot.options().seed),
                record: pending.record[..].into(),
                stored: Stored { number: pending.codec, codec, codes: self.codes_of(pending) },
                route: pending.route.as_ref().map(|(router, route)| (*router, &route[..])),
                encode_with: None,
                origin: None,
            });
        }
        Entry::sort(&mut entries);
        entries
    }

    pub(crate) fn originals(&self) -> Originals<'_> {
        let raw = self.documents.iter().filter(|(_, pending)| pending.codec == RAW);
        raw.map(|(id, pending)| (id.as_str(), self.codes_of(pending))).collect()
    }
}
