//! What a segment keeps of a document apart from its vectors.

use serde::{Deserialize, Serialize};

use crate::document::Gap;

/// Stored as postcard, then a CRC of its own, so that damage never shows as another id.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record<'a> {
    pub(crate) id: &'a str,
    /// A JSON object, or nothing.
    pub(crate) metadata: &'a [u8],
    pub(crate) gaps: Vec<Gap>,
}

impl<'a> Record<'a> {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(self).expect("plain data serializes");
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    #[inline]
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        let (body, crc) = bytes.split_last_chunk()?;
        postcard::from_bytes(body).ok().filter(|_| crc32fast::hash(body) == u32::from_le_bytes(*crc))
    }
}

/// Segments sort their documents by this, which shuffles any input order away and makes every prefix a fair sample.
pub(crate) fn id_hash(id: &str, seed: u64) -> u32 {
    // A CRC is linear, so ids that differ alike would cluster without the multiplications.
    let mixed = (u64::from(crc32fast::hash(id.as_bytes())) ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}
