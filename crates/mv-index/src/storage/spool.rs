//! Buffered writing, and vectors parked on disk so that a build's private memory stays small.

use std::fs::File;
use std::io::Write;

use memmap2::Mmap;

use super::folder::Folder;
use crate::Result;

/// Whole, aligned writes of this size let the kernel cache a file in huge pages.
const BLOCK: usize = 2 << 20;

/// Appends to a file in whole blocks.
pub(crate) struct Spool {
    folder: Folder,
    file: File,
    buffer: Vec<u8>,
    len: usize,
}

impl Spool {
    pub(crate) fn new(folder: &Folder, file: File) -> Self {
        Self { folder: folder.clone(), file, buffer: Vec::new(), len: 0 }
    }

    /// A spool on a file without a name, which vanishes however the process ends.
    pub(crate) fn scratch(folder: &Folder) -> Result<Self> {
        Ok(Self::new(folder, folder.attempt(|| tempfile::tempfile_in(folder.path()))?))
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.len += bytes.len();
        while let Some(part) = bytes.split_off(..BLOCK - self.buffer.len()) {
            self.buffer.extend_from_slice(part);
            self.flush()?;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.folder.attempt(|| (&self.file).write_all(&self.buffer))?;
        self.buffer.clear();
        Ok(())
    }

    pub(crate) fn into_file(mut self) -> Result<File> {
        self.flush()?;
        Ok(self.file)
    }

    pub(crate) fn into_map(mut self) -> Result<Mmap> {
        self.flush()?;
        self.folder.attempt(|| super::mmap::map(&self.file))
    }
}
