//! The frame around every file of an index.
//!
//! ```text
//! "MVINDEX\0" | version: u32 | sections, each at a multiple of 64 |
//! (start, end): u64 for each section | section count: u32 | CRC of all before the table: u32 | CRC from the table on: u32
//! ```

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use serde::de::DeserializeOwned;

use super::FORMAT_VERSION;
use super::folder::Folder;
use super::spool::Spool;
use crate::{Error, Result};

const MAGIC: &[u8; 8] = b"MVINDEX\0";
const ALIGNMENT: usize = 64;

pub(crate) struct FrameWriter {
    spool: Spool,
    crc: crc32fast::Hasher,
    sections: Vec<[u64; 2]>,
}

impl FrameWriter {
    pub(crate) fn new(folder: &Folder, file: File) -> Result<Self> {
        let mut writer = Self { spool: Spool::new(folder, file), crc: crc32fast::Hasher::new(), sections: Vec::new() };
        writer.append(&[&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat())?;
        Ok(writer)
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.crc.update(bytes);
        self.spool.append(bytes)
    }

    /// Writes one section, whose bytes `fill` appends.
    pub(crate) fn section(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.spool.len().next_multiple_of(ALIGNMENT);
        self.append(&[0; ALIGNMENT][..start - self.spool.len()])?;
        fill(self)?;
        self.sections.push([start as u64, self.spool.len() as u64]);
        Ok(())
    }

    pub(crate) fn array<T: bytemuck::Pod>(&mut self, items: &[T]) -> Result<()> {
        self.section(|out| out.append(bytemuck::cast_slice(items)))
    }

    pub(crate) fn value(&mut self, value: &impl serde::Serialize) -> Result<()> {
        self.array(&postcard::to_stdvec(value).expect("plain data serializes"))
    }

    /// Ends the file, and returns it with the checksum that stands for all of it.
    pub(crate) fn finish(mut self) -> Result<(File, u32)> {
        let mut footer = bytemuck::cast_slice(&self.sections).to_vec();
        footer.extend([self.sections.len() as u32, self.crc.finalize()].map(u32::to_le_bytes).as_flattened());
        let checksum = crc32fast::hash(&footer);
        footer.extend(checksum.to_le_bytes());
        self.spool.append(&footer)?;
        Ok((self.spool.into_file()?, checksum))
    }
}

/// A mapped file whose frame is sound. Its sections are checked only by [`Frame::verify`].
pub(crate) struct Frame {
    pub(crate) path: PathBuf,
    pub(crate) checksum: u32,
    map: Mmap,
    sections: Vec<Range<usize>>,
    body_len: usize,
    body_crc: u32,
}

impl Frame {
    pub(crate) fn open(path: &Path, file: &File) -> Result<Self> {
        let map = super::mmap::map(file).map_err(Error::io(path))?;
        let cut_short = || Error::corrupt(path, "it is cut short, or its table of contents is overwritten");
        let (magic, rest) = map.split_first_chunk().ok_or_else(cut_short)?;
        let version = u32::from_le_bytes(*rest.first_chunk().ok_or_else(cut_short)?);
        if magic != MAGIC || version == 0 {
            return Err(Error::corrupt(path, "it does not start as an index file does"));
        }
        if version > FORMAT_VERSION {
            return Err(Error::NewerFormat { path: path.to_owned(), version });
        }
        let (rest, tail) = map.split_last_chunk::<12>().ok_or_else(cut_short)?;
        let [count, body_crc, checksum]: [u32; 3] = bytemuck::must_cast(*tail);
        let body_len = rest.len().checked_sub(count as usize * 16).ok_or_else(cut_short)?;
        if crc32fast::hash(&map[body_len..map.len() - 4]) != checksum {
            return Err(cut_short());
        }
        let table: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(&rest[body_len..]);
        let sections: Vec<Range<usize>> = table.iter().map(|[start, end]| *start as usize..*end as usize).collect();
        if sections.iter().any(|section| rest.get(section.clone()).is_none() || section.start % ALIGNMENT != 0) {
            return Err(cut_short());
        }
        Ok(Self { path: path.to_owned(), checksum, map, sections, body_len, body_crc })
    }

    /// A section as an array; empty if there is no such section, or if it is no such array.
    #[inline]
    pub(crate) fn array<T: bytemuck::Pod>(&self, section: usize) -> &[T] {
        self.sections
            .get(section)
            .and_then(|range| bytemuck::try_cast_slice(&self.map[range.clone()]).ok())
            .unwrap_or_default()
    }

    /// Reads the whole file, and compares it with its checksum.
    pub(crate) fn verify(&self) -> Result<()> {
        match crc32fast::hash(&self.map[..self.body_len]) == self.body_crc {
            true => Ok(()),
            false => Err(Error::corrupt(&self.path, "its checksum does not match")),
        }
    }

    /// The value in a file of one section.
    pub(crate) fn value<T: DeserializeOwned>(&self) -> Result<T> {
        self.verify()?;
        postcard::from_bytes(self.array(0)).map_err(|error| Error::corrupt(&self.path, error))
    }
}
