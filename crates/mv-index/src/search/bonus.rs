//! What keywords add to each document's score.
//!
//! The bonus is known before the search starts, and does not depend on what that finds. So every stage can add it, and
//! a document scores the same on any page and under any filter.

use crate::keywords::Bm25;
use crate::snapshot::Address;

pub(crate) struct Bonus {
    pub(super) bm25: Bm25,
    /// From BM25 to the units of USim; 1 where there is no query to join it with.
    pub(super) factor: f32,
}

impl Bonus {
    #[inline]
    pub(crate) fn of(&self, Address { part, doc }: Address) -> f32 {
        self.bm25.scores[part as usize].get(doc as usize).map_or(0.0, |score| self.factor * score)
    }

    /// See [`Bm25::ceiling`].
    pub(crate) fn ceiling(&self) -> f32 {
        self.bm25.ceiling
    }
}
