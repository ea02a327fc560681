//! A patch: what has become of some of a segment's documents since it was written.

use std::collections::BTreeMap;

use super::columns::NewColumns;
use super::frame::{Frame, FrameWriter, Section};
use super::list::{List, sealed, unsealed, write_list};
use crate::Result;

const DELETED: &str = "deleted";
const UPDATED: &str = "updated";
const METADATA: &str = "metadata";

/// The content of a patch. Applying one twice does no harm.
#[derive(Clone, Default)]
pub(crate) struct Edits {
    pub(crate) deleted: Vec<u32>,
    /// Each document's whole new metadata, as in a record.
    pub(crate) metadata: BTreeMap<u32, Vec<u8>>,
}

impl Edits {
    pub(crate) fn is_empty(&self) -> bool {
        self.deleted.is_empty() && self.metadata.is_empty()
    }

    /// About the size of their file.
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.deleted[..]) + self.metadata.values().map(Vec::len).sum::<usize>()
    }

    /// `columns` index the new metadata.
    pub(crate) fn write(&self, columns: &NewColumns, out: &mut FrameWriter) -> Result<()> {
        out.array(DELETED, &self.deleted)?;
        if !self.metadata.is_empty() {
            out.array(UPDATED, &self.metadata.keys().copied().collect::<Vec<_>>())?;
            write_list(out, METADATA, self.metadata.values().cloned().map(sealed))?;
            columns.write(out)?;
        }
        Ok(())
    }
}

pub(crate) struct PatchFile {
    pub(crate) frame: Frame,
    deleted: Section,
    updated: Section,
    metadata: List,
}

impl PatchFile {
    /// Reads a patch of a segment with so many documents.
    pub(crate) fn read(frame: Frame, documents: usize) -> Result<Self> {
        let (deleted, updated): (&[u32], &[u32]) = (frame.checked(DELETED)?, frame.checked(UPDATED)?);
        if !updated.is_sorted_by(|a, b| a < b) || deleted.iter().chain(updated).any(|doc| *doc as usize >= documents) {
            return Err(frame.damaged("it does not list documents of its segment"));
        }
        let metadata = List::find(&frame, METADATA, updated.len());
        Ok(Self { deleted: frame.section(DELETED), updated: frame.section(UPDATED), metadata, frame })
    }

    pub(crate) fn deleted(&self) -> &[u32] {
        self.frame.array(&self.deleted)
    }

    /// The documents that it has metadata for, in rising order.
    pub(crate) fn updated(&self) -> &[u32] {
        self.frame.array(&self.updated)
    }

    /// The metadata of the document at this place among the [updated](Self::updated) ones.
    pub(crate) fn metadata(&self, place: u32) -> Result<&[u8]> {
        let json = unsealed(self.metadata.view(&self.frame).get(place));
        json.ok_or_else(|| {
            self.frame.damaged(format_args!("document number {} is unreadable", self.updated()[place as usize]))
        })
    }
}
