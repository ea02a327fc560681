//! An array as it lies in a file.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::element::Element;

/// An array's bytes, from the first value on.
pub(super) enum Data {
    File(File),
    Stream(Box<dyn Read + Send>),
}

impl Read for Data {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        match self {
            Data::File(file) => file.read(buffer),
            Data::Stream(stream) => stream.read(buffer),
        }
    }
}

pub(crate) struct Array {
    pub(super) shape: Vec<usize>,
    pub(super) element: Element,
    pub(super) fortran_order: bool,
    pub(super) data: Data,
}

impl Array {
    /// Holds the claimed shape to the bytes that are there, before anything is allocated for it.
    pub(super) fn checked(self, available: u64) -> Result<Array> {
        let needed = self.shape.iter().try_fold(self.element.bytes, |bytes, &extent| bytes.checked_mul(extent));
        let needed = needed.with_context(|| format!("the shape {:?} is impossibly large", self.shape))?;
        ensure!(
            needed as u64 == available,
            "the shape {:?} needs {needed} bytes, but there are {available}",
            self.shape
        );
        Ok(self)
    }
}

/// A file of named arrays.
pub(super) trait Archive {
    fn names(&self) -> Vec<String>;
    fn array(&mut self, name: &str) -> Result<Array>;
}
