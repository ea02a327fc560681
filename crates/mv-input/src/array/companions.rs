//! The arrays that go with the vectors: lengths, ids and masks.

use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::element::Element;
use super::stored::Array;
use super::values::Values;
use crate::documents::length;

/// How many of a mask's values are held as floats at a time.
const MASK_BLOCK: usize = 1 << 16;

/// What divides an array into documents.
pub(crate) struct Companions {
    pub doclens: Option<Vec<usize>>,
    pub mask: Option<Mask>,
}

/// Which rows count, in C order.
pub(crate) struct Mask {
    pub shape: Vec<usize>,
    pub keeps: Vec<bool>,
}

impl Array {
    pub fn into_lengths(self) -> Result<Vec<usize>> {
        self.into_list(|element, bytes| length(element.number(bytes)?))
    }

    pub fn into_ids(self) -> Result<Vec<String>> {
        self.into_list(Element::text)
    }

    pub fn into_mask(self) -> Result<Mask> {
        let (shape, count) = (self.shape.clone(), self.shape.iter().product());
        let (mut values, mut keeps) = (Values::new(self)?, Vec::new());
        let mut block = Vec::new();
        while keeps.len() < count {
            block.clear();
            values.append(MASK_BLOCK.min(count - keeps.len()), &mut block)?;
            ensure!(block.iter().all(|value| [0.0, 1.0].contains(value)), "a mask must hold only 0 and 1");
            keeps.extend(block.iter().map(|value| *value == 1.0));
        }
        Ok(Mask { shape, keeps })
    }

    fn into_list<T>(mut self, decode: impl Fn(Element, &[u8]) -> Result<T>) -> Result<Vec<T>> {
        let is_list = self.shape.iter().filter(|&&extent| extent != 1).count() <= 1;
        ensure!(is_list, "expected one entry per document, but the shape is {:?}", self.shape);
        let mut bytes = Vec::new();
        self.data.read_to_end(&mut bytes)?;
        let entries = bytes.chunks_exact(self.element.bytes).zip(1u64..);
        entries.map(|(bytes, entry)| decode(self.element, bytes).with_context(|| format!("entry {entry}"))).collect()
    }
}
