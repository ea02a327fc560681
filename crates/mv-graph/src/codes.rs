//! The nodes' codes, in one buffer.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// Byte strings numbered from zero, owned or borrowed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Codes<'a> {
    #[serde(serialize_with = "serde_bytes::serialize", deserialize_with = "owned_bytes")]
    bytes: Cow<'a, [u8]>,
    /// Where each code starts, and the last ends. Empty while all are as long as `stride`, which spares a lookup.
    bounds: Cow<'a, [u64]>,
    stride: usize,
    len: usize,
}

fn owned_bytes<'de, 'a, D: serde::Deserializer<'de>>(input: D) -> Result<Cow<'a, [u8]>, D::Error> {
    serde_bytes::deserialize::<Vec<u8>, D>(input).map(Cow::Owned)
}

impl<'a> Codes<'a> {
    /// A view of `len` codes in `bytes`: between consecutive `bounds`, or of equal length if those are empty.
    #[inline]
    pub fn borrowed(bytes: &'a [u8], bounds: &'a [u64], len: usize) -> Self {
        Self { bytes: bytes.into(), bounds: bounds.into(), stride: bytes.len().checked_div(len).unwrap_or(0), len }
    }

    /// The buffer and the bounds, as [`Codes::borrowed`] takes them.
    pub fn parts(&self) -> (&[u8], &[u64]) {
        (&self.bytes, &self.bounds)
    }

    /// How many codes there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A node's code. It is empty for a node, or bounds, out of range.
    #[inline(always)]
    pub fn get(&self, node: u32) -> &[u8] {
        let node = node as usize;
        let range = match self.bounds.get(node..node + 2) {
            Some(bounds) => bounds[0] as usize..bounds[1] as usize,
            None => node * self.stride..(node + 1) * self.stride,
        };
        self.bytes.get(range).unwrap_or_default()
    }

    /// Appends a code.
    pub fn push(&mut self, code: &[u8]) {
        if self.len == 0 {
            self.stride = code.len();
        } else if self.bounds.is_empty() && code.len() != self.stride {
            self.bounds = (0..=self.len).map(|node| (node * self.stride) as u64).collect();
        }
        self.bytes.to_mut().extend_from_slice(code);
        if !self.bounds.is_empty() {
            self.bounds.to_mut().push(self.bytes.len() as u64);
        }
        self.len += 1;
    }
}
