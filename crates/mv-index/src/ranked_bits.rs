//! A set of documents that tells each member's place among the members.

use mv_kernels::Bits;

pub(crate) struct RankedBits {
    pub(crate) bits: Bits,
    /// For each word, the members in all earlier ones.
    earlier: Vec<u32>,
}

impl RankedBits {
    pub(crate) fn new(bits: Bits) -> Self {
        let running = |total: &mut u32, word: &u64| Some(std::mem::replace(total, *total + word.count_ones()));
        Self { earlier: bits.0.iter().scan(0, running).collect(), bits }
    }

    /// None if it is no member.
    #[inline]
    pub(crate) fn rank(&self, doc: u32) -> Option<u32> {
        let (word, below) = ((doc / u64::BITS) as usize, (1 << (doc % u64::BITS)) - 1);
        self.bits.contains(doc).then(|| self.earlier[word] + (self.bits.0[word] & below).count_ones())
    }
}
