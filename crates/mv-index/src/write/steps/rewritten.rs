//! Writing staged documents and the live ones of some parts as one segment.

use std::cmp::Reverse;

use super::site::Site;
use crate::Result;
use crate::part::{Part, Segment};
use crate::snapshot::{Address, Snapshot};
use crate::storage::folder::Prepared;
use crate::storage::manifest::SegmentSummary;
use crate::storage::name::Kind;
use crate::storage::segment::SegmentFile;
use crate::write::draft::Draft;
use crate::write::entry::{Entry, probe_vectors};
use crate::write::rewrite::Rewrite;
use crate::write::widen::widen;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Routing {
    Now,
    /// The router may yet change, in the middle of a long write.
    Later,
}

pub(crate) struct Rewritten {
    segment: Prepared,
    summary: SegmentSummary,
    /// The places of the parts that it stands for.
    sources: Vec<usize>,
    /// Where each of its documents was, unless it was staged.
    origins: Vec<Option<Address>>,
}

impl Rewritten {
    /// There must be a document to write.
    pub(crate) fn prepare<'a>(
        site: &Site<'a>,
        mut entries: Vec<Entry<'a>>,
        sources: &[usize],
        routing: Routing,
    ) -> Result<Self> {
        let snapshot = site.snapshot;
        for at in sources {
            entries.extend(entries_of(snapshot, *at)?);
        }
        Entry::sort(&mut entries);
        widen(site, &mut entries)?;
        let _ahead: Vec<_> = sources.iter().map(|at| snapshot.parts[*at].segment.frame.read_ahead()).collect();

        let are_points = entries.iter().all(|entry| entry.stored.rows() == 1);
        let router =
            snapshot.router().filter(|router| routing == Routing::Now && (are_points || !router.routes_points));
        let router = snapshot.router_number().zip(router);
        let twin = twin(snapshot, sources, entries.len());
        let rewrite = Rewrite { snapshot, router, twin, progress: site.progress };
        let mut summary = None;
        let segment = site.write(Kind::Segment, |out| {
            summary = Some(rewrite.write(&entries, out)?);
            Ok(())
        })?;
        Ok(Self {
            segment,
            summary: summary.expect("the write succeeded"),
            sources: sources.to_vec(),
            origins: entries.iter().map(|entry| entry.origin).collect(),
        })
    }

    pub(crate) fn install(self, before: &Snapshot, draft: &mut Draft) -> Result<()> {
        let Draft { folder, snapshot, .. } = draft;
        if !snapshot.can_read(&self.summary) {
            return Ok(());
        }
        let file = folder.enlist(self.segment, &mut snapshot.state.last_file)?;
        let mut part = Part::whole(Segment::open(folder, file, self.summary)?);
        let mut sources_now = vec![None; before.parts.len()];
        for at in self.sources {
            let place = snapshot.parts.iter().position(|part| part.segment.file == before.parts[at].segment.file);
            sources_now[at] = place.map(|place| snapshot.parts.remove(place));
        }
        for (origin, doc) in self.origins.into_iter().zip(0..) {
            let Some(origin) = origin else { continue };
            // A source that is gone was emptied, or merged by a commit. Either way its documents do not belong here.
            match sources_now[origin.part as usize].as_ref().filter(|now| now.is_live(origin.doc)) {
                None => part.delete(doc, before.stored(origin)?.rows()),
                Some(now) => {
                    let then = before.parts[origin.part as usize].newer_metadata(origin.doc)?;
                    if let Some(json) = now.newer_metadata(origin.doc)?.filter(|json| then != Some(json)) {
                        part.unwritten.metadata.insert(doc, json.to_vec());
                    }
                }
            }
        }
        snapshot.parts.push(part);
        // A search finds its threshold in the first segment, and the largest gives the best one.
        snapshot.parts.sort_by_key(|part| Reverse(part.documents));
        Ok(())
    }
}

/// The source whose documents and routes a rewrite of so many `documents` leaves as they are, if it is the only one.
fn twin<'a>(snapshot: &'a Snapshot, sources: &[usize], documents: usize) -> Option<&'a SegmentFile> {
    let [only] = sources else { return None };
    let Part { segment, live, .. } = &snapshot.parts[*only];
    let is_same = live.is_none() && segment.len() == documents && segment.summary.router == snapshot.router_number();
    is_same.then_some(segment)
}

/// A part's live documents. The raw ones are encoded if the current codec was trained for them, or suits them.
fn entries_of(snapshot: &Snapshot, at: usize) -> Result<Vec<Entry<'_>>> {
    let part = &snapshot.parts[at];
    // Damage must not be copied under a fresh checksum.
    part.segment.verify()?;
    let entries = part.live_docs().map(|doc| Entry::at(snapshot, Address { part: at as u32, doc }));
    let mut entries: Vec<Entry> = entries.collect::<Result<_>>()?;
    if let Some((codec, probes)) = snapshot.codec().zip(probe_vectors(&entries))
        && (part.segment.file.number <= snapshot.state.upkeep.trained_through || codec.fits(&probes))
    {
        entries.iter_mut().for_each(|entry| entry.encode_with = snapshot.state.current_codec);
    }
    Ok(entries)
}
