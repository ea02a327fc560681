//! The entries that are worth an estimate.
//!
//! An entry's leads and its summary together tell nearly as much as its estimate, for a fraction of the time.

use super::Scored;
use super::estimate::Estimator;
use crate::snapshot::{Address, Snapshot};

/// How many of the best estimates show whether the shortlist was long enough.
const WITNESSES: usize = 24;

pub(crate) struct Shortlist {
    /// For each part, its documents.
    pub(crate) docs: Vec<Vec<u32>>,
    better_half: Vec<Address>,
}

impl Shortlist {
    /// The best `count` of `entries`, which must be at least so many.
    pub(crate) fn new(snapshot: &Snapshot, estimator: &Estimator, mut entries: Vec<Scored>, count: usize) -> Self {
        entries.sort_by_key(|entry| entry.address.part);
        for entries in entries.chunk_by_mut(|a, b| a.address.part == b.address.part) {
            let docs: Vec<u32> = entries.iter().map(|entry| entry.address.doc).collect();
            let mut corrections = vec![0.0; docs.len()];
            estimator.score_summaries(snapshot.segment(entries[0].address).routes(), &docs, &mut corrections);
            entries.iter_mut().zip(corrections).for_each(|(entry, correction)| entry.score += correction);
        }
        let falling = |a: &Scored, b: &Scored| b.score.total_cmp(&a.score);
        entries.select_nth_unstable_by(count - 1, falling);
        entries[..count].select_nth_unstable_by(count / 2, falling);
        let mut docs = vec![Vec::new(); snapshot.parts.len()];
        entries[..count].iter().for_each(|Scored { address, .. }| docs[address.part as usize].push(address.doc));
        Self { docs, better_half: entries[..count / 2].iter().map(|entry| entry.address).collect() }
    }

    /// Whether so many of the best estimates came from its worse half, or from beyond it, that more must lie outside.
    pub(crate) fn fell_short(&self, snapshot: &Snapshot, estimates: &[Scored], k: usize) -> bool {
        let witnesses = estimates[..k.max(WITNESSES).min(estimates.len())].iter().step_by(k.div_ceil(WITNESSES));
        let is_late = |address: &Address| {
            snapshot.segment(*address).navigation().is_some() && !self.better_half.contains(address)
        };
        let (seen, late) = (witnesses.len(), witnesses.filter(|best| is_late(&best.address)).count());
        3 * late > seen
    }
}
