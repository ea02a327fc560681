//! One whole version of an index, in memory.

use std::sync::Arc;

use serde_json::Value;

use crate::document::clean;
use crate::limits::MAX_QUERY_VECTORS;
use crate::model::{Codec, Router, Stored};
pub(crate) use crate::part::Part;
use crate::part::Segment;
use crate::storage::any_format::read_queries;
use crate::storage::frame::{Frame, ReadAhead};
use crate::storage::manifest::{SegmentSummary, Upkeep};
use crate::storage::name::FileRef;
use crate::storage::record::{Record, id_hash};
use crate::{Calibration, Document, Error, FORMAT_VERSION, IndexOptions, Result};

/// The codec number of vectors that are stored as they came.
pub(crate) const RAW: u32 = 0;

/// Where a document lies in a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address {
    pub(crate) part: u32,
    pub(crate) doc: u32,
}

/// The manifest's own values, apart from the files that it lists.
#[derive(Clone)]
pub(crate) struct State {
    pub(crate) options: IndexOptions,
    pub(crate) commits: u64,
    /// The highest file number given out.
    pub(crate) last_file: u32,
    pub(crate) upkeep: Upkeep,
    pub(crate) calibration: Option<Calibration>,
    /// The number of the codec that encodes new documents.
    pub(crate) current_codec: Option<u32>,
    /// The format of the manifest, and of all other files but the segments.
    pub(crate) format: u32,
}

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) state: State,
    /// One for each generation of routes, oldest first.
    pub(crate) routers: Vec<(FileRef, Arc<Router>)>,
    pub(crate) codecs: Vec<(FileRef, Arc<Codec>)>,
    pub(crate) raw: Arc<Codec>,
    pub(crate) queries: Option<(FileRef, Arc<Frame>)>,
    pub(crate) parts: Vec<Part>,
}

fn numbered<T>(files: &[(FileRef, Arc<T>)], number: u32) -> Option<&T> {
    files.iter().find(|(file, _)| file.number == number).map(|(_, value)| &**value)
}

impl Snapshot {
    /// `options` must be valid.
    pub(crate) fn empty(options: IndexOptions) -> Self {
        let raw = Arc::new(Codec::raw(&options));
        let state = State {
            options,
            commits: 0,
            last_file: 0,
            upkeep: Upkeep::default(),
            calibration: None,
            current_codec: None,
            format: FORMAT_VERSION,
        };
        Self { state, routers: Vec::new(), codecs: Vec::new(), raw, queries: None, parts: Vec::new() }
    }

    #[inline]
    pub(crate) fn options(&self) -> &IndexOptions {
        &self.state.options
    }

    /// The newest router.
    #[inline]
    pub(crate) fn router(&self) -> Option<&Router> {
        self.routers.last().map(|(_, router)| &**router)
    }

    pub(crate) fn router_number(&self) -> Option<u32> {
        self.routers.last().map(|(file, _)| file.number)
    }

    /// The router that made a part's routes, if it has any.
    #[inline]
    pub(crate) fn router_of(&self, part: &Part) -> Option<&Router> {
        numbered(&self.routers, part.segment.summary.router?)
    }

    /// With the same rotation, vectors decoded from an earlier codec would come out of a new one without any error.
    pub(crate) fn next_rotation_seed(&self) -> u64 {
        self.options().seed.wrapping_add(u64::from(self.state.last_file))
    }

    /// The codec that encodes new documents.
    pub(crate) fn codec(&self) -> Option<&Codec> {
        self.codec_numbered(self.state.current_codec?)
    }

    /// The codecs that may take its place for one document, with their numbers.
    pub(crate) fn wider_codecs(&self) -> impl Iterator<Item = (u32, &Codec)> {
        let current = self.codec().filter(|_| self.options().encoder.is_none());
        let all = self.codecs.iter().map(|(file, codec)| (file.number, &**codec));
        all.filter(move |(_, codec)| current.is_some_and(|current| codec.refines(current)))
    }

    #[inline]
    pub(crate) fn codec_numbered(&self, number: u32) -> Option<&Codec> {
        if number == RAW { Some(&self.raw) } else { numbered(&self.codecs, number) }
    }

    /// Whether it has the router and the codecs that a segment needs.
    pub(crate) fn can_read(&self, summary: &SegmentSummary) -> bool {
        summary.router.is_none_or(|number| numbered(&self.routers, number).is_some())
            && summary.codecs.iter().all(|(number, _)| self.codec_numbered(*number).is_some())
    }

    /// The queries that the user last tuned with, cleaned.
    pub(crate) fn tuning_queries(&self) -> Result<Vec<Vec<f32>>> {
        let Some((_, frame)) = &self.queries else { return Ok(Vec::new()) };
        let queries = read_queries(frame)?.0;
        let (dim, metric) = (self.options().dim, self.options().metric);
        let is_usable = |query: &Vec<f32>| {
            clean(query, dim, metric, MAX_QUERY_VECTORS).is_ok_and(|cleaned| !cleaned.vectors.is_empty())
        };
        if queries.iter().all(is_usable) { Ok(queries) } else { Err(frame.damaged("it holds an unusable query")) }
    }

    /// Has the disk read ahead, for work that goes through all documents, until the result is dropped.
    pub(crate) fn read_ahead(&self) -> Vec<ReadAhead<'_>> {
        self.parts.iter().map(|part| part.segment.frame.read_ahead()).collect()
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
        match self.codec_numbered(number) {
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

    pub(crate) fn must_find(&self, id: &str) -> Result<Address> {
        self.find(id)?.ok_or_else(|| Error::UnknownId(id.to_owned()))
    }

    pub(crate) fn locate(&self, id: &str) -> Result<Option<(Address, Record<'_>)>> {
        self.find(id)?.map(|address| Ok((address, self.record(address)?))).transpose()
    }

    #[inline]
    pub(crate) fn record(&self, address: Address) -> Result<Record<'_>> {
        self.parts[address.part as usize].record(address.doc)
    }

    /// The metadata in the record of the document at `address`.
    pub(crate) fn metadata(&self, address: Address, record: &Record) -> Result<Option<Value>> {
        let parse = || serde_json::from_slice(record.metadata).map_err(|_| self.segment(address).damaged(address.doc));
        (!record.metadata.is_empty()).then(parse).transpose()
    }

    pub(crate) fn document(&self, address: Address) -> Result<Document> {
        let record = self.record(address)?;
        let metadata = self.metadata(address, &record)?;
        Ok(Document { id: record.id.to_owned(), vectors: self.stored(address)?.decode().into_owned(), metadata })
    }
}
