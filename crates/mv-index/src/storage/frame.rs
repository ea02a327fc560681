//! The frame around every file of an index: named sections, each with a checksum.
//!
//! ```text
//! "MVINDEX\0" | version: u32 | sections, each at a multiple of 64 |
//! an [`Entry`] for each section | their count: u32 | CRC from the first entry on: u32
//! ```

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::FORMAT_VERSION;
use super::directory::Directory;
use super::mmap::{self, Reading};
use super::spool::Spool;
use crate::{Error, Result};

const MAGIC: &[u8; 8] = b"MVINDEX\0";
const HEADER_BYTES: usize = MAGIC.len() + size_of::<u32>();
const ALIGNMENT: usize = 64;
const NAME_BYTES: usize = 20;
const READ_AHEAD_FROM: usize = 256 << 10;
/// The section that holds a file's named values, as CBOR.
const FIELDS: &str = "fields";

/// A line of the table of contents.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    /// Padded with zeros.
    name: [u8; NAME_BYTES],
    /// Of all from the end of the section before to the end of this one.
    crc: u32,
    start: u64,
    end: u64,
}

fn padded(name: &str) -> [u8; NAME_BYTES] {
    let mut bytes = [0; NAME_BYTES];
    bytes[..name.len()].copy_from_slice(name.as_bytes());
    bytes
}

pub(crate) struct FrameWriter {
    spool: Spool,
    crc: crc32fast::Hasher,
    table: Vec<Entry>,
}

impl FrameWriter {
    pub(super) fn new(directory: &Directory, file: File) -> Result<Self> {
        let mut writer = Self { spool: Spool::new(directory, file), crc: crc32fast::Hasher::new(), table: Vec::new() };
        writer.append(MAGIC)?;
        writer.append(&FORMAT_VERSION.to_le_bytes())?;
        Ok(writer)
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.crc.update(bytes);
        self.spool.append(bytes)
    }

    /// Starts a section, which holds what is appended until [`FrameWriter::end`].
    pub(super) fn begin(&mut self, name: &str) -> Result<()> {
        let start = self.spool.len().next_multiple_of(ALIGNMENT);
        self.table.push(Entry { name: padded(name), crc: 0, start: start as u64, end: 0 });
        self.append(&[0; ALIGNMENT][..start - self.spool.len()])
    }

    pub(super) fn end(&mut self) {
        let entry = self.table.last_mut().expect("a section was begun");
        entry.crc = std::mem::take(&mut self.crc).finalize();
        entry.end = self.spool.len() as u64;
    }

    /// Writes a section of plain values. An empty one is left out, and reads as empty.
    pub(super) fn array<T: Pod>(&mut self, name: &str, items: &[T]) -> Result<()> {
        if !items.is_empty() {
            self.begin(name)?;
            self.append(bytemuck::cast_slice(items))?;
            self.end();
        }
        Ok(())
    }

    pub(super) fn fields(&mut self, fields: &impl Serialize) -> Result<()> {
        let mut bytes = Vec::new();
        ciborium::into_writer(fields, &mut bytes).expect("plain data serializes");
        self.array(FIELDS, &bytes)
    }

    /// Ends the file, and returns it with the checksum that stands for all of it.
    pub(super) fn finish(mut self) -> Result<(File, u32)> {
        let mut footer: Vec<u8> = bytemuck::cast_slice(&self.table).to_vec();
        footer.extend((self.table.len() as u32).to_le_bytes());
        let checksum = crc32fast::hash(&footer);
        footer.extend(checksum.to_le_bytes());
        self.spool.append(&footer)?;
        Ok((self.spool.into_file()?, checksum))
    }
}

/// Where a section lies in its file.
#[derive(Clone, Default)]
pub(crate) struct Section {
    bytes: Range<usize>,
    /// The bytes that `crc` covers, which include its own.
    covered: Range<usize>,
    crc: u32,
}

/// A mapped file whose frame is sound. A section is checked only when that is asked for.
pub(crate) struct Frame {
    pub(crate) path: PathBuf,
    pub(crate) version: u32,
    pub(super) checksum: u32,
    pub(super) map: Mmap,
    sections: Vec<([u8; NAME_BYTES], Section)>,
}

/// Has a file read ahead of its reader until this is dropped.
pub(crate) struct ReadAhead<'a>(&'a Mmap);

impl Drop for ReadAhead<'_> {
    fn drop(&mut self) {
        mmap::advise(self.0, Reading::Scattered);
    }
}

impl Frame {
    pub(super) fn open(path: &Path, file: &File) -> Result<Self> {
        let map = mmap::map(file, Reading::Scattered).map_err(Error::io(path))?;
        let cut_short = || Error::corrupt(path, "it is cut short, or its table of contents is overwritten");
        let (magic, rest) = map.split_first_chunk().ok_or_else(cut_short)?;
        let version = u32::from_le_bytes(*rest.first_chunk().ok_or_else(cut_short)?);
        if magic != MAGIC || version == 0 {
            return Err(Error::corrupt(path, "it does not start as an index file does"));
        }
        let sections = match version {
            1 => numbered_sections(&map),
            FORMAT_VERSION => named_sections(&map),
            _ => return Err(Error::NewerFormat { path: path.to_owned(), version }),
        };
        let lies_within = |Section { bytes, covered, .. }: &Section| {
            let bounds = [covered.start, bytes.start, bytes.end, covered.end, map.len()];
            bounds.is_sorted() && bytes.start.is_multiple_of(ALIGNMENT)
        };
        let sections = sections.filter(|sections| sections.iter().all(|(_, section)| lies_within(section)));
        let sections = sections.ok_or_else(cut_short)?;
        let checksum = u32::from_le_bytes(*map.last_chunk().ok_or_else(cut_short)?);
        Ok(Self { path: path.to_owned(), version, checksum, map, sections })
    }

    /// Gives names to the sections of a format that only numbered them.
    pub(super) fn name_sections(&mut self, names: &[&str]) {
        self.sections.iter_mut().zip(names).for_each(|((name, _), given)| *name = padded(given));
    }

    /// All of the file.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// An empty one if there is none of that name.
    pub(super) fn section(&self, name: &str) -> Section {
        let name = padded(name);
        self.sections.iter().find(|(other, _)| *other == name).map(|(_, section)| section.clone()).unwrap_or_default()
    }

    /// A section as an array, unchecked; empty if it is no such array.
    #[inline]
    pub(super) fn array<T: Pod>(&self, section: &Section) -> &[T] {
        bytemuck::try_cast_slice(&self.map[section.bytes.clone()]).unwrap_or_default()
    }

    /// A section as an array, after comparing it with its checksum.
    pub(super) fn checked<T: Pod>(&self, name: &str) -> Result<&[T]> {
        let section = self.section(name);
        self.verify_section(&section)?;
        Ok(self.array(&section))
    }

    pub(super) fn fields<T: DeserializeOwned>(&self) -> Result<T> {
        ciborium::from_reader(self.checked::<u8>(FIELDS)?).map_err(|error| self.damaged(error))
    }

    fn verify_section(&self, section: &Section) -> Result<()> {
        let _ahead = self.read_ahead_for(section.covered.len());
        match crc32fast::hash(&self.map[section.covered.clone()]) == section.crc {
            true => Ok(()),
            false => Err(self.damaged("its checksum does not match")),
        }
    }

    /// Reads the whole file, and compares it with its checksums.
    pub(crate) fn verify(&self) -> Result<()> {
        let mut sharing_a_checksum = self.sections.chunk_by(|(_, a), (_, b)| a.covered == b.covered);
        sharing_a_checksum.try_for_each(|sections| self.verify_section(&sections[0].1))
    }

    pub(crate) fn read_ahead(&self) -> ReadAhead<'_> {
        mmap::advise(&self.map, Reading::InOrder);
        ReadAhead(&self.map)
    }

    /// [`Frame::read_ahead`], if that is worth it for reading so many bytes.
    pub(super) fn read_ahead_for(&self, bytes: usize) -> Option<ReadAhead<'_>> {
        (bytes >= READ_AHEAD_FROM).then(|| self.read_ahead())
    }

    pub(crate) fn damaged(&self, problem: impl ToString) -> Error {
        Error::corrupt(&self.path, problem)
    }
}

/// Splits a file into its body and its table. That has entries of `entry_bytes`, before a tail of `tail_bytes` that
/// starts with their count and ends with the checksum.
fn split_table(file: &[u8], entry_bytes: usize, tail_bytes: usize) -> Option<(&[u8], &[u8])> {
    let (rest, tail) = file.split_at(file.len().checked_sub(tail_bytes)?);
    let count = u32::from_le_bytes(*tail.first_chunk()?) as usize;
    let (body, table) = rest.split_at(rest.len().checked_sub(count.checked_mul(entry_bytes)?)?);
    let (covered, checksum) = file[body.len()..].split_last_chunk()?;
    (crc32fast::hash(covered) == u32::from_le_bytes(*checksum)).then_some((body, table))
}

fn named_sections(file: &[u8]) -> Option<Vec<([u8; NAME_BYTES], Section)>> {
    let (body, table) = split_table(file, size_of::<Entry>(), 8)?;
    let (mut sections, mut covered_to) = (Vec::new(), 0);
    for Entry { name, crc, start, end } in bytemuck::pod_collect_to_vec(table) {
        sections.push((name, Section { bytes: start as usize..end as usize, covered: covered_to..end as usize, crc }));
        covered_to = end as usize;
    }
    (covered_to.max(HEADER_BYTES) == body.len()).then_some(sections)
}

/// In format 1 an entry is only a start and an end, and one checksum of the whole body follows their count.
fn numbered_sections(file: &[u8]) -> Option<Vec<([u8; NAME_BYTES], Section)>> {
    let (body, table) = split_table(file, 16, 12)?;
    let [_, crc, _]: [u32; 3] = bytemuck::must_cast(*file.last_chunk::<12>()?);
    let section = |[start, end]: [u64; 2]| Section { bytes: start as usize..end as usize, covered: 0..body.len(), crc };
    Some(bytemuck::pod_collect_to_vec(table).into_iter().map(|bounds| (padded(""), section(bounds))).collect())
}
