//! A segment: an immutable run of documents, used in place through a memory map.
//!
//! Opening one reads only its table of contents, so nothing here trusts a section: damage may give a wrong score or
//! an error, but no panic.

use std::sync::OnceLock;

use mv_graph::{CodeBuffer, Codes};
use mv_quant::internal::SignLists;

use super::columns::NewColumns;
use super::frame::{Frame, FrameWriter, Section};
use super::list::{List, ListWriter, write_list};
use super::manifest::SegmentSummary;
use super::point_lists::PointLists;
use super::record::Record;
use crate::{Error, Result};

const CODES: &str = "codes";
const RECORDS: &str = "records";
const ROUTES: &str = "routes";
const HASHES: &str = "hashes";
const CODECS: &str = "codecs";
const CHECKSUMS: &str = "checksums";
const LIST_STARTS: &str = "list-starts";
const LISTS: &str = "lists";
const LINKS: &str = "links";

/// Stands for one document's vectors, so that they can be trusted without reading the others'.
fn checksum(codec: u32, codes: &[u8], route: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new_with_initial(codec);
    crc.update(codes);
    crc.update(route);
    crc.finalize()
}

/// Starts a segment with its documents' vectors, one document at a time, so that the codes need not fit in memory.
pub(crate) struct VectorWriter<'a> {
    codes: ListWriter<'a>,
    routes: CodeBuffer,
    codecs: Vec<u32>,
    checksums: Vec<u32>,
}

impl<'a> VectorWriter<'a> {
    pub(crate) fn begin(out: &'a mut FrameWriter) -> Result<Self> {
        let codes = ListWriter::begin(out, CODES)?;
        Ok(Self { codes, routes: CodeBuffer::default(), codecs: Vec::new(), checksums: Vec::new() })
    }

    pub(crate) fn push(&mut self, codec: u32, codes: &[u8], route: &[u8]) -> Result<()> {
        self.routes.push(route);
        self.codecs.push(codec);
        self.checksums.push(checksum(codec, codes, route));
        self.codes.push(codes)
    }

    /// How many documents have been pushed.
    pub(crate) fn len(&self) -> usize {
        self.codecs.len()
    }

    /// Returns the routes, which the rest of the segment is built from.
    pub(crate) fn end(self) -> Result<CodeBuffer> {
        let out = self.codes.end()?;
        write_list(out, ROUTES, (0..self.routes.len() as u32).map(|doc| self.routes.view().get(doc)))?;
        if self.codecs.iter().any(|codec| *codec != self.codecs[0]) {
            out.array(CODECS, &self.codecs)?;
        }
        out.array(CHECKSUMS, &self.checksums)?;
        Ok(self.routes)
    }
}

/// What follows the vectors.
pub(crate) struct SegmentRest<'a> {
    pub(crate) records: &'a [&'a [u8]],
    pub(crate) hashes: &'a [u32],
    pub(crate) list_starts: &'a [u32],
    pub(crate) lists: &'a [u16],
    pub(crate) links: &'a [u32],
    pub(crate) point_lists: &'a SignLists<'a>,
    pub(crate) columns: NewColumns,
}

impl SegmentRest<'_> {
    pub(crate) fn write(&self, out: &mut FrameWriter) -> Result<()> {
        write_list(out, RECORDS, self.records)?;
        out.array(HASHES, self.hashes)?;
        out.array(LIST_STARTS, self.list_starts)?;
        out.array(LISTS, self.lists)?;
        out.array(LINKS, self.links)?;
        PointLists::write(out, self.point_lists)?;
        self.columns.write(out)
    }
}

pub(crate) struct SegmentFile {
    pub(crate) summary: SegmentSummary,
    pub(crate) frame: Frame,
    codes: List,
    records: List,
    routes: List,
    hashes: Section,
    codecs: Section,
    list_starts: Section,
    lists: Section,
    links: Section,
    point_lists: PointLists,
    checksums: Section,
    verified: OnceLock<()>,
}

impl SegmentFile {
    pub(crate) fn read(frame: Frame, summary: SegmentSummary) -> Result<Self> {
        let documents = summary.documents as usize;
        let segment = Self {
            codes: List::find(&frame, CODES, documents),
            records: List::find(&frame, RECORDS, documents),
            routes: List::find(&frame, ROUTES, documents),
            hashes: frame.section(HASHES),
            codecs: frame.section(CODECS),
            list_starts: frame.section(LIST_STARTS),
            lists: frame.section(LISTS),
            links: frame.section(LINKS),
            point_lists: PointLists::find(&frame),
            checksums: frame.section(CHECKSUMS),
            verified: OnceLock::new(),
            summary,
            frame,
        };
        // Each document has a vector, and each vector takes a byte at least.
        let counts = [1, documents, segment.summary.vectors(), segment.frame.bytes().len()];
        if segment.hashes().len() != documents || !counts.is_sorted() {
            return Err(segment.frame.damaged("it has not as many documents or vectors as the manifest says"));
        }
        Ok(segment)
    }

    /// How many documents it holds, deleted ones included.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.summary.documents as usize
    }

    /// Each document's stored codes.
    #[inline]
    pub(crate) fn codes(&self) -> Codes<'_> {
        self.codes.view(&self.frame)
    }

    #[inline]
    pub(crate) fn routes(&self) -> Codes<'_> {
        self.routes.view(&self.frame)
    }

    #[inline]
    pub(crate) fn records(&self) -> Codes<'_> {
        self.records.view(&self.frame)
    }

    /// The hashes of the ids, in rising order.
    pub(crate) fn hashes(&self) -> &[u32] {
        self.frame.array(&self.hashes)
    }

    /// The number of the codec that made a document's codes.
    #[inline]
    pub(crate) fn codec_of(&self, doc: u32) -> u32 {
        match self.summary.codecs[..] {
            [(only, _)] => only,
            _ => self.frame.array(&self.codecs).get(doc as usize).copied().unwrap_or(u32::MAX),
        }
    }

    /// Asks for what finding a document's codes reads to be brought into the cache.
    #[inline]
    pub(crate) fn expect_codes(&self, doc: u32) {
        let codecs: &[u32] = self.frame.array(&self.codecs);
        mv_kernels::prefetch(codecs.get(doc as usize..=doc as usize).unwrap_or_default());
        mv_kernels::prefetch(self.codes().bounds_of(doc));
    }

    /// Where each list of the navigation table starts, and the lists.
    #[inline]
    pub(crate) fn navigation_arrays(&self) -> (&[u32], &[u16]) {
        (self.frame.array(&self.list_starts), self.frame.array(&self.lists))
    }

    #[inline]
    pub(crate) fn link_words(&self) -> &[u32] {
        self.frame.array(&self.links)
    }

    /// The lists of one-bit codes, which only a segment of single vectors has.
    #[inline]
    pub(crate) fn point_lists(&self) -> Option<SignLists<'_>> {
        self.point_lists.view(&self.frame)
    }

    /// Reads all of it, unless that has been done, and compares it with its checksums.
    pub(crate) fn verify(&self) -> Result<()> {
        if self.verified.get().is_none() {
            self.frame.verify()?;
            let _ = self.verified.set(());
        }
        Ok(())
    }

    /// Compares a document's codes and route with their checksum. Format 1 has only that of the whole file.
    pub(crate) fn verify_vectors(&self, doc: u32) -> Result<()> {
        match self.frame.array::<u32>(&self.checksums).get(doc as usize) {
            Some(sum) if *sum == checksum(self.codec_of(doc), self.codes().get(doc), self.routes().get(doc)) => Ok(()),
            Some(_) => Err(self.damaged(doc)),
            None => self.verify(),
        }
    }

    pub(crate) fn damaged(&self, doc: u32) -> Error {
        self.frame.damaged(format_args!("document number {doc} is unreadable"))
    }

    /// A document's record as it was written. A patch may have newer metadata.
    #[inline]
    pub(crate) fn written_record(&self, doc: u32) -> Result<Record<'_>> {
        Record::from_bytes(self.records().get(doc)).ok_or_else(|| self.damaged(doc))
    }

    pub(crate) fn find(&self, hash: u32, id: &str) -> Result<Option<u32>> {
        let hashes = self.hashes();
        let first = hashes.partition_point(|other| *other < hash);
        for doc in (first..hashes.len()).take_while(|doc| hashes[*doc] == hash) {
            if self.written_record(doc as u32)?.id == id {
                return Ok(Some(doc as u32));
            }
        }
        Ok(None)
    }
}
