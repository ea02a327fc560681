//! A document on its way into a segment.

use std::borrow::Cow;

use super::policy::Size;
use crate::Result;
use crate::constants::upkeep::FIT_PROBES;
use crate::model::{Crowds, Router, Stored};
use crate::snapshot::{Address, RAW, Snapshot};

#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub(crate) hash: u32,
    pub(crate) record: Cow<'a, [u8]>,
    pub(crate) stored: Stored<'a>,
    /// The number of the router that made its route, and that route.
    pub(crate) route: Option<(u32, &'a [u8])>,
    /// The number of the codec that is to encode it, if it is still raw. No other code is ever made again.
    pub(crate) encode_with: Option<u32>,
    /// Where it lies now, unless it is staged.
    pub(crate) origin: Option<Address>,
}

impl<'a> Entry<'a> {
    /// The caller has verified its bytes.
    pub(crate) fn at(snapshot: &'a Snapshot, address: Address) -> Result<Self> {
        let (part, doc) = (&snapshot.parts[address.part as usize], address.doc);
        let record = match part.newer_metadata(doc)? {
            Some(_) => part.record(doc)?.to_bytes().into(),
            None => part.segment.records().get(doc).into(),
        };
        let route = part.segment.routes().get(doc);
        // A route that is unsound is made again.
        let is_sound = snapshot.router_of(part).is_some_and(|router| is_route_of(router, route));
        Ok(Self {
            hash: part.segment.hashes()[doc as usize],
            record,
            stored: snapshot.stored(address)?,
            route: part.segment.summary.router.filter(|_| is_sound).map(|router| (router, route)),
            encode_with: None,
            origin: Some(address),
        })
    }

    /// Damaged codes could decode to anything, and must not be copied under a fresh checksum or trained on.
    pub(crate) fn verified(snapshot: &'a Snapshot, address: Address) -> Result<Self> {
        snapshot.segment(address).verify_vectors(address.doc)?;
        Self::at(snapshot, address)
    }

    pub(crate) fn is_raw(&self) -> bool {
        self.stored.number == RAW
    }

    /// Into the order of a segment.
    pub(crate) fn sort(entries: &mut [Self]) {
        entries.sort_unstable_by(|a, b| a.hash.cmp(&b.hash).then_with(|| a.record.cmp(&b.record)));
    }
}

fn is_route_of(router: &Router, bytes: &[u8]) -> bool {
    let Some(route) = router.read(bytes) else { return false };
    let ids = route.ids.to_vec();
    // What follows a point's summary only fills its cache lines.
    router.routes_points || !ids.is_empty() && ids.iter().all(|id| (*id as usize) < router.codebook.centroids().len())
}

pub(crate) fn size_of<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Size {
    let size = |entry: &Entry| Size { documents: 1, vectors: entry.stored.rows() };
    entries.into_iter().map(size).fold(Size::default(), Size::plus)
}

/// Vectors that stand for the raw ones among sorted entries; none if there are no such.
pub(crate) fn probe_vectors(entries: &[Entry]) -> Option<Vec<f32>> {
    let raw: Vec<Stored> =
        entries.iter().filter(|entry| entry.is_raw()).take(FIT_PROBES).map(|entry| entry.stored).collect();
    let dim = raw.first()?.codec.encoder.dim();
    Some(Crowds::fit(&raw, dim).spread_over(&raw, FIT_PROBES))
}
