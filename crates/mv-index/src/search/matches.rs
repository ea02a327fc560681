//! The documents that match keywords best.

use super::bonus::Bonus;
use super::{Allowed, Scored};
use crate::snapshot::Address;

/// Scores that are compared with a threshold at once.
const BLOCK: usize = 16;

impl Allowed<'_> {
    /// At least the `count` allowed documents with the highest BM25, and all that tie with them, in no order.
    pub(super) fn best_matches(&self, bonus: &Bonus, count: usize) -> Vec<Scored> {
        let (mut best, mut least, mut room) = (Vec::new(), f32::MIN_POSITIVE, count.saturating_mul(2));
        for (part, mask) in self.parts() {
            for (block, first) in bonus.bm25.scores[part as usize].chunks(BLOCK).zip((0..).step_by(BLOCK)) {
                // Not `any`, whose early exit would keep this from being one comparison.
                if !block.iter().fold(false, |found, score| found | (*score >= least)) {
                    continue;
                }
                let better = block.iter().zip(first..).filter(|(score, doc)| **score >= least && mask.has(*doc));
                best.extend(better.map(|(&score, doc)| Scored { score, address: Address { part, doc } }));
                if best.len() > room {
                    least = best.select_nth_unstable_by(count, |a, b| b.score.total_cmp(&a.score)).1.score;
                    best.retain(|kept| kept.score >= least);
                    room = 2 * best.len();
                }
            }
        }
        best
    }
}
