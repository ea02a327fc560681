//! An immutable, memory-mapped run of documents.
//!
//! Opening one reads only its table of contents, so nothing here trusts a section: damage may give a wrong score or
//! an error, but no panic.

use mv_graph::{Codes, Links};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::Frame;
use super::folder::Folder;
use super::manifest::FileRef;
use super::record::Record;
use crate::filter::{Columns, Filter};
use crate::model::navigation::Navigation;
use crate::{Error, Result};

/// The sections, in the file's order. A list of byte strings takes two: the bytes, then their bounds.
#[derive(Clone, Copy)]
enum Section {
    Codes = 0,
    Records = 2,
    Routes = 4,
    Hashes = 6,
    Codecs,
    ListStarts,
    Lists,
    Links,
}

/// What the manifest says of a segment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentSummary {
    pub(crate) documents: u32,
    /// The codecs in use, each with its count of vectors.
    pub(crate) codecs: Vec<(u32, usize)>,
    /// The number of the router that made the routes, if there are any.
    pub(crate) router: Option<u32>,
}

impl SegmentSummary {
    pub(crate) fn vectors(&self) -> usize {
        self.codecs.iter().map(|(_, vectors)| vectors).sum()
    }
}

pub(crate) struct Segment {
    pub(crate) file: FileRef,
    pub(crate) summary: SegmentSummary,
    pub(crate) frame: Frame,
    columns: Columns,
}

impl Segment {
    pub(crate) fn open(folder: &Folder, file: FileRef, summary: SegmentSummary) -> Result<Self> {
        let segment = Self { file, summary, frame: folder.open(file)?, columns: Columns::default() };
        if segment.hashes().len() != segment.len() || segment.len() == 0 {
            return Err(Error::corrupt(&segment.frame.path, "it has not as many documents as the manifest says"));
        }
        Ok(segment)
    }

    /// How many documents it holds, deleted ones included.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.summary.documents as usize
    }

    #[inline]
    fn strings(&self, section: Section) -> Codes<'_> {
        let bytes: &[u8] = self.frame.array(section as usize);
        Codes::new(bytes, self.frame.array(section as usize + 1), bytes.len() / self.len())
    }

    /// Each document's stored codes.
    #[inline]
    pub(crate) fn codes(&self) -> Codes<'_> {
        self.strings(Section::Codes)
    }

    #[inline]
    pub(crate) fn routes(&self) -> Codes<'_> {
        self.strings(Section::Routes)
    }

    #[inline]
    pub(crate) fn records(&self) -> Codes<'_> {
        self.strings(Section::Records)
    }

    /// The hashes of the ids, in rising order.
    pub(crate) fn hashes(&self) -> &[u32] {
        self.frame.array(Section::Hashes as usize)
    }

    /// The number of the codec that made a document's codes.
    #[inline]
    pub(crate) fn codec_of(&self, doc: u32) -> u32 {
        match self.summary.codecs[..] {
            [(only, _)] => only,
            _ => self.frame.array(Section::Codecs as usize).get(doc as usize).copied().unwrap_or(u32::MAX),
        }
    }

    pub(crate) fn navigation(&self) -> Option<Navigation<'_>> {
        Navigation::view(
            self.frame.array(Section::ListStarts as usize),
            self.frame.array(Section::Lists as usize),
            self.len(),
        )
    }

    pub(crate) fn links(&self) -> Option<Links<'_>> {
        Links::from_words(self.frame.array(Section::Links as usize)).filter(|links| links.len() == self.len())
    }

    pub(crate) fn damaged(&self, doc: u32) -> Error {
        Error::corrupt(&self.frame.path, format_args!("document number {doc} is unreadable"))
    }

    #[inline]
    pub(crate) fn record(&self, doc: u32) -> Result<Record<'_>> {
        Record::from_bytes(self.records().get(doc)).ok_or_else(|| self.damaged(doc))
    }

    pub(crate) fn metadata(&self, doc: u32, record: &Record) -> Result<Option<Value>> {
        (!record.metadata.is_empty())
            .then(|| serde_json::from_slice(record.metadata).map_err(|_| self.damaged(doc)))
            .transpose()
    }

    pub(crate) fn find(&self, hash: u32, id: &str) -> Result<Option<u32>> {
        let hashes = self.hashes();
        let first = hashes.partition_point(|other| *other < hash);
        for doc in (first..hashes.len()).take_while(|doc| hashes[*doc] == hash) {
            if self.record(doc as u32)?.id == id {
                return Ok(Some(doc as u32));
            }
        }
        Ok(None)
    }

    /// A bit for each document that passes the filter.
    pub(crate) fn matching(&self, filter: &Filter) -> Vec<u64> {
        filter.matches(&self.columns, self.len(), &|doc| self.record(doc as u32).map_or(&[], |record| record.metadata))
    }
}
