//! Candidates, and the hits that the best of them become.

use super::{Hit, Query};
use crate::Result;
use crate::error::require;
use crate::snapshot::{Address, Snapshot};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scored {
    pub(crate) score: f32,
    pub(crate) address: Address,
}

impl Scored {
    /// Keeps the best `count`, best first.
    pub(crate) fn keep_best(scored: &mut Vec<Self>, count: usize) {
        let order = |a: &Self, b: &Self| b.score.total_cmp(&a.score).then(a.address.cmp(&b.address));
        if count < scored.len() {
            scored.select_nth_unstable_by(count, order);
            scored.truncate(count);
        }
        scored.sort_unstable_by(order);
    }

    /// How many of `others` come before this document; all, if it is not among them.
    pub(crate) fn place_in(&self, others: &[Self]) -> usize {
        others.iter().position(|other| other.address == self.address).unwrap_or(others.len())
    }

    pub(crate) fn into_hits(scored: Vec<Self>, snapshot: &Snapshot, query: &Query) -> Result<Vec<Hit>> {
        let norm = query.norm();
        scored.iter().for_each(|Self { address, .. }| {
            mv_kernels::prefetch(snapshot.segment(*address).records().get(address.doc).get(..1).unwrap_or_default())
        });
        let hit = |Self { score, address }| {
            let record = snapshot.record(address)?;
            let metadata = snapshot.metadata(address, &record)?;
            require!(
                !score.is_infinite(),
                "the score of document {:?} overflows f32; scale the vectors or the weights down",
                record.id
            );
            Ok(Hit { id: record.id.to_owned(), score, normalized_score: score / norm, metadata })
        };
        scored.into_iter().map(hit).collect()
    }
}
