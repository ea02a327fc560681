//! A node in a beam.

use crate::Neighbour;

/// A score, a node and two flags in one integer that sorts best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry(pub(crate) u64);

impl Entry {
    pub(crate) const EXPANDED: u64 = 1;
    pub(crate) const REJECTED: u64 = 2;

    /// Turns a float's bits into ones that sort in falling order, and back.
    #[inline(always)]
    fn flip(bits: u32) -> u32 {
        bits ^ (!(bits.cast_signed() >> 31)).cast_unsigned() >> 1
    }

    #[inline(always)]
    pub(crate) fn new(node: u32, score: f32) -> Self {
        Self(u64::from(Self::flip(score.to_bits())) << 32 | u64::from(node) << 2)
    }

    #[inline(always)]
    pub(crate) fn neighbour(self) -> Neighbour {
        Neighbour { node: self.0 as u32 >> 2, score: f32::from_bits(Self::flip((self.0 >> 32) as u32)) }
    }

    #[inline(always)]
    pub(crate) fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }
}
