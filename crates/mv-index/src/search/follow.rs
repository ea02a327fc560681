//! The walk among sets: along the links of the best refined documents.
//!
//! What the lists miss are documents whose centroids say too little of them, and those tend to lie near the ones that were
//! found. Walking from the best estimates instead would follow many that are no good.

use mv_kernels::prefetch;

use super::estimate::Estimator;
use super::{Scored, Search};
use crate::snapshot::Address;

pub(super) struct Follower<'a> {
    search: &'a Search<'a>,
    /// The documents whose links have been followed, or must not be.
    followed: Vec<Address>,
    /// Those that have been refined or offered, in order.
    met: Vec<Address>,
}

impl<'a> Follower<'a> {
    pub(super) fn new(search: &'a Search<'a>, refined: &[Scored]) -> Self {
        let mut met: Vec<Address> = refined.iter().map(|found| found.address).collect();
        met.sort_unstable();
        Self { search, followed: search.sources.to_vec(), met }
    }

    /// Estimates the new neighbours of those of `best` that have not been followed. The best come first.
    pub(super) fn neighbours(&mut self, best: &[Scored], estimator: &Estimator) -> Vec<Scored> {
        let mut estimates = self.search.estimate(estimator, &self.meet(best));
        estimates.iter_mut().for_each(|estimate| estimate.score += self.search.query.bonus_of(estimate.address));
        Scored::keep_best(&mut estimates, usize::MAX);
        estimates
    }

    fn meet(&mut self, best: &[Scored]) -> Vec<Address> {
        let Search { snapshot, allowed, .. } = self.search;
        let first = self.followed.len();
        for Scored { address, .. } in best {
            if !self.followed[..first].contains(address) {
                self.followed.push(*address);
                snapshot.segment(*address).links().inspect(|links| prefetch(links.slots(0, address.doc)));
            }
        }
        let mut new = Vec::new();
        for &from in &self.followed[first..] {
            let Some(links) = snapshot.segment(from).links() else { continue };
            // A damaged link can lead past the segment's end.
            let docs = links.neighbours(0, from.doc).iter().filter(|doc| (**doc as usize) < links.len());
            new.extend(docs.map(|doc| Address { doc: *doc, ..from }));
        }
        new.sort_unstable();
        new.dedup();
        new.retain(|address| allowed.has(*address) && self.met.binary_search(address).is_err());
        self.met.extend(&new);
        self.met.sort();
        new
    }
}
