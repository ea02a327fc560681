//! What a segment keeps of a document apart from its vectors.

use serde::{Deserialize, Serialize};

use super::list::{sealed, unsealed};

/// Stored as postcard, and sealed, so that damage never shows as another id.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record<'a> {
    pub(crate) id: &'a str,
    /// A JSON object, or nothing.
    #[serde(with = "serde_bytes")]
    pub(crate) metadata: &'a [u8],
    /// The runs of padding that were dropped, each as `(vectors before it, rows)`.
    pub(crate) gaps: Vec<(u32, u32)>,
    /// Follows the other fields, and is empty unless the document was pooled. See [`Record::pooled_rows`].
    #[serde(skip)]
    pub(crate) pooled: &'a [u8],
}

/// The field `pooled` of a record with these [`Record::pooled_rows`].
pub(crate) fn pooled_bytes(rows: &[Option<usize>]) -> Vec<u8> {
    if rows.iter().all(Option::is_none) {
        return Vec::new();
    }
    let numbers: Vec<usize> = rows.iter().map(|row| row.map_or(0, |vector| vector + 1)).collect();
    postcard::to_stdvec(&numbers).expect("plain data serializes")
}

impl<'a> Record<'a> {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(self).expect("plain data serializes");
        bytes.extend(self.pooled);
        sealed(bytes)
    }

    #[inline]
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        let (record, pooled) = postcard::take_from_bytes(unsealed(bytes)?).ok()?;
        Some(Self { pooled, ..record })
    }

    /// For each row of the gaps, the stored vector that it was pooled into, if any. Empty if no row was, and none if
    /// they are unreadable.
    pub(crate) fn pooled_rows(&self) -> Option<Vec<Option<usize>>> {
        if self.pooled.is_empty() {
            return Some(Vec::new());
        }
        let numbers: Vec<usize> = postcard::from_bytes(self.pooled).ok()?;
        Some(numbers.into_iter().map(|number| number.checked_sub(1)).collect())
    }
}

/// Segments sort their documents by this, which shuffles any input order away and makes every prefix a fair sample.
pub(crate) fn id_hash(id: &str, seed: u64) -> u32 {
    // A CRC is linear, so ids that differ alike would cluster without the multiplications.
    let mixed = (u64::from(crc32fast::hash(id.as_bytes())) ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}
