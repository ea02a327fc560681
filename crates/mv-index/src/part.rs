//! A segment as one version of the index sees it: with its patches applied.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use mv_graph::internal::Links;
use mv_kernels::Bits;

use crate::Result;
use crate::filter::{Columns, FieldKeys, Fields, Filter, Key};
use crate::id_order::IdOrder;
use crate::keywords::Inverted;
use crate::model::navigation::Navigation;
use crate::ranked_bits::RankedBits;
use crate::storage::folder::Folder;
use crate::storage::manifest::SegmentSummary;
use crate::storage::name::FileRef;
use crate::storage::patch::{Edits, PatchFile};
use crate::storage::record::Record;
use crate::storage::segment::SegmentFile;

/// An open segment, which all versions that list it share.
pub(crate) struct Segment {
    pub(crate) file: FileRef,
    /// Whether it has been decided to hold it in memory or not.
    pub(crate) is_placed: AtomicBool,
    contents: SegmentFile,
    columns: Columns,
    pub(crate) inverted: Inverted,
    pub(crate) id_order: IdOrder,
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
        Ok(Arc::new(Self {
            file,
            is_placed: AtomicBool::new(false),
            contents,
            columns: Columns::default(),
            inverted: Inverted::default(),
            id_order: IdOrder::default(),
        }))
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
    /// The documents that it has metadata for.
    updated: RankedBits,
}

impl Patch {
    pub(crate) fn open(folder: &Folder, file: FileRef, segment: &Segment) -> Result<Arc<Self>> {
        let contents = PatchFile::read(folder.open(file)?, segment.len())?;
        let mut updated = Bits::none(if contents.updated().is_empty() { 0 } else { segment.len() });
        updated.extend(contents.updated());
        Ok(Arc::new(Self { file, contents, columns: Columns::default(), updated: RankedBits::new(updated) }))
    }

    /// None if it leaves this document's metadata as it was.
    #[inline]
    pub(crate) fn metadata(&self, doc: u32) -> Result<Option<&[u8]>> {
        self.updated.rank(doc).map(|place| self.contents.metadata(place)).transpose()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.contents.frame.bytes().len()
    }

    /// `docs` is the length of its segment.
    fn with_fields<T>(&self, docs: usize, work: impl FnOnce(&Fields) -> T) -> T {
        let metadata = &|doc: usize| self.metadata(doc as u32).ok().flatten().unwrap_or_default();
        work(&Fields { file: Some(&self.contents.frame), columns: &self.columns, docs, metadata })
    }

    /// Sets the bits of the documents that it has metadata for by whether that passes the filter.
    fn correct(&self, passing: &mut Bits, filter: &Filter, docs: usize) {
        let mut own = self.with_fields(docs, |fields| fields.matching(filter));
        own.intersect(&self.updated.bits);
        passing.subtract(&self.updated.bits);
        passing.unite(&own);
    }
}

#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) segment: Arc<Segment>,
    /// Oldest first.
    pub(crate) patches: Vec<Arc<Patch>>,
    /// What no patch holds yet. Filters do not see its metadata, so a committed version has none.
    pub(crate) unwritten: Edits,
    /// None while all are.
    pub(crate) live: Option<Arc<Bits>>,
    pub(crate) documents: usize,
    pub(crate) vectors: usize,
}

impl Part {
    pub(crate) fn whole(segment: Arc<Segment>) -> Self {
        let (documents, vectors) = (segment.len(), segment.summary.vectors());
        Self { segment, patches: Vec::new(), unwritten: Edits::default(), live: None, documents, vectors }
    }

    pub(crate) fn is_live(&self, doc: u32) -> bool {
        self.live.as_ref().is_none_or(|live| live.contains(doc))
    }

    pub(crate) fn deleted(&self) -> Vec<u32> {
        let Some(live) = &self.live else { return Vec::new() };
        let mut deleted = Bits::all(self.segment.len());
        deleted.subtract(&**live);
        deleted.view().iter().collect()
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
        let live = Arc::make_mut(self.live.get_or_insert_with(|| Arc::new(Bits::all(len))));
        for doc in docs {
            if live.contains(*doc) {
                live.remove(*doc);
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
        let latest = self.patches.iter().rfind(|patch| patch.updated.bits.contains(doc));
        latest.map_or(Ok(None), |patch| patch.metadata(doc))
    }

    #[inline]
    pub(crate) fn record(&self, doc: u32) -> Result<Record<'_>> {
        let written = self.segment.written_record(doc)?;
        Ok(Record { metadata: self.newer_metadata(doc)?.unwrap_or(written.metadata), ..written })
    }

    /// The documents that pass the filter, deleted or not.
    pub(crate) fn matching(&self, filter: &Filter) -> Bits {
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
        self.patches.iter().filter(|patch| !patch.contents.updated().is_empty())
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
        let latest = self.patched.iter().rfind(|(patch, _)| patch.updated.bits.contains(doc));
        latest.map_or(&self.written, |(_, keys)| keys).key(doc)
    }

    /// The documents that have this key, or had it before a patch. One may come twice.
    pub(crate) fn holders(&self, key: Key) -> impl Iterator<Item = u32> {
        self.layers().flat_map(move |keys| keys.holders(key)).copied()
    }
}
