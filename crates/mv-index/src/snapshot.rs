//! One whole version of an index, in memory.

use std::sync::Arc;

use mv_kernels::ones;

use crate::model::{Codec, Router};
use crate::storage::folder::Folder;
use crate::storage::manifest::{FileRef, Manifest, SegmentEntry, State};
use crate::storage::record::id_hash;
use crate::storage::segment::Segment;
use crate::{Document, IndexOptions, Result};

/// The codec number of vectors that are stored as they came.
pub(crate) const RAW: u32 = 0;

/// A segment, and which of its documents still count.
#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) segment: Arc<Segment>,
    /// A bit for each live document; none while all are.
    pub(crate) live: Option<Arc<Vec<u64>>>,
    pub(crate) documents: usize,
    pub(crate) vectors: usize,
}

#[inline(always)]
pub(crate) fn has_bit(bits: &[u64], at: u32) -> bool {
    bits.get(at as usize / 64).is_some_and(|word| word >> (at % 64) & 1 == 1)
}

pub(crate) fn all_ones(words: impl Iterator<Item = u64>) -> impl Iterator<Item = u32> {
    words.zip((0..).step_by(64)).flat_map(|(word, first)| ones(word).map(move |at| first + at))
}

impl Part {
    pub(crate) fn whole(segment: Arc<Segment>) -> Self {
        Self { documents: segment.len(), vectors: segment.summary.vectors(), segment, live: None }
    }

    pub(crate) fn is_live(&self, doc: u32) -> bool {
        self.live.as_ref().is_none_or(|live| has_bit(live, doc))
    }

    pub(crate) fn live_docs(&self) -> impl DoubleEndedIterator<Item = u32> {
        (0..self.segment.summary.documents).filter(|doc| self.is_live(*doc))
    }

    pub(crate) fn delete(&mut self, doc: u32, vectors: usize) {
        let len = self.segment.len();
        let all = || (0..len).step_by(64).map(|first| u64::MAX >> 64usize.saturating_sub(len - first)).collect();
        let live = Arc::make_mut(self.live.get_or_insert_with(|| Arc::new(all())));
        if has_bit(live, doc) {
            live[doc as usize / 64] &= !(1 << (doc % 64));
            (self.documents, self.vectors) = (self.documents - 1, self.vectors.saturating_sub(vectors));
        }
    }

    fn entry(&self) -> SegmentEntry {
        let Segment { file, summary, .. } = &*self.segment;
        let dead = all_ones(self.live.iter().flat_map(|live| live.iter().map(|word| !word)));
        let steps = dead
            .take_while(|doc| *doc < summary.documents)
            .scan(0, |last, doc| Some(doc - std::mem::replace(last, doc)));
        SegmentEntry {
            file: *file,
            summary: summary.clone(),
            deleted: steps.collect(),
            deleted_vectors: summary.vectors() - self.vectors,
        }
    }
}

/// Where a document lies in a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address {
    pub(crate) part: u32,
    pub(crate) doc: u32,
}

/// A document's codes, and what made them.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub(crate) number: u32,
    pub(crate) codec: &'a Codec,
    pub(crate) codes: &'a [u8],
}

impl<'a> Stored<'a> {
    pub(crate) fn rows(&self) -> usize {
        self.codes.len() / self.codec.encoder.code_len()
    }

    /// At most `most` of its vectors, from `first` on.
    pub(crate) fn window(self, first: usize, most: usize) -> Self {
        let len = self.codec.encoder.code_len();
        Self { codes: &self.codes[first * len..(first + most).min(self.rows()) * len], ..self }
    }

    pub(crate) fn decode(&self) -> std::borrow::Cow<'a, [f32]> {
        self.codec.decode(self.codes)
    }
}

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) state: State,
    pub(crate) router: Option<(FileRef, Arc<Router>)>,
    /// The last one encodes new documents.
    pub(crate) codecs: Vec<(FileRef, Arc<Codec>)>,
    pub(crate) raw: Arc<Codec>,
    pub(crate) parts: Vec<Part>,
}

impl Snapshot {
    pub(crate) fn empty(state: State) -> Self {
        Self { raw: Arc::new(Codec::raw(&state.options)), state, router: None, codecs: Vec::new(), parts: Vec::new() }
    }

    /// Opens the files of `manifest`, sharing those that `known` has open.
    pub(crate) fn load(folder: &Folder, manifest: Manifest, known: Option<&Self>) -> Result<Self> {
        fn value<T: serde::de::DeserializeOwned>(
            folder: &Folder,
            file: FileRef,
            known: &[(FileRef, Arc<T>)],
        ) -> Result<(FileRef, Arc<T>)> {
            let open = || Ok((file, Arc::new(folder.open(file)?.value()?)));
            known.iter().find(|(other, _)| *other == file).cloned().map_or_else(open, Ok)
        }
        let mut snapshot = Self::empty(manifest.state);
        let known = known.unwrap_or(&snapshot);
        let router = manifest.router.map(|file| value(folder, file, known.router.as_slice())).transpose()?;
        let codecs = manifest.codecs.iter().map(|file| value(folder, *file, &known.codecs)).collect::<Result<_>>()?;
        let part = |entry: SegmentEntry| {
            let mut part = Part::whole(match known.parts.iter().find(|part| part.segment.file == entry.file) {
                Some(part) => part.segment.clone(),
                None => Arc::new(Segment::open(folder, entry.file, entry.summary)?),
            });
            let mut doc = 0u32;
            for step in entry.deleted {
                doc = doc.saturating_add(step);
                part.delete(doc, 0);
            }
            part.vectors = part.vectors.saturating_sub(entry.deleted_vectors);
            Ok(part)
        };
        let parts = manifest.segments.into_iter().map(part).collect::<Result<_>>()?;
        (snapshot.router, snapshot.codecs, snapshot.parts) = (router, codecs, parts);
        Ok(snapshot)
    }

    pub(crate) fn manifest(&self) -> Manifest {
        Manifest {
            state: self.state.clone(),
            router: self.router.as_ref().map(|(file, _)| *file),
            codecs: self.codecs.iter().map(|(file, _)| *file).collect(),
            segments: self.parts.iter().map(Part::entry).collect(),
        }
    }

    #[inline]
    pub(crate) fn options(&self) -> &IndexOptions {
        &self.state.options
    }

    #[inline]
    pub(crate) fn router(&self) -> Option<&Router> {
        self.router.as_ref().map(|(_, router)| &**router)
    }

    /// The router that made a part's routes, if it has any.
    #[inline]
    pub(crate) fn router_of(&self, part: &Part) -> Option<&Router> {
        let is_its = |(file, _): &&(FileRef, Arc<Router>)| part.segment.summary.router == Some(file.number);
        self.router.as_ref().filter(is_its).map(|(_, router)| &**router)
    }

    /// The queries that the user last tuned with, cleaned.
    pub(crate) fn tuning_queries(&self, folder: &Folder) -> Result<Vec<Vec<f32>>> {
        self.state.queries.map_or(Ok(Vec::new()), |file| folder.open(file)?.value())
    }

    pub(crate) fn documents(&self) -> usize {
        self.parts.iter().map(|part| part.documents).sum()
    }

    pub(crate) fn vectors(&self) -> usize {
        self.parts.iter().map(|part| part.vectors).sum()
    }

    /// Vectors per document, rounded down.
    pub(crate) fn mean_length(&self) -> usize {
        self.vectors() / self.documents().max(1)
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = Address> {
        self.parts.iter().zip(0..).flat_map(|(live, part)| live.live_docs().map(move |doc| Address { part, doc }))
    }

    /// About `count` live documents, drawn evenly, in an order that does not depend on how they were added.
    pub(crate) fn sample(&self, count: usize) -> Vec<Address> {
        self.sample_from(count, Part::live_docs)
    }

    /// The same from the other end of that order, which training leaves out.
    pub(crate) fn unseen_sample(&self, count: usize) -> Vec<Address> {
        self.sample_from(count, |part| part.live_docs().rev())
    }

    fn sample_from<'a, I: Iterator<Item = u32>>(&'a self, count: usize, order: impl Fn(&'a Part) -> I) -> Vec<Address> {
        let mut drawn = Vec::new();
        for (live, part) in self.parts.iter().zip(0..) {
            let docs = order(live).take((count * live.documents).div_ceil(self.documents().max(1)));
            drawn.extend(docs.map(|doc| (live.segment.hashes()[doc as usize], Address { part, doc })));
        }
        drawn.sort_unstable();
        drawn.into_iter().map(|(_, address)| address).collect()
    }

    #[inline]
    pub(crate) fn segment(&self, address: Address) -> &Segment {
        &self.parts[address.part as usize].segment
    }

    #[inline]
    pub(crate) fn stored(&self, address: Address) -> Result<Stored<'_>> {
        let segment = self.segment(address);
        let (number, codes) = (segment.codec_of(address.doc), segment.codes().get(address.doc));
        let listed = || self.codecs.iter().find(|(file, _)| file.number == number).map(|(_, codec)| codec);
        match if number == RAW { Some(&self.raw) } else { listed() } {
            Some(codec) if !codes.is_empty() && codes.len().is_multiple_of(codec.encoder.code_len()) => {
                Ok(Stored { number, codec, codes })
            }
            _ => Err(segment.damaged(address.doc)),
        }
    }

    pub(crate) fn find(&self, id: &str) -> Result<Option<Address>> {
        let hash = id_hash(id, self.options().seed);
        for (live, part) in self.parts.iter().zip(0..) {
            if let Some(doc) = live.segment.find(hash, id)?.filter(|doc| live.is_live(*doc)) {
                return Ok(Some(Address { part, doc }));
            }
        }
        Ok(None)
    }

    pub(crate) fn document(&self, address: Address) -> Result<Document> {
        let record = self.segment(address).record(address.doc)?;
        let metadata = self.segment(address).metadata(address.doc, &record)?;
        Ok(Document { id: record.id.to_owned(), vectors: self.stored(address)?.decode().into_owned(), metadata })
    }
}
