//! Buffered writing, and vectors parked on disk so that a build's private memory stays small.

use std::fs::File;
use std::io::Write;

use memmap2::Mmap;

use super::directory::Directory;
use super::mmap::{self, HUGE_PAGE, Reading};
use crate::Result;

/// Appends to a file in whole huge pages.
pub(crate) struct Spool {
    directory: Directory,
    file: File,
    buffer: Vec<u8>,
    len: usize,
}

impl Spool {
    pub(super) fn new(directory: &Directory, file: File) -> Self {
        Self { directory: directory.clone(), file, buffer: Vec::new(), len: 0 }
    }

    /// A spool on a file without a name, which vanishes however the process ends.
    pub(crate) fn scratch(directory: &Directory) -> Result<Self> {
        Ok(Self::new(directory, directory.scratch()?))
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.len += bytes.len();
        while let Some(part) = bytes.split_off(..HUGE_PAGE - self.buffer.len()) {
            self.buffer.extend_from_slice(part);
            self.flush()?;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.directory.attempt(|| (&self.file).write_all(&self.buffer))?;
        self.buffer.clear();
        Ok(())
    }

    pub(super) fn into_file(mut self) -> Result<File> {
        self.flush()?;
        Ok(self.file)
    }

    pub(crate) fn into_map(mut self) -> Result<Mmap> {
        self.flush()?;
        self.directory.attempt(|| mmap::map(&self.file, Reading::InHugePages))
    }
}
