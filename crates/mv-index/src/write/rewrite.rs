//! Writing one segment, from staged documents and from other segments alike.

use std::borrow::Cow;
use std::collections::BTreeMap;

use mv_graph::CodeBuffer;
use rayon::prelude::*;

use super::policy::{GRAPH_FROM, NAVIGATION_FROM};
use crate::model::navigation::Navigation;
use crate::model::{Codec, Router, edges};
use crate::snapshot::{Address, RAW, Snapshot, Stored};
use crate::storage::file::FrameWriter;
use crate::storage::segment::SegmentSummary;
use crate::{IndexOptions, Progress, Result, Stage};

/// Numbers per unit of parallel work: enough that the vectors of each cell fill whole blocks of lanes.
const CHUNK: usize = 1 << 22;
/// Threads that encode at once, each holding a chunk or two in memory.
const MAX_CHUNKS_IN_FLIGHT: usize = 16;

/// A document on its way into a segment.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) hash: u32,
    pub(crate) record: &'a [u8],
    pub(crate) stored: Stored<'a>,
    /// Its route, and the number of the router that made it.
    pub(crate) route: Option<(u32, &'a [u8])>,
    /// Whether it is to be encoded, if it is still raw. No other code is ever made again.
    pub(crate) encodes: bool,
}

impl<'a> Entry<'a> {
    pub(crate) fn at(snapshot: &'a Snapshot, address: Address) -> Result<Self> {
        let (segment, doc) = (snapshot.segment(address), address.doc);
        let route = segment.summary.router.map(|router| (router, segment.routes().get(doc)));
        Ok(Self {
            hash: segment.hashes()[doc as usize],
            record: segment.records().get(doc),
            stored: snapshot.stored(address)?,
            route,
            encodes: false,
        })
    }

    pub(crate) fn sort(entries: &mut [Self]) {
        entries.sort_unstable_by_key(|entry| (entry.hash, entry.record));
    }
}

/// What to do with documents as they are written.
pub(crate) struct Rewrite<'a> {
    pub(crate) options: &'a IndexOptions,
    pub(crate) codec: Option<(u32, &'a Codec)>,
    /// Routes those that it has not routed yet.
    pub(crate) router: Option<(u32, &'a Router)>,
    pub(crate) progress: &'a Progress,
}

struct Converted<'a> {
    codec: u32,
    codes: Cow<'a, [u8]>,
    route: Cow<'a, [u8]>,
}

impl Rewrite<'_> {
    /// Writes the sections of a segment, in the order that `Segment` reads them. `entries` are sorted.
    pub(crate) fn write(&self, entries: &[Entry], out: &mut FrameWriter) -> Result<SegmentSummary> {
        let (mut routes, mut codecs, mut vectors) = (CodeBuffer::default(), Vec::new(), BTreeMap::new());
        write_strings(out, |append| {
            let mut take = |batch: &[&[Entry]], converted: Vec<Vec<Converted>>| {
                for (entry, converted) in batch.iter().copied().flatten().zip(converted.into_iter().flatten()) {
                    append(&converted.codes)?;
                    routes.push(&converted.route);
                    codecs.push(converted.codec);
                    *vectors.entry(converted.codec).or_insert(0) += entry.stored.rows();
                }
                self.progress.report(Stage::Encoding, codecs.len(), entries.len())
            };
            let chunks = chunks(entries, self.options.dim);
            let mut done = (&chunks[..0], Vec::new());
            // One batch is written while the next is encoded.
            for batch in chunks.chunks(rayon::current_num_threads().min(MAX_CHUNKS_IN_FLIGHT)) {
                let (written, next) = rayon::join(
                    || take(done.0, done.1),
                    || batch.par_iter().map(|chunk| self.convert(chunk)).collect(),
                );
                done = written.map(|()| (batch, next))?;
            }
            take(done.0, done.1)
        })?;
        write_strings(out, |append| entries.iter().try_for_each(|entry| append(entry.record)))?;
        write_strings(out, |append| (0..entries.len() as u32).try_for_each(|doc| append(routes.view().get(doc))))?;
        out.array(&entries.iter().map(|entry| entry.hash).collect::<Vec<_>>())?;
        out.array(if vectors.len() > 1 { &codecs } else { &[][..] })?;

        let router = self.router.map(|(_, router)| router);
        let listed = router.filter(|router| !router.routes_points && entries.len() >= NAVIGATION_FROM);
        let (starts, lists) =
            listed.map(|router| Navigation::build(router, routes.view(), entries.len())).unwrap_or_default();
        out.array(&starts)?;
        out.array(&lists)?;
        let navigation = Navigation::view(&starts, &lists, entries.len());
        let links = router
            .filter(|_| entries.len() >= GRAPH_FROM)
            .map(|router| edges::link(router, routes, navigation, self.options, self.progress));
        out.array(&links.transpose()?.unwrap_or_default())?;
        Ok(SegmentSummary {
            documents: entries.len() as u32,
            codecs: vectors.into_iter().collect(),
            router: self.router.map(|(number, _)| number),
        })
    }

    fn convert<'a>(&self, entries: &[Entry<'a>]) -> Vec<Converted<'a>> {
        let unchanged = |entry: &Entry<'a>| Converted {
            codec: entry.stored.number,
            codes: entry.stored.codes.into(),
            route: Cow::Borrowed(&[]),
        };
        let mut converted: Vec<Converted> = entries.iter().map(unchanged).collect();
        let gather = |chosen: &[usize]| {
            let mut vectors = Vec::with_capacity(
                chosen.iter().map(|at| entries[*at].stored.rows()).sum::<usize>() * self.options.dim,
            );
            chosen.iter().for_each(|at| vectors.extend_from_slice(&entries[*at].stored.decode()));
            vectors
        };
        if let Some((number, codec)) = self.codec {
            let raw: Vec<usize> =
                (0..entries.len()).filter(|at| entries[*at].encodes && entries[*at].stored.number == RAW).collect();
            let all_codes = codec.encode(gather(&raw));
            let mut rest = &all_codes[..];
            for at in raw {
                let codes;
                (codes, rest) = rest.split_at(entries[at].stored.rows() * codec.encoder.code_len());
                (converted[at].codec, converted[at].codes) = (number, codes.to_vec().into());
            }
        }
        if let Some((number, router)) = self.router {
            let mut unrouted = Vec::new();
            for (at, entry) in entries.iter().enumerate() {
                match entry.route {
                    Some((made_by, route)) if made_by == number => converted[at].route = route.into(),
                    _ => unrouted.push(at),
                }
            }
            let mut vectors = gather(&unrouted);
            router.space.place(&mut vectors);
            let routes = router.routes(&vectors, unrouted.iter().map(|at| entries[*at].stored.rows()));
            unrouted.into_iter().zip(routes).for_each(|(at, route)| converted[at].route = route.into());
        }
        converted
    }
}

fn chunks<'a, 'b>(entries: &'a [Entry<'b>], dim: usize) -> Vec<&'a [Entry<'b>]> {
    let mut numbers = 0;
    let is_last = |entry: &Entry| {
        numbers += entry.stored.rows() * dim;
        numbers >= CHUNK && std::mem::take(&mut numbers) > 0
    };
    entries.split_inclusive(is_last).collect()
}

/// Writes byte strings as two sections: the bytes, and their bounds unless all are equally long.
fn write_strings(
    out: &mut FrameWriter,
    fill: impl FnOnce(&mut (dyn FnMut(&[u8]) -> Result<()> + Send)) -> Result<()>,
) -> Result<()> {
    let mut bounds = vec![0u64];
    out.section(|out| {
        fill(&mut |bytes| {
            bounds.push(bounds[bounds.len() - 1] + bytes.len() as u64);
            out.append(bytes)
        })
    })?;
    let is_even = bounds.windows(2).all(|pair| pair[1] - pair[0] == bounds[1]);
    out.array(if is_even { &[][..] } else { &bounds })
}
