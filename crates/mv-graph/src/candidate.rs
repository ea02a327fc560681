//! A scored node, as a search keeps it.

use crate::Neighbour;

/// One integer that sorts best first, and equal scores by node.
///
/// ```text
/// score: 32 bits | node: 30 bits | rejected | expanded
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate(u64);

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    /// Its links have been followed.
    Expanded = 1,
    /// It may be walked through, but is no result.
    Rejected = 2,
}

const FLAG_BITS: u32 = 2;

impl Candidate {
    /// Turns a float's bits into ones that sort in falling order, and back.
    #[inline(always)]
    fn flip(bits: u32) -> u32 {
        bits ^ (!(bits.cast_signed() >> 31)).cast_unsigned() >> 1
    }

    #[inline(always)]
    pub(crate) fn new(node: u32, score: f32) -> Self {
        Self(u64::from(Self::flip(score.to_bits())) << 32 | u64::from(node) << FLAG_BITS)
    }

    #[inline(always)]
    pub(crate) fn neighbour(self) -> Neighbour {
        Neighbour { node: self.0 as u32 >> FLAG_BITS, score: f32::from_bits(Self::flip((self.0 >> 32) as u32)) }
    }

    #[inline(always)]
    pub(crate) fn has(self, flag: Flag) -> bool {
        self.0 & flag as u64 != 0
    }

    #[inline(always)]
    pub(crate) fn with(self, flag: Flag) -> Self {
        Self(self.0 | flag as u64)
    }

    #[inline(always)]
    pub(crate) fn without(self, flag: Flag) -> Self {
        Self(self.0 & !(flag as u64))
    }
}
