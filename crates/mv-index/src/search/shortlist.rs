//! The entries that are worth an estimate.
//!
//! An entry's leads and its summary together tell nearly as much as its estimate, for a fraction of the time.

use super::Scored;
use super::estimate::Estimator;
use crate::snapshot::{Address, Snapshot};

#[derive(Clone, Copy)]
struct Listed {
    /// Its leads and its summary's share.
    score: f32,
    leads: f32,
    address: Address,
}

pub(crate) struct Shortlist {
    list: Vec<Listed>,
    /// Of all entries, on the list or not.
    leads: Vec<f32>,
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
        Self { list: listed, leads: entries.iter().map(|entry| entry.score).collect() }
    }

    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    /// Its documents in one part.
    pub(crate) fn docs(&self, part: u32) -> Vec<u32> {
        let addresses = self.list.iter().map(|listed| listed.address);
        addresses.filter(|address| address.part == part).map(|address| address.doc).collect()
    }

    /// How near a document came to not entering, or to not making the list: 0 is far, and 1 is left out.
    pub(crate) fn lateness(&self, address: Address) -> f32 {
        let list = &self.list;
        let Some(listed) = list.iter().find(|listed| listed.address == address) else { return 1.0 };
        let by_leads = self.leads.iter().filter(|leads| **leads >= listed.leads).count();
        let by_score = list.iter().filter(|other| other.score >= listed.score).count();
        (by_leads as f32 / self.leads.len() as f32).max(by_score as f32 / list.len() as f32)
    }
}
