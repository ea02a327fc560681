//! The nodes' codes, in one buffer.

use serde::{Deserialize, Serialize};

/// A view of byte strings numbered from zero.
#[derive(Clone, Copy, Debug)]
pub struct Codes<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) bounds: &'a [u64],
    pub(crate) stride: usize,
}

impl<'a> Codes<'a> {
    /// The codes in `bytes`: between consecutive `bounds`, or, if those are empty, `stride` bytes each.
    #[doc(hidden)]
    #[inline]
    pub fn new(bytes: &'a [u8], bounds: &'a [u64], stride: usize) -> Self {
        Self { bytes, bounds, stride }
    }

    /// A node's code. It is empty for a node, or bounds, out of range.
    #[inline(always)]
    pub fn get(&self, node: u32) -> &'a [u8] {
        let node = node as usize;
        let range = match self.bounds.get(node..node + 2) {
            Some(bounds) => bounds[0] as usize..bounds[1] as usize,
            None => node * self.stride..(node + 1) * self.stride,
        };
        self.bytes.get(range).unwrap_or_default()
    }

    /// What [`Codes::get`] reads to find a code, for prefetching.
    #[doc(hidden)]
    #[inline(always)]
    pub fn bounds_of(&self, node: u32) -> &'a [u64] {
        self.bounds.get(node as usize..node as usize + 2).unwrap_or_default()
    }

    /// Whether its sizes are those of `len` codes.
    pub(crate) fn could_number(&self, len: usize) -> bool {
        match self.bounds {
            [] => self.stride.checked_mul(len) == Some(self.bytes.len()),
            [0, .., end] => self.bounds.len() == len + 1 && *end == self.bytes.len() as u64,
            _ => false,
        }
    }
}

/// Owned codes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CodeBuffer {
    #[serde(with = "serde_bytes")]
    pub(crate) bytes: Vec<u8>,
    /// Where each code starts, and the last ends. Empty while all are as long as `stride`, which spares a lookup.
    pub(crate) bounds: Vec<u64>,
    pub(crate) stride: usize,
    pub(crate) len: usize,
}

impl CodeBuffer {
    /// A view of all the codes.
    #[inline]
    pub fn view(&self) -> Codes<'_> {
        Codes::new(&self.bytes, &self.bounds, self.stride)
    }

    /// How many codes there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends a code.
    pub fn push(&mut self, code: &[u8]) {
        if self.len == 0 {
            self.stride = code.len();
        } else if self.bounds.is_empty() && code.len() != self.stride {
            self.bounds = (0..=self.len).map(|node| (node * self.stride) as u64).collect();
        }
        self.bytes.extend_from_slice(code);
        if !self.bounds.is_empty() {
            self.bounds.push(self.bytes.len() as u64);
        }
        self.len += 1;
    }
}

impl<C: AsRef<[u8]>> FromIterator<C> for CodeBuffer {
    fn from_iter<I: IntoIterator<Item = C>>(codes: I) -> Self {
        let mut buffer = Self::default();
        codes.into_iter().for_each(|code| buffer.push(code.as_ref()));
        buffer
    }
}
