//! Entering through the navigation table: the documents that lead in most lanes.
//!
//! A document's running score is 12 bits of summed leads under 4 bits that name the last lane to add one. Lists are
//! read best first within a lane, so skipping a lane's later leads leaves its maximum.

use std::cell::RefCell;

use wide::{i8x16, i16x8, i16x16};

use super::allowed::{Allowed, Mask};
use super::table::Probe;
use crate::model::navigation::BLOCK;
use crate::snapshot::{Snapshot, ones};

const SCORE_MASK: u16 = 0x0fff;
/// One document in this many is looked at to guess a threshold.
const SAMPLE_STEP: usize = 16;
/// Lists between asking for one and reading it.
const AHEAD: usize = 6;

type Running = [u16; BLOCK];

thread_local! {
    static RUNNING: RefCell<Box<Running>> = RefCell::new(bytemuck::zeroed_box());
}

pub(crate) struct Entries {
    /// For each part, its documents that entered.
    pub(crate) docs: Vec<Vec<u32>>,
    pub(crate) count: usize,
    /// Of the documents that lead the most, the share that is allowed.
    pub(crate) selectivity: f32,
}

/// Finds about `wanted` documents, among the segments that have a navigation table.
pub(crate) fn enter(snapshot: &Snapshot, allowed: &Allowed, probes: &[Probe], wanted: usize) -> Entries {
    let increments = increments(probes);
    // A score, a part and a document, so that the best sort last.
    let mut found: Vec<u64> = Vec::new();
    let (mut threshold, mut leading, mut leading_allowed) = (1, 0, 0);
    RUNNING.with_borrow_mut(|running| {
        for ((part, mask), number) in snapshot.parts.iter().zip(&allowed.masks).zip(0u64..) {
            let Some(navigation) = part.segment.navigation().filter(|_| mask.count > 0) else { continue };
            probes.iter().for_each(|probe| mv_kernels::prefetch(navigation.starts_of(probe.centroid)));
            for block in 0..navigation.blocks() {
                let first = block * BLOCK;
                let len = (part.segment.len() - first).min(BLOCK).next_multiple_of(64);
                running[..len].fill(0);
                let list = |at: usize| probes.get(at).map_or(&[][..], |probe| navigation.list(probe.centroid, block));
                for (at, increment) in increments.iter().enumerate() {
                    let coming = list(at + AHEAD);
                    mv_kernels::prefetch(&coming[..coming.len().min(256)]);
                    add_leads(running, list(at), *increment);
                }
                if found.len() < wanted {
                    threshold = threshold.max(guess_threshold(&running[..len], mask, first, wanted));
                }
                let before = found.len();
                for (sixty_four, first) in running[..len].as_chunks::<64>().0.iter().zip((first..).step_by(64)) {
                    let reaching = at_least(sixty_four, threshold);
                    let kept = reaching & mask.bits.as_ref().map_or(u64::MAX, |bits| bits[first / 64]);
                    leading += reaching.count_ones() as usize;
                    for at in ones(kept).filter(|at| first + (*at as usize) < part.segment.len()) {
                        found.push(
                            u64::from(sixty_four[at as usize] & SCORE_MASK) << 52
                                | number << 32
                                | (first as u64 + u64::from(at)),
                        );
                    }
                }
                leading_allowed += found.len() - before;
                if found.len() > wanted {
                    threshold = (*found.select_nth_unstable_by(wanted - 1, |a, b| b.cmp(a)).1 >> 52) as u16;
                    found.truncate(wanted);
                }
            }
        }
    });
    let mut docs = vec![Vec::new(); snapshot.parts.len()];
    found.iter().for_each(|key| docs[(key >> 32) as usize & 0xf_ffff].push(*key as u32));
    Entries { docs, count: found.len(), selectivity: (leading_allowed + 1) as f32 / (leading + 1) as f32 }
}

/// Each probe's lead in 12 bits, under its lane's tag. No document can total more than fits.
fn increments(probes: &[Probe]) -> Vec<u16> {
    let lanes = || probes.chunk_by(|a, b| a.lane == b.lane);
    let gain = f32::from(SCORE_MASK) / lanes().map(|lane| lane[0].lead).sum::<f32>();
    let tagged = lanes().zip((1..16).cycle()).flat_map(|(lane, tag)| lane.iter().map(move |probe| (probe, tag)));
    tagged.map(|(probe, tag)| tag << 12 | ((probe.lead * gain) as u16).min(SCORE_MASK)).collect()
}

#[inline(always)]
fn add_leads(running: &mut Running, list: &[u16], increment: u16) {
    for doc in list {
        let old = running[usize::from(*doc)];
        let is_new_lane = old ^ increment > SCORE_MASK;
        running[usize::from(*doc)] =
            std::hint::select_unpredictable(is_new_lane, (old & SCORE_MASK).wrapping_add(increment), old);
    }
}

/// A score that somewhat more than `wanted` allowed documents of a block reach.
fn guess_threshold(running: &[u16], mask: &Mask, first: usize, wanted: usize) -> u16 {
    const BUCKET: u16 = 16;
    let mut counts = [0u16; (SCORE_MASK / BUCKET + 1) as usize];
    for (score, doc) in running.iter().zip(first as u32..).step_by(SAMPLE_STEP) {
        counts[usize::from((score & SCORE_MASK) / BUCKET)] += u16::from(mask.has(doc));
    }
    let mut missing = (wanted + wanted / 4) / SAMPLE_STEP + 4;
    let enough = counts.iter().rposition(|count| {
        missing = missing.saturating_sub(usize::from(*count));
        missing == 0
    });
    enough.unwrap_or(0) as u16 * BUCKET
}

/// A bit for each score that reaches the threshold.
#[inline(always)]
fn at_least(running: &[u16; 64], threshold: u16) -> u64 {
    let (mask, below) = (i16x8::splat(SCORE_MASK as i16), i16x8::splat(threshold as i16 - 1));
    let pairs: [[i16x8; 2]; 4] = bytemuck::must_cast(*running);
    pairs.iter().rev().fold(0, |bits, pair| {
        let reaching: i16x16 = bytemuck::must_cast(pair.map(|scores| (scores & mask).simd_gt(below)));
        bits << 16 | u64::from(i8x16::from_i16x16_saturate(reaching).to_bitmask())
    })
}
