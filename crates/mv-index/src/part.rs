//! A segment as one version of the index sees it: with its patches applied.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use mv_graph::internal::Links;
use mv_kernels::ones;

use crate::Result;
use crate::filter::{Columns, FieldKeys, Fields, Filter, Key};
use crate::keywords::Inverted;
use crate::model::navigation::Navigation;
use crate::storage::folder::Folder;
use crate::storage::manifest::SegmentSummary;
use crate::storage::name::FileRef;
use crate::storage::patch::{Edits, PatchFile};
use crate::storage::record::Record;
use crate::storage::segment::SegmentFile;

#[inline(always)]
pub(crate) fn has_bit(bits: &[u64], at: u32) -> bool {
    bits.get(at as usize / 64).is_some_and(|word| word >> (at % 64) & 1 == 1)
}

/// Words whose first `len` bits are set.
pub(crate) fn first_bits(len: usize) -> Vec<u64> {
    (0..len).step_by(64).map(|first| u64::MAX >> 64usize.saturating_sub(len - first)).collect()
}

pub(crate) fn all_ones(words: impl Iterator<Item = u64>) -> impl Iterator<Item = u32> {
    words.zip((0..).step_by(64)).flat_map(|(word, first)| ones(word).map(move |at| first + at))
}

/// An open segment, which all versions that list it share.
pub(crate) struct Segment {
    pub(crate) file: FileRef,
    /// Whether it has been decided to hold it in memory or not.
    pub(crate) is_placed: AtomicBool,
    contents: SegmentFile,
    columns: Columns,
    pub(crate) inverted: Inverted,
}

impl Deref for Segment {
    type Target = SegmentFile;

    #[inline]
    fn deref(&self) -> &SegmentFile {
        &self.contents
    }
}

impl Segment {
    pub(crate) fn open(folder: &Folder, file: FileRef, summary: SegmentSummary) -> Result<Arc<Self>> {
        let contents = SegmentFile::read(folder.open(file)?, summary)?;
        let is_placed = AtomicBool::new(false);
        Ok(Arc::new(Self { file, is_placed, contents, columns: Columns::default(), inverted: Inverted::default() }))
    }

    fn with_fields<T>(&self, work: impl FnOnce(&Fields) -> T) -> T {
        let metadata = &|doc: usize| self.written_record(doc as u32).map_or(&[][..], |record| record.metadata);
        work(&Fields { file: Some(&self.frame), columns: &self.columns, docs: self.len(), metadata })
    }

    pub(crate) fn navigation(&self) -> Option<Navigation<'_>> {
        let (starts, lists) = self.navigation_arrays();
        Navigation::view(starts, lists, self.len())
    }

    pub(crate) fn links(&self) -> Option<Links<'_>> {
        Links::from_words(self.link_words()).filter(|links| links.len() == self.len())
    }
}

/// An open patch.
pub(crate) struct Patch {
    pub(crate) file: FileRef,
    pub(crate) contents: PatchFile,
    columns: Columns,
    /// A bit for each document that it has metadata for, up to the last of them.
    updated: Vec<u64>,
}

impl Patch {
    pub(crate) fn open(folder: &Folder, file: FileRef, segment: &Segment) -> Result<Arc<Self>> {
        let contents = PatchFile::read(folder.open(file)?, segment.len())?;
        let mut updated = vec![0; contents.updated().last().map_or(0, |last| *last as usize / 64 + 1)];
        contents.updated().iter().for_each(|doc| updated[*doc as usize / 64] |= 1 << (doc % 64));
        Ok(Arc::new(Self { file, contents, columns: Columns::default(), updated }))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.contents.frame.bytes().len()
    }

    /// `docs` is the length of its segment.
    fn with_fields<T>(&self, docs: usize, work: impl FnOnce(&Fields) -> T) -> T {
        let metadata = &|doc: usize| self.contents.metadata(doc as u32).ok().flatten().unwrap_or_default();
        work(&Fields { file: Some(&self.contents.frame), columns: &self.columns, docs, metadata })
    }

    /// Sets the bits of the documents that it has metadata for by whether that passes the filter.
    fn correct(&self, passing: &mut [u64], filter: &Filter, docs: usize) {
        let own = self.with_fields(docs, |fields| fields.matching(filter));
        for ((word, own), updated) in passing.iter_mut().zip(own).zip(&self.updated) {
            *word = *word & !updated | own & updated;
        }
    }
}

#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) segment: Arc<Segment>,
    /// Oldest first.
    pub(crate) patches: Vec<Arc<Patch>>,
    /// What no patch holds yet. Filters do not see its metadata, so a committed version has none.
    pub(crate) unwritten: Edits,
    /// A bit for each live document; none while all are.
    pub(crate) live: Option<Arc<Vec<u64>>>,
    pub(crate) documents: usize,
    pub(crate) vectors: usize,
}

impl Part {
    pub(crate) fn whole(segment: Arc<Segment>) -> Self {
        let (documents, vectors) = (segment.len(), segment.summary.vectors());
        Self { segment, patches: Vec::new(), unwritten: Edits::default(), live: None, documents, vectors }
    }

    pub(crate) fn is_live(&self, doc: u32) -> bool {
        self.live.as_ref().is_none_or(|live| has_bit(live, doc))
    }

    pub(crate) fn live_docs(&self) -> impl DoubleEndedIterator<Item = u32> {
        (0..self.segment.summary.documents).filter(|doc| self.is_live(*doc))
    }

    /// Takes documents out of the live ones and their count.
    pub(crate) fn hide(&mut self, docs: &[u32]) {
        if docs.is_empty() {
            return;
        }
        let len = self.segment.len();
        let live = Arc::make_mut(self.live.get_or_insert_with(|| Arc::new(first_bits(len))));
        for doc in docs {
            if has_bit(live, *doc) {
                live[*doc as usize / 64] &= !(1 << (doc % 64));
                self.documents -= 1;
            }
        }
    }

    /// Deletes a live document of so many vectors.
    pub(crate) fn delete(&mut self, doc: u32, vectors: usize) {
        self.hide(&[doc]);
        self.vectors = self.vectors.saturating_sub(vectors).max(self.documents);
        self.unwritten.deleted.push(doc);
        self.unwritten.metadata.remove(&doc);
    }

    /// Whether its segment holds any deleted document or replaced metadata.
    pub(crate) fn is_patched(&self) -> bool {
        !self.patches.is_empty() || !self.unwritten.is_empty()
    }

    /// A document's metadata, if that has been replaced since the segment was written.
    #[inline]
    pub(crate) fn newer_metadata(&self, doc: u32) -> Result<Option<&[u8]>> {
        if let Some(json) = self.unwritten.metadata.get(&doc) {
            return Ok(Some(json));
        }
        let latest = self.patches.iter().rfind(|patch| has_bit(&patch.updated, doc));
        latest.map_or(Ok(None), |patch| patch.contents.metadata(doc))
    }

    #[inline]
    pub(crate) fn record(&self, doc: u32) -> Result<Record<'_>> {
        let written = self.segment.written_record(doc)?;
        Ok(Record { metadata: self.newer_metadata(doc)?.unwrap_or(written.metadata), ..written })
    }

    /// A bit for each document that passes the filter, deleted or not.
    pub(crate) fn matching(&self, filter: &Filter) -> Vec<u64> {
        let mut passing = self.segment.with_fields(|fields| fields.matching(filter));
        self.updates().for_each(|patch| patch.correct(&mut passing, filter, self.segment.len()));
        passing
    }

    /// The documents' values in one field.
    pub(crate) fn field(&self, path: &[String]) -> PartField {
        let keys = |fields: &Fields| fields.keys(path);
        let patched = self.updates().map(|patch| (patch.clone(), patch.with_fields(self.segment.len(), keys)));
        PartField { written: self.segment.with_fields(keys), patched: patched.collect() }
    }

    /// The patches that hold metadata, oldest first.
    fn updates(&self) -> impl Iterator<Item = &Arc<Patch>> {
        self.patches.iter().filter(|patch| !patch.updated.is_empty())
    }
}

/// One field of a part's documents, deleted or not.
pub(crate) struct PartField {
    written: FieldKeys,
    /// Oldest first.
    patched: Vec<(Arc<Patch>, FieldKeys)>,
}

impl PartField {
    fn layers(&self) -> impl Iterator<Item = &FieldKeys> {
        self.patched.iter().map(|(_, keys)| keys).chain([&self.written])
    }

    /// Whether no document has, or had, a value.
    pub(crate) fn is_empty(&self) -> bool {
        self.layers().all(FieldKeys::is_empty)
    }

    #[inline]
    pub(crate) fn key(&self, doc: u32) -> Option<Key> {
        let latest = self.patched.iter().rfind(|(patch, _)| has_bit(&patch.updated, doc));
        latest.map_or(&self.written, |(_, keys)| keys).key(doc)
    }

    /// The documents that have this key, or had it before a patch. One may come twice.
    pub(crate) fn holders(&self, key: Key) -> impl Iterator<Item = u32> {
        self.layers().flat_map(move |keys| keys.holders(key)).copied()
    }
}
