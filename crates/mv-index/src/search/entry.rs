//! Entering through the navigation table: the documents that lead in most lanes.
//!
//! A document's running score is 11 bits of summed leads above 4 bits that name the last lane to add one. Lists are
//! read best first within a lane, so skipping a lane's later leads leaves its maximum.

use std::cell::RefCell;

use mv_kernels::ones;
use wide::{i8x16, i16x8, i16x16};

use super::allowed::{Allowed, Mask};
use super::table::Probe;
use crate::model::navigation::BLOCK;
use crate::snapshot::Snapshot;

const TAG_MASK: u16 = 0xf;
const MAX_SCORE: u16 = 0x7ff;
/// One document in this many is looked at to guess a threshold. They are in random order, so the first will do.
const SAMPLE_SHARE: usize = 16;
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
    let (mut threshold, mut let_in, mut shut_out) = (1, 0, 0);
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
                    let kept = reaching & mask.word(first / 64);
                    if kept != reaching {
                        shut_out += (kept ^ reaching).count_ones() as usize;
                    }
                    for at in ones(kept).filter(|at| first + (*at as usize) < part.segment.len()) {
                        found.push(
                            u64::from(sixty_four[at as usize] >> 4) << 52
                                | number << 32
                                | (first as u64 + u64::from(at)),
                        );
                    }
                }
                let_in += found.len() - before;
                if found.len() > wanted {
                    threshold = (*found.select_nth_unstable_by(wanted - 1, |a, b| b.cmp(a)).1 >> 52) as u16;
                    found.truncate(wanted);
                }
            }
        }
    });
    let mut docs = vec![Vec::new(); snapshot.parts.len()];
    found.iter().for_each(|key| docs[(key >> 32) as usize & 0xf_ffff].push(*key as u32));
    Entries { docs, count: found.len(), selectivity: (let_in + 1) as f32 / (let_in + shut_out + 1) as f32 }
}

/// Each probe's lead above its lane's tag. No document can total more than fits.
fn increments(probes: &[Probe]) -> Vec<u16> {
    let lanes = || probes.chunk_by(|a, b| a.lane == b.lane);
    let gain = f32::from(MAX_SCORE) / lanes().map(|lane| lane[0].lead).sum::<f32>();
    let tagged = lanes().zip((1..16).cycle()).flat_map(|(lane, tag)| lane.iter().map(move |probe| (probe, tag)));
    tagged.map(|(probe, tag)| ((probe.lead * gain) as u16).min(MAX_SCORE) << 4 | tag).collect()
}

#[inline(always)]
fn add_leads(running: &mut Running, list: &[u16], increment: u16) {
    let raised = |old: u16| {
        std::hint::select_unpredictable(
            (old ^ increment) & TAG_MASK != 0,
            (old & !TAG_MASK).wrapping_add(increment),
            old,
        )
    };
    // Where loads may not pass earlier stores, as in many virtual machines, loading several first is much faster.
    let (fours, rest) = list.as_chunks::<4>();
    for four in fours {
        let docs = four.map(usize::from);
        let olds = docs.map(|doc| running[doc]);
        docs.into_iter().zip(olds).for_each(|(doc, old)| running[doc] = raised(old));
    }
    rest.iter().for_each(|doc| running[usize::from(*doc)] = raised(running[usize::from(*doc)]));
}

/// A score that somewhat more than `wanted` allowed documents of a block reach.
fn guess_threshold(running: &[u16], mask: &Mask, first: usize, wanted: usize) -> u16 {
    let words = running.as_chunks::<64>().0;
    let sample = &words[..words.len().div_ceil(SAMPLE_SHARE)];
    let needed = (wanted + wanted / 4) * sample.len() / words.len() + 4;
    let reached_by = |score| {
        sample
            .iter()
            .zip(first / 64..)
            .map(|(word, at)| (at_least(word, score) & mask.word(at)).count_ones())
            .sum::<u32>()
    };
    (3..11)
        .rev()
        .fold(0, |found, bit| if reached_by(found | 1 << bit) as usize >= needed { found | 1 << bit } else { found })
}

/// A bit for each score that reaches the threshold.
#[inline(always)]
fn at_least(running: &[u16; 64], threshold: u16) -> u64 {
    let below = i16x8::splat((threshold << 4).wrapping_sub(1) as i16);
    let pairs: [[i16x8; 2]; 4] = bytemuck::must_cast(*running);
    pairs.iter().rev().fold(0, |bits, pair| {
        let reaching: i16x16 = bytemuck::must_cast(pair.map(|scores| scores.simd_gt(below)));
        bits << 16 | u64::from(i8x16::from_i16x16_saturate(reaching).to_bitmask())
    })
}
