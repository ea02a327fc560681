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
}

impl<'a> Record<'a> {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        sealed(postcard::to_stdvec(self).expect("plain data serializes"))
    }

    #[inline]
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(unsealed(bytes)?).ok()
    }
}

/// Segments sort their documents by this, which shuffles any input order away and makes every prefix a fair sample.
pub(crate) fn id_hash(id: &str, seed: u64) -> u32 {
    // A CRC is linear, so ids that differ alike would cluster without the multiplications.
    let mixed = (u64::from(crc32fast::hash(id.as_bytes())) ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}
