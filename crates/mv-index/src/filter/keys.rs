//! Which documents have the same value in a field, across all of an index's files.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU64;
use std::sync::{LazyLock, OnceLock};

use super::scalar::Scalar;

/// Seeded anew in each process, so that nobody can choose values whose keys collide.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Stands for a value. That of a list stands for the set of its elements, and is the sum of theirs.
pub(crate) type Key = NonZeroU64;

/// A column turned round: from documents to values.
#[derive(Debug)]
pub(super) struct Keys {
    /// Zero for a document without a value.
    of_doc: Vec<u64>,
    /// The documents that have a key, in the order of their keys.
    by_key: OnceLock<Vec<u32>>,
}

impl Keys {
    /// Each value comes with the documents that hold it, in rising order.
    pub fn new<'a>(docs: usize, values: impl Iterator<Item = (&'a Scalar, &'a [u32])>) -> Self {
        let mut of_doc = vec![0u64; docs];
        for (value, holders) in values {
            let hash = HASHER.hash_one(value);
            for repeats in holders.chunk_by(u32::eq) {
                let key = &mut of_doc[repeats[0] as usize];
                *key = key.wrapping_add(hash);
            }
        }
        Self { of_doc, by_key: OnceLock::new() }
    }

    #[inline]
    pub fn key(&self, doc: u32) -> Option<Key> {
        Key::new(self.of_doc[doc as usize])
    }

    pub fn holders(&self, key: Key) -> &[u32] {
        let key_of = |doc: &u32| self.of_doc[*doc as usize];
        let sorted = self.by_key.get_or_init(|| {
            let mut docs: Vec<u32> = (0..self.of_doc.len() as u32).filter(|doc| key_of(doc) != 0).collect();
            docs.sort_by_cached_key(key_of);
            docs
        });
        let rest = &sorted[sorted.partition_point(|doc| key_of(doc) < key.get())..];
        &rest[..rest.partition_point(|doc| key_of(doc) == key.get())]
    }
}
