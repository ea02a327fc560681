//! The running scores of one block of the navigation table.
//!
//! ```text
//! 15      11 10            0
//! |   tag   | summed leads |
//! ```
//! The tag names the last lane that added a lead. A lane's lists are read best first, so skipping its later leads
//! leaves its maximum.

use mv_kernels::{active, ones};
use wide::{i8x16, i16x8, i16x16};

use super::allowed::Mask;

const SCORE_BITS: u32 = 11;
/// The most that a document's leads may add up to.
pub(crate) const MAX_SCORE: u16 = (1 << SCORE_BITS) - 1;
/// How many lanes can add their leads before the tags must be cleared. Zero is no lane's tag.
pub(crate) const TAGS: usize = (1 << (u16::BITS - SCORE_BITS)) - 1;
/// Documents whose scores are tested at once, as many as a mask has in a word.
const WORD: usize = 64;
/// One document in this many is looked at to guess a threshold. They are in random order, so the first will do.
const SAMPLE_SHARE: usize = 16;
/// A guessed threshold leaves out these last bits.
const COARSE_BITS: u32 = 3;

/// Entries that are read before any of their scores is written. Where loads may not pass earlier stores, as in many
/// virtual machines, that is much faster.
const TOGETHER: usize = 8;

/// A lead under its lane's tag.
#[derive(Clone, Copy)]
pub(crate) struct Increment(u16);

impl Increment {
    /// `lane` counts from the last clearing of the tags.
    pub(crate) fn new(lane: usize, lead: u16) -> Self {
        Self((lane as u16 + 1) << SCORE_BITS | lead.min(MAX_SCORE))
    }

    pub(crate) fn tag(self) -> u16 {
        self.0 & !MAX_SCORE
    }
}

pub(crate) struct Running {
    /// Any 16 bits are a valid place, which spares a check on each entry of a list.
    scores: Box<[u16; 1 << u16::BITS]>,
    /// The block's documents, rounded up to whole words.
    len: usize,
}

impl Running {
    pub(crate) fn new() -> Self {
        Self { scores: bytemuck::zeroed_box(), len: 0 }
    }

    /// Starts a block of so many documents.
    pub(crate) fn reset(&mut self, documents: usize) {
        self.len = documents.next_multiple_of(WORD);
        self.scores[..self.len].fill(0);
    }

    pub(crate) fn clear_tags(&mut self) {
        self.scores[..self.len].iter_mut().for_each(|score| *score &= MAX_SCORE);
    }

    /// Adds a lead to those on `list` that have none from its lane.
    #[inline(always)]
    pub(crate) fn add(&mut self, list: &[u16], increment: Increment) {
        // A second visit adds nothing, so the last entries need no loop of their own.
        match list.last_chunk::<TOGETHER>() {
            Some(last) => {
                list[..list.len() - 1].as_chunks().0.iter().for_each(|docs| self.raise(*docs, increment));
                self.raise(*last, increment);
            }
            None if list.is_empty() => {}
            None => self.raise(std::array::from_fn(|at| list[at.min(list.len() - 1)]), increment),
        }
    }

    #[inline(always)]
    fn raise(&mut self, docs: [u16; TOGETHER], increment: Increment) {
        for doc in docs {
            let score = &mut self.scores[usize::from(doc)];
            let old = u32::from(*score);
            let new = (old & u32::from(MAX_SCORE)) + u32::from(increment.0);
            *score = std::hint::select_unpredictable(old < u32::from(increment.tag()), new, old) as u16;
        }
    }

    fn words(&self) -> &[[u16; WORD]] {
        self.scores[..self.len].as_chunks().0
    }

    /// A score that somewhat more than `wanted` allowed documents reach, if this is a segment's first block.
    pub(crate) fn guess_threshold(&self, mask: &Mask, wanted: usize) -> u16 {
        let words = self.words();
        let sample = &words[..words.len().div_ceil(SAMPLE_SHARE)];
        let needed = (wanted + wanted / 4) * sample.len() / words.len() + 4;
        let mut threshold = 0;
        for bit in (COARSE_BITS..SCORE_BITS).rev() {
            let trial = threshold | 1 << bit;
            let reaching =
                sample.iter().zip(0..).map(|(word, at)| (at_least(word, trial) & mask.word(at)).count_ones());
            if reaching.sum::<u32>() as usize >= needed {
                threshold = trial;
            }
        }
        threshold
    }

    /// Gives `take` each allowed document that reaches the threshold, with its score. The block starts at `first_doc`.
    #[inline(always)]
    pub(crate) fn collect(&self, threshold: u16, mask: &Mask, first_doc: usize, mut take: impl FnMut(u32, u16)) {
        active().vectorize(
            #[inline(always)]
            || {
                for (words, first_word) in self.words().chunks(WORD).zip((first_doc / WORD..).step_by(WORD)) {
                    // Few words hold any, unpredictably, so those are marked without a branch for each.
                    let mut marked = 0;
                    for word in words.iter().rev() {
                        marked = marked << 1 | u64::from(any_at_least(word, threshold));
                    }
                    for at in ones(marked).map(|at| at as usize) {
                        for bit in ones(at_least(&words[at], threshold) & mask.word(first_word + at)) {
                            take(((first_word + at) * WORD) as u32 + bit, words[at][bit as usize % WORD] & MAX_SCORE);
                        }
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn any_at_least(scores: &[u16; WORD], threshold: u16) -> bool {
    let (front, back) = scores.split_at(WORD / 2);
    let mut any = false;
    for (front, back) in front.iter().zip(back) {
        any |= (front & MAX_SCORE).max(back & MAX_SCORE) >= threshold;
    }
    any
}

/// A bit for each score that reaches the threshold.
#[inline(always)]
fn at_least(scores: &[u16; WORD], threshold: u16) -> u64 {
    let below = i16x8::splat(threshold as i16 - 1);
    let untagged = i16x8::splat(MAX_SCORE as i16);
    let pairs: [[i16x8; 2]; 4] = bytemuck::must_cast(*scores);
    pairs.iter().rev().fold(0, |bits, pair| {
        let reaching: i16x16 = bytemuck::must_cast(pair.map(|scores| (scores & untagged).simd_gt(below)));
        bits << 16 | u64::from(i8x16::from_i16x16_saturate(reaching).to_bitmask())
    })
}
