//! The entries that are worth an estimate.
//!
//! An entry's leads and its summary together tell nearly as much as its estimate, for a fraction of the time.

use super::Scored;
use super::estimate::Estimator;
use crate::snapshot::{Address, Snapshot};

struct Listed {
    /// Its leads and its summary's share.
    score: f32,
    leads: f32,
    address: Address,
}

pub(crate) struct Shortlist {
    list: Vec<Listed>,
    /// The scores of that list again, side by side, which are quicker to count.
    scores: Vec<f32>,
    /// Of all entries, on the list or not.
    leads: Vec<f32>,
}

/// The share of `all` that reach `value`.
fn share_reaching(all: &[f32], value: f32) -> f32 {
    let reaching: u32 = mv_kernels::active().vectorize(
        #[inline(always)]
        || all.iter().map(|other| u32::from(*other >= value)).sum(),
    );
    reaching as f32 / all.len() as f32
}

impl Shortlist {
    /// The best `len` of `entries`, which must be at least so many.
    pub(crate) fn new(snapshot: &Snapshot, estimator: &Estimator, mut entries: Vec<Scored>, len: usize) -> Self {
        entries.sort_by_key(|entry| entry.address.part);
        let mut listed = Vec::with_capacity(entries.len());
        for entries in entries.chunk_by(|a, b| a.address.part == b.address.part) {
            let docs: Vec<u32> = entries.iter().map(|entry| entry.address.doc).collect();
            let mut scores: Vec<f32> = entries.iter().map(|entry| entry.score).collect();
            estimator.complete_leads(snapshot.segment(entries[0].address).routes(), &docs, &mut scores);
            listed.extend(entries.iter().zip(scores).map(|(entry, score)| Listed {
                score,
                leads: entry.score,
                address: entry.address,
            }));
        }
        listed.select_nth_unstable_by(len - 1, |a, b| b.score.total_cmp(&a.score));
        listed.truncate(len);
        let scores = listed.iter().map(|listed| listed.score).collect();
        Self { list: listed, scores, leads: entries.iter().map(|entry| entry.score).collect() }
    }

    /// Its documents in one part.
    pub(crate) fn docs(&self, part: u32) -> Vec<u32> {
        let addresses = self.list.iter().map(|listed| listed.address);
        addresses.filter(|address| address.part == part).map(|address| address.doc).collect()
    }

    /// How near a document came to not entering, or to not making the list: 0 is far, and 1 is left out.
    pub(crate) fn lateness(&self, address: Address) -> f32 {
        let Some(listed) = self.list.iter().find(|listed| listed.address == address) else { return 1.0 };
        share_reaching(&self.leads, listed.leads).max(share_reaching(&self.scores, listed.score))
    }
}
