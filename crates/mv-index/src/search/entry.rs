//! Entering through the navigation table: the documents that lead in most lanes.
//!
//! A document's running score is 11 bits of summed leads, under 5 bits that name the last lane to add one. Lists are
//! read best first within a lane, so skipping a lane's later leads leaves its maximum.

use std::cell::RefCell;

use mv_kernels::{active, ones, prefetch};
use wide::{i8x16, i16x8, i16x16};

use super::Scored;
use super::allowed::{Allowed, Mask};
use super::table::Probe;
use crate::constants::sizes::BLOCK_DOCUMENTS as BLOCK;
use crate::model::navigation::Navigation;
use crate::snapshot::{Address, Snapshot};

const SCORE_BITS: u32 = 11;
const MAX_SCORE: u16 = (1 << SCORE_BITS) - 1;
const FIRST_TAG: u16 = 1 << SCORE_BITS;
/// One document in this many is looked at to guess a threshold. They are in random order, so the first will do.
const SAMPLE_SHARE: usize = 16;
/// Lists between asking for one and reading it.
const AHEAD: usize = 6;

/// Any 16 bits are a valid place in it, which spares a check on each entry of a list.
type Running = [u16; 1 << u16::BITS];

thread_local! {
    static RUNNING: RefCell<Box<Running>> = RefCell::new(bytemuck::zeroed_box());
}

pub(crate) struct Entries {
    /// Each scored by the sum of its leads, in no order.
    pub(crate) docs: Vec<Scored>,
    /// Of the documents that lead the most, the share that is allowed.
    pub(crate) allowed_share: f32,
}

/// Finds about `wanted` documents, among the segments that have a navigation table.
pub(crate) fn enter(snapshot: &Snapshot, allowed: &Allowed, probes: &[Probe], wanted: usize) -> Entries {
    let (increments, gain) = increments(probes);
    // A score, a part and a document, so that the best sort last.
    let mut found: Vec<u64> = Vec::with_capacity(2 * wanted);
    let (mut threshold, mut let_in, mut shut_out) = (1, 0, 0);
    RUNNING.with_borrow_mut(|running| {
        for ((part, mask), number) in snapshot.parts.iter().zip(&allowed.masks).zip(0u64..) {
            let Some(navigation) = part.segment.navigation().filter(|_| mask.count > 0) else { continue };
            for block in 0..navigation.blocks() {
                let (first, len) = (block * BLOCK, (part.segment.len() - block * BLOCK).min(BLOCK));
                running[..len.next_multiple_of(64)].fill(0);
                read_lists(running, navigation, block, probes, &increments);
                let words = running[..len.next_multiple_of(64)].as_chunks::<64>().0;
                if block == 0 && found.len() < wanted {
                    threshold = threshold.max(guess_threshold(words, mask, wanted * len / part.segment.len()));
                }
                let before = found.len();
                shut_out += collect(words, threshold, mask, number << 32 | first as u64, &mut found);
                let_in += found.len() - before;
                if found.len() > 2 * wanted {
                    threshold = keep_best(&mut found, wanted);
                }
            }
        }
    });
    if found.len() > wanted {
        keep_best(&mut found, wanted);
    }
    let scored = |key: u64| Scored {
        score: (key >> 52) as f32 / gain,
        address: Address { part: (key >> 32) as u32 & 0xf_ffff, doc: key as u32 },
    };
    // A damaged list can name a document past the segment's end.
    let exists = |entry: &Scored| (entry.address.doc as usize) < snapshot.segment(entry.address).len();
    Entries {
        docs: found.into_iter().map(scored).filter(exists).collect(),
        allowed_share: (let_in + 1) as f32 / (let_in + shut_out + 1) as f32,
    }
}

/// Keeps the best `count` of more, and returns the least of their scores.
fn keep_best(found: &mut Vec<u64>, count: usize) -> u16 {
    let least = *found.select_nth_unstable_by(count - 1, |a, b| b.cmp(a)).1;
    found.truncate(count);
    (least >> 52) as u16
}

/// Each probe's lead under its lane's tag, and the steps in a lead of one. No document can total more than fits.
fn increments(probes: &[Probe]) -> (Vec<u16>, f32) {
    let lanes = || probes.chunk_by(|a, b| a.lane == b.lane);
    let gain = f32::from(MAX_SCORE) / lanes().map(|lane| lane[0].lead).sum::<f32>();
    let mut increments = Vec::with_capacity(probes.len());
    for (lane, tag) in lanes().zip((FIRST_TAG..=u16::MAX).step_by(FIRST_TAG.into()).cycle()) {
        increments.extend(lane.iter().map(|probe| tag | ((probe.lead * gain) as u16).min(MAX_SCORE)));
    }
    (increments, gain)
}

/// Appends the allowed documents of a block that reach the threshold, and counts the others that do.
fn collect(words: &[[u16; 64]], threshold: u16, mask: &Mask, place: u64, found: &mut Vec<u64>) -> usize {
    active().vectorize(
        #[inline(always)]
        || {
            let mut shut_out = 0;
            for (words, first) in words.chunks(64).zip((0..).step_by(64)) {
                // Few words hold any, unpredictably, so those are marked without a branch for each.
                let (mut reaching, mut marked) = ([0; 64], 0);
                for (at, (word, reaching)) in words.iter().zip(&mut reaching).enumerate() {
                    *reaching = at_least(word, threshold);
                    marked |= u64::from(*reaching != 0) << at;
                }
                for at in ones(marked).map(|at| at as usize) {
                    let place = place + 64 * (first + at) as u64;
                    let kept = reaching[at] & mask.word(place as u32 as usize / 64);
                    shut_out += (kept ^ reaching[at]).count_ones() as usize;
                    let key =
                        |bit: u32| u64::from(words[at][bit as usize % 64] & MAX_SCORE) << 52 | place | u64::from(bit);
                    for bit in ones(kept) {
                        found.push(key(bit));
                    }
                }
            }
            shut_out
        },
    )
}

fn read_lists(running: &mut Running, navigation: Navigation, block: usize, probes: &[Probe], increments: &[u16]) {
    let lists: Vec<&[u16]> = probes.iter().map(|probe| navigation.list(probe.centroid, block)).collect();
    let mut last = 0;
    for (at, (list, increment)) in lists.iter().zip(increments).enumerate() {
        if let Some(coming) = lists.get(at + AHEAD) {
            prefetch(&coming[..coming.len().min(256)]);
        }
        // The tags have run out, and start again.
        if increment >> SCORE_BITS < std::mem::replace(&mut last, increment >> SCORE_BITS) {
            running.iter_mut().for_each(|score| *score &= MAX_SCORE);
        }
        add_leads(running, list, *increment);
    }
}

/// Kept apart, so that its loop has the registers to itself.
#[inline(never)]
fn add_leads(running: &mut Running, list: &[u16], increment: u16) {
    let (increment, tag) = (u32::from(increment), u32::from(increment & !MAX_SCORE));
    let raised = |old: u32| std::hint::select_unpredictable(old < tag, (old & u32::from(MAX_SCORE)) + increment, old);
    // Where loads may not pass earlier stores, as in many virtual machines, loading several first is much faster.
    let mut add = |docs: [u16; 4]| {
        let olds = docs.map(|doc| u32::from(running[usize::from(doc)]));
        docs.into_iter().zip(olds).for_each(|(doc, old)| running[usize::from(doc)] = raised(old) as u16);
    };
    list.as_chunks().0.iter().for_each(|docs| add(*docs));
    // A second visit adds nothing, so the rest needs no loop of its own.
    if let Some(last) = list.len().checked_sub(1) {
        add([0, 1, 2, 2].map(|back| list[last.saturating_sub(back)]));
    }
}

/// A score that somewhat more than `wanted` allowed documents of the first block reach.
fn guess_threshold(words: &[[u16; 64]], mask: &Mask, wanted: usize) -> u16 {
    let sample = &words[..words.len().div_ceil(SAMPLE_SHARE)];
    let needed = (wanted + wanted / 4) * sample.len() / words.len() + 4;
    let reached_by = |score| {
        sample.iter().zip(0..).map(|(word, at)| (at_least(word, score) & mask.word(at)).count_ones()).sum::<u32>()
    };
    (3..SCORE_BITS)
        .rev()
        .fold(0, |found, bit| if reached_by(found | 1 << bit) as usize >= needed { found | 1 << bit } else { found })
}

/// A bit for each score that reaches the threshold.
#[inline(always)]
fn at_least(running: &[u16; 64], threshold: u16) -> u64 {
    let (below, untagged) = (i16x8::splat(threshold as i16 - 1), i16x8::splat(MAX_SCORE as i16));
    let pairs: [[i16x8; 2]; 4] = bytemuck::must_cast(*running);
    pairs.iter().rev().fold(0, |bits, pair| {
        let reaching: i16x16 = bytemuck::must_cast(pair.map(|scores| (scores & untagged).simd_gt(below)));
        bits << 16 | u64::from(i8x16::from_i16x16_saturate(reaching).to_bitmask())
    })
}
