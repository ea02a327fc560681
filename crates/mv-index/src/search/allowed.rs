//! Which documents a search may return, and which of them compete for one place.

use std::borrow::Cow;
use std::sync::Arc;

use mv_kernels::Bits;

use super::groups::Groups;
use crate::snapshot::{Address, Part, Snapshot};
use crate::{Filter, Result, SearchOptions};

/// The documents of one segment that are live and pass the filter and the subset.
pub(crate) struct Mask<'a> {
    /// A bit for each; none if that is all of them.
    pub(crate) bits: Option<Cow<'a, Bits>>,
    pub(crate) count: usize,
}

impl Mask<'_> {
    #[inline(always)]
    pub(crate) fn has(&self, doc: u32) -> bool {
        self.bits.as_ref().is_none_or(|bits| bits.contains(doc))
    }

    #[inline(always)]
    pub(crate) fn word(&self, at: usize) -> u64 {
        self.bits.as_ref().map_or(u64::MAX, |bits| bits.0[at])
    }

    pub(crate) fn docs(&self) -> Vec<u32> {
        match &self.bits {
            Some(bits) => bits.view().iter().collect(),
            None => (0..self.count as u32).collect(),
        }
    }

    fn remove(&mut self, doc: u32) {
        if self.has(doc) && self.count > 0 {
            let count = self.count;
            self.bits.get_or_insert_with(|| Cow::Owned(Bits::all(count))).to_mut().remove(doc);
            self.count -= 1;
        }
    }

    fn keep(&mut self, mut bits: Bits) {
        if let Some(old) = &self.bits {
            bits.intersect(&**old);
        }
        let count = mv_kernels::active().vectorize(
            #[inline(always)]
            || bits.count(),
        );
        *self = Self { count, bits: Some(Cow::Owned(bits)) };
    }
}

pub(crate) struct Allowed<'a> {
    /// One for each of the snapshot's parts.
    pub(crate) masks: Vec<Mask<'a>>,
    pub(crate) count: usize,
    /// That count over all documents in the segments, deleted ones included.
    pub(crate) share: f32,
    groups: Option<Arc<Groups<'a>>>,
}

impl<'a> Allowed<'a> {
    fn of(snapshot: &Snapshot, masks: Vec<Mask<'a>>) -> Self {
        let count = masks.iter().map(|mask| mask.count).sum();
        let stored: usize = snapshot.parts.iter().map(|part| part.segment.len()).sum();
        Self { masks, count, share: count as f32 / stored as f32, groups: None }
    }

    pub(crate) fn live(snapshot: &'a Snapshot) -> Self {
        let mask = |part: &'a Part| Mask { bits: part.live.as_deref().map(Cow::Borrowed), count: part.documents };
        Self::of(snapshot, snapshot.parts.iter().map(mask).collect())
    }

    pub(crate) fn passing(snapshot: &'a Snapshot, filter: Option<&Filter>) -> Self {
        let Self { mut masks, .. } = Self::live(snapshot);
        if let Some(filter) = filter {
            masks.iter_mut().zip(&snapshot.parts).for_each(|(mask, part)| mask.keep(part.matching(filter)));
        }
        Self::of(snapshot, masks)
    }

    pub(crate) fn new(snapshot: &'a Snapshot, options: &SearchOptions) -> Result<Self> {
        let Self { mut masks, .. } = Self::passing(snapshot, options.filter);
        if let Some(ids) = options.subset {
            let mut listed: Vec<Bits> = snapshot.parts.iter().map(|part| Bits::none(part.segment.len())).collect();
            for id in ids {
                if let Some(Address { part, doc }) = snapshot.find(id)? {
                    listed[part as usize].insert(doc);
                }
            }
            masks.iter_mut().zip(listed).for_each(|(mask, listed)| mask.keep(listed));
        }
        let groups = options.group_by.map(|field| Arc::new(Groups::by(snapshot, field)));
        Ok(Self { groups, ..Self::of(snapshot, masks) })
    }

    #[inline]
    pub(crate) fn groups(&self) -> Option<&Groups<'a>> {
        self.groups.as_deref()
    }

    pub(crate) fn has(&self, address: Address) -> bool {
        let mask = &self.masks[address.part as usize];
        mask.count > 0 && mask.has(address.doc)
    }

    pub(crate) fn remove(&mut self, addresses: &[Address]) {
        addresses.iter().for_each(|address| self.masks[address.part as usize].remove(address.doc));
        let count = self.masks.iter().map(|mask| mask.count).sum();
        self.share *= count as f32 / self.count as f32;
        self.count = count;
    }

    /// The parts that have any, each with its number.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (u32, &Mask<'a>)> {
        (0..).zip(&self.masks).filter(|(_, mask)| mask.count > 0)
    }

    /// Those in the parts that `keep` chooses.
    pub(crate) fn within(&self, snapshot: &Snapshot, keep: impl Fn(&Part) -> bool) -> Allowed<'_> {
        let (mut masks, mut stored) = (Vec::new(), 0);
        for (mask, part) in self.masks.iter().zip(&snapshot.parts) {
            if keep(part) {
                masks.push(Mask { bits: mask.bits.as_deref().map(Cow::Borrowed), count: mask.count });
                stored += part.segment.len();
            } else {
                masks.push(Mask { bits: None, count: 0 });
            }
        }
        let count = masks.iter().map(|mask| mask.count).sum();
        Allowed { masks, count, share: count as f32 / stored as f32, groups: self.groups.clone() }
    }

    pub(crate) fn addresses(&self) -> Vec<Address> {
        self.masks
            .iter()
            .zip(0..)
            .flat_map(|(mask, part)| mask.docs().into_iter().map(move |doc| Address { part, doc }))
            .collect()
    }
}
