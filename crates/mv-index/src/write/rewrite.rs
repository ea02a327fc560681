//! Building one segment, from staged documents and from other segments alike.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use mv_graph::CodeBuffer;
use mv_quant::internal::SignLists;
use rayon::prelude::*;

use super::entry::Entry;
use crate::constants::upkeep::{GRAPH_FROM, NAVIGATION_FROM};
use crate::filter::Indexer;
use crate::keywords::Inverter;
use crate::model::navigation::Navigation;
use crate::model::{Router, edges};
use crate::snapshot::Snapshot;
use crate::storage::frame::FrameWriter;
use crate::storage::manifest::SegmentSummary;
use crate::storage::record::Record;
use crate::storage::segment::{SegmentFile, SegmentRest, VectorWriter};
use crate::{Encoding, Progress, Result, Stage};

/// Numbers per unit of parallel work: enough that the vectors of each cell fill whole blocks of lanes.
const CHUNK: usize = 1 << 22;
/// Documents whose stored codes are made in one call.
const ENCODED_TOGETHER: usize = 4;
/// Threads that encode at once, each holding a chunk or two in memory.
const MAX_CHUNKS_IN_FLIGHT: usize = 16;

/// What to do with documents as they are written.
pub(crate) struct Rewrite<'a> {
    /// Has the codecs that the entries name.
    pub(crate) snapshot: &'a Snapshot,
    /// Routes those that it has not routed yet.
    pub(crate) router: Option<(u32, &'a Router)>,
    /// A segment with the same documents and routes, whose navigation table and graph still hold.
    pub(crate) twin: Option<&'a SegmentFile>,
    pub(crate) progress: &'a Progress,
}

struct Converted<'a> {
    codec: u32,
    codes: Cow<'a, [u8]>,
    rows: usize,
    route: Cow<'a, [u8]>,
}

/// A segment's navigation table and graph.
#[derive(Default)]
struct Paths {
    list_starts: Vec<u32>,
    lists: Vec<u16>,
    links: Vec<u32>,
    point_lists: SignLists<'static>,
}

impl Rewrite<'_> {
    /// `entries` are sorted.
    pub(crate) fn write(&self, entries: &[Entry], out: &mut FrameWriter) -> Result<SegmentSummary> {
        let mut vectors = VectorWriter::begin(out)?;
        let counts = self.write_vectors(entries, &mut vectors)?;
        let paths = self.paths(vectors.end()?)?;
        let mut columns = Indexer::default();
        let mut terms = Inverter::default();
        for (entry, doc) in entries.iter().zip(0..) {
            let metadata = Record::from_bytes(&entry.record).map_or(&[][..], |record| record.metadata);
            columns.add(doc, metadata);
            terms.add(metadata);
        }
        let rest = SegmentRest {
            records: &entries.iter().map(|entry| &*entry.record).collect::<Vec<_>>(),
            hashes: &entries.iter().map(|entry| entry.hash).collect::<Vec<_>>(),
            list_starts: &paths.list_starts,
            lists: &paths.lists,
            links: &paths.links,
            point_lists: &paths.point_lists,
            columns: columns.finish(),
        };
        rest.write(out)?;
        terms.write(out)?;
        Ok(SegmentSummary {
            documents: entries.len() as u32,
            codecs: counts.into_iter().collect(),
            router: self.router.map(|(number, _)| number),
        })
    }

    /// Returns how many vectors each codec has.
    fn write_vectors(&self, entries: &[Entry], out: &mut VectorWriter) -> Result<BTreeMap<u32, usize>> {
        let mut counts = BTreeMap::new();
        let mut write = |batch: Vec<Converted>| {
            for Converted { codec, codes, rows, route } in batch {
                out.push(codec, &codes, &route)?;
                *counts.entry(codec).or_insert(0) += rows;
            }
            self.progress.report(Stage::Encoding, out.len(), entries.len())
        };
        let chunks = chunks(entries, self.snapshot.options().dim);
        let mut ready = Vec::new();
        // One batch is written while the next is encoded.
        for batch in chunks.chunks(rayon::current_num_threads().min(MAX_CHUNKS_IN_FLIGHT)) {
            let (written, next) = rayon::join(|| write(ready), || self.convert_all(batch));
            written?;
            ready = next;
        }
        write(ready)?;
        Ok(counts)
    }

    fn paths(&self, routes: CodeBuffer) -> Result<Paths> {
        let mut paths = Paths::default();
        let Some((_, router)) = self.router else { return Ok(paths) };
        let documents = routes.len();
        if router.routes_points && documents >= GRAPH_FROM {
            paths.point_lists = router.point_lists(&routes, self.snapshot.options().seed);
        }
        if let Some(twin) = self.twin {
            let (list_starts, lists) = twin.navigation_arrays();
            let links = twin.link_words().into();
            return Ok(Paths { list_starts: list_starts.into(), lists: lists.into(), links, ..paths });
        }
        if !router.routes_points && documents >= NAVIGATION_FROM {
            (paths.list_starts, paths.lists) = Navigation::build(router, routes.view(), documents);
        }
        if documents >= GRAPH_FROM {
            let navigation = Navigation::view(&paths.list_starts, &paths.lists, documents);
            paths.links = edges::link(router, routes, navigation, self.snapshot.options(), self.progress)?;
        }
        Ok(paths)
    }

    fn convert_all<'a>(&self, chunks: &[&[Entry<'a>]]) -> Vec<Converted<'a>> {
        chunks.par_iter().flat_map_iter(|chunk| self.convert(chunk)).collect()
    }

    fn convert<'a>(&self, entries: &[Entry<'a>]) -> Vec<Converted<'a>> {
        let unchanged = |entry: &Entry<'a>| Converted {
            codec: entry.stored.number,
            codes: entry.stored.codes.into(),
            rows: entry.stored.rows(),
            route: Cow::Borrowed(&[]),
        };
        let mut converted: Vec<Converted> = entries.iter().map(unchanged).collect();
        let codec_for = |entry: &Entry| entry.encode_with.filter(|_| entry.is_raw());
        for number in entries.iter().filter_map(codec_for).collect::<BTreeSet<_>>() {
            let codec = self.snapshot.codec_numbered(number).expect("entries name the snapshot's codecs");
            let chosen: Vec<usize> = (0..entries.len()).filter(|at| codec_for(&entries[*at]) == Some(number)).collect();
            // Only a search for centroids gains from many vectors at once. Few stay in the cache from step to step.
            let is_residual = matches!(codec.encoder.encoding(), Encoding::Residual(_));
            for together in chosen.chunks(if is_residual { chosen.len() } else { ENCODED_TOGETHER }) {
                let all_codes = codec.encode(self.gather(entries, together, |_| {}));
                let mut rest = &all_codes[..];
                for document in together {
                    let (codes, document) = (rest, &mut converted[*document]);
                    rest = &codes[document.rows * codec.encoder.code_len()..];
                    document.codec = number;
                    document.codes = codes[..codes.len() - rest.len()].to_vec().into();
                }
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
            let vectors = self.gather(entries, &unrouted, |vectors| router.space.place(vectors));
            let routes = router.routes(&vectors, unrouted.iter().map(|at| entries[*at].stored.rows()));
            unrouted.into_iter().zip(routes).for_each(|(at, route)| converted[at].route = route.into());
        }
        converted
    }

    /// The vectors of the chosen entries, one after another. `change` gets each entry's while they are in the cache.
    fn gather(&self, entries: &[Entry], chosen: &[usize], change: impl Fn(&mut [f32])) -> Vec<f32> {
        let rows: usize = chosen.iter().map(|at| entries[*at].stored.rows()).sum();
        let mut vectors = Vec::with_capacity(rows * self.snapshot.options().dim);
        for at in chosen {
            let start = vectors.len();
            vectors.extend_from_slice(&entries[*at].stored.decode());
            change(&mut vectors[start..]);
        }
        vectors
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
