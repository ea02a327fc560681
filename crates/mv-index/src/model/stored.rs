//! A document as it is stored.

use std::borrow::Cow;

use super::Codec;

/// A document's codes, and what made them.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub(crate) number: u32,
    pub(crate) codec: &'a Codec,
    pub(crate) codes: &'a [u8],
}

impl<'a> Stored<'a> {
    pub(crate) fn rows(&self) -> usize {
        self.codes.len() / self.codec.encoder.code_len()
    }

    /// At most `most` of its vectors, from `first` on.
    pub(crate) fn window(self, first: usize, most: usize) -> Self {
        let len = self.codec.encoder.code_len();
        Self { codes: &self.codes[first * len..(first + most).min(self.rows()) * len], ..self }
    }

    pub(crate) fn decode(&self) -> Cow<'a, [f32]> {
        self.codec.decode(self.codes)
    }
}
