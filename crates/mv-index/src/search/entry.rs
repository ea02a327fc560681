//! Entering through the navigation table: the documents that lead in most lanes.

use std::cell::RefCell;
use std::cmp::Reverse;

use mv_kernels::prefetch;

use super::Scored;
use super::allowed::Allowed;
use super::running::{Increment, MAX_SCORE, Running, TAGS};
use super::table::Probe;
use crate::constants::sizes::BLOCK_DOCUMENTS;
use crate::model::navigation::Navigation;
use crate::snapshot::{Address, Snapshot};

/// Lists between asking for one and reading it.
const AHEAD: usize = 12;
/// How much of a list is asked for; the processor follows the rest on its own.
const PREFETCHED_LINES: usize = 5;

thread_local! {
    static RUNNING: RefCell<Running> = RefCell::new(Running::new());
}

struct Entry {
    leads: u16,
    address: Address,
}

/// The lists to read, with their leads in whole steps.
struct Leads<'a> {
    probes: &'a [Probe],
    increments: Vec<Increment>,
    /// The steps in a lead of one. No document can total more than fits.
    gain: f32,
}

impl<'a> Leads<'a> {
    fn new(probes: &'a [Probe]) -> Self {
        let lanes = || probes.chunk_by(|a, b| a.lane == b.lane);
        let gain = f32::from(MAX_SCORE) / lanes().map(|lane| lane[0].lead).sum::<f32>();
        let mut increments = Vec::with_capacity(probes.len());
        for (at, lane) in lanes().enumerate() {
            increments.extend(lane.iter().map(|probe| Increment::new(at % TAGS, (probe.lead * gain) as u16)));
        }
        Self { probes, increments, gain }
    }

    /// The starts of each list. Those and the lists themselves are asked for together, since each lies in another page.
    fn find<'n>(&self, navigation: Navigation<'n>) -> Vec<&'n [u32]> {
        let lists: Vec<&[u32]> = self.probes.iter().map(|probe| navigation.starts_of(probe.centroid)).collect();
        lists.iter().for_each(|starts| prefetch(starts));
        lists.iter().for_each(|starts| prefetch(navigation.list(starts, 0).get(..1).unwrap_or_default()));
        lists
    }

    fn add_to(&self, running: &mut Running, navigation: Navigation, lists: &[&[u32]], block: usize) {
        let mut last_tag = 0;
        for (at, (starts, increment)) in lists.iter().zip(&self.increments).enumerate() {
            // The last lists of a block ask for the first of the next.
            let coming = match lists.get(at + AHEAD) {
                Some(coming) => navigation.list(coming, block),
                None => navigation.list(lists[(at + AHEAD) % lists.len()], block + 1),
            };
            ask_for(coming);
            if increment.tag() < last_tag {
                running.clear_tags();
            }
            last_tag = increment.tag();
            let list = navigation.list(starts, block);
            running.add(list, *increment);
        }
    }
}

/// Asks for a fixed number of a list's lines, the last of them perhaps again. A loop over just so many is mispredicted.
#[inline(always)]
fn ask_for(list: &[u16]) {
    const LINE: usize = 32;
    let Some(last) = list.len().checked_sub(1) else { return };
    for line in 0..PREFETCHED_LINES {
        prefetch(std::slice::from_ref(&list[last.min(line * LINE)]));
    }
}

/// How many entries these lists have in the segments that are searched.
pub(crate) fn listed(snapshot: &Snapshot, allowed: &Allowed, probes: &[Probe]) -> usize {
    let tables = allowed.parts().filter_map(|(part, _)| snapshot.parts[part as usize].segment.navigation());
    tables.map(|table| probes.iter().map(|probe| table.frequency(probe.centroid)).sum::<usize>()).sum()
}

/// About `wanted` documents of the segments that have a navigation table, each scored by its leads, in no order.
pub(crate) fn enter(snapshot: &Snapshot, allowed: &Allowed, probes: &[Probe], wanted: usize) -> Vec<Scored> {
    let leads = Leads::new(probes);
    let mut found: Vec<Entry> = Vec::with_capacity(2 * wanted);
    let mut threshold = 1;
    RUNNING.with_borrow_mut(|running| {
        for (part, mask) in allowed.parts() {
            let segment = &snapshot.parts[part as usize].segment;
            let Some(navigation) = segment.navigation() else { continue };
            let lists = leads.find(navigation);
            for block in 0..navigation.blocks() {
                let first_doc = block * BLOCK_DOCUMENTS;
                let documents = (segment.len() - first_doc).min(BLOCK_DOCUMENTS);
                running.reset(documents);
                leads.add_to(running, navigation, &lists, block);
                if block == 0 && found.len() < wanted {
                    threshold = threshold.max(running.guess_threshold(mask, wanted * documents / segment.len()));
                }
                running.collect(threshold, mask, first_doc, |doc, leads| {
                    found.push(Entry { leads, address: Address { part, doc } });
                });
                if found.len() > 2 * wanted {
                    threshold = keep_best(&mut found, wanted);
                }
            }
        }
    });
    if found.len() > wanted {
        keep_best(&mut found, wanted);
    }
    // A damaged list can name a document past the segment's end.
    found.retain(|entry| (entry.address.doc as usize) < snapshot.segment(entry.address).len());
    found.iter().map(|entry| Scored { score: f32::from(entry.leads) / leads.gain, address: entry.address }).collect()
}

/// Keeps the best `count` of more, and returns the least of their leads.
fn keep_best(found: &mut Vec<Entry>, count: usize) -> u16 {
    let least = found.select_nth_unstable_by_key(count - 1, |entry| Reverse(entry.leads)).1.leads;
    found.truncate(count);
    least
}
