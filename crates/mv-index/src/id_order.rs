//! A segment's documents in the order of their items' ids, so that a page of a list reads only its own.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::Result;
use crate::passages::item_id;
use crate::storage::segment::SegmentFile;

/// From one document in so many on, reading their records in order beats fetching each.
const READ_AHEAD_SHARE: usize = 32;

/// Made once pages have read as many ids as making it does, so a process that lists a few documents never pays.
#[derive(Default)]
pub(crate) struct IdOrder {
    docs: OnceLock<Vec<u32>>,
    ids_read: AtomicUsize,
}

impl IdOrder {
    /// All documents, deleted ones included. None if the `wanted` number of them are better [`sorted_by_id`] alone.
    pub(crate) fn for_listing(&self, segment: &SegmentFile, wanted: usize) -> Result<Option<&[u32]>> {
        if self.docs.get().is_none() && self.ids_read.fetch_add(wanted, Relaxed) + wanted >= segment.len() {
            let sorted = sorted_by_id(segment, 0..segment.len() as u32)?;
            let _ = self.docs.set(sorted.iter().map(|(_, doc)| *doc).collect());
        }
        Ok(self.docs.get().map(Vec::as_slice))
    }
}

/// No patch moves a document to another item, so the record that was written tells.
pub(crate) fn item_id_of(segment: &SegmentFile, doc: u32) -> Result<&str> {
    Ok(item_id(&segment.written_record(doc)?))
}

/// Each of these documents with its item's id, in the order of those.
pub(crate) fn sorted_by_id(
    segment: &SegmentFile,
    docs: impl ExactSizeIterator<Item = u32>,
) -> Result<Vec<(&str, u32)>> {
    let _ahead = (docs.len() >= segment.len() / READ_AHEAD_SHARE).then(|| segment.frame.read_ahead());
    let mut named = Vec::with_capacity(docs.len());
    for doc in docs {
        let id = item_id_of(segment, doc)?;
        named.push((first_bytes(id), id, doc));
    }
    named.sort_unstable();
    Ok(named.into_iter().map(|(_, id, doc)| (id, doc)).collect())
}

/// Sorts as ids do, and settles most comparisons without a visit to their records.
fn first_bytes(id: &str) -> u128 {
    let mut bytes = [0; size_of::<u128>()];
    bytes.iter_mut().zip(id.bytes()).for_each(|(first, byte)| *first = byte);
    u128::from_be_bytes(bytes)
}
