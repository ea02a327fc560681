//! A set of a segment's documents.

/// One bit per document. Bits past the last document are always zero.
#[derive(Clone, Debug)]
pub(super) struct Bits(Vec<u64>);

impl Bits {
    pub fn none(docs: usize) -> Bits {
        Bits(vec![0; docs.div_ceil(64)])
    }

    pub fn all(docs: usize) -> Bits {
        let mut words = vec![u64::MAX; docs.div_ceil(64)];
        if let Some(last) = words.last_mut() {
            *last >>= docs.next_multiple_of(64) - docs;
        }
        Bits(words)
    }

    pub fn insert(&mut self, docs: &[u32]) {
        for &doc in docs {
            self.0[doc as usize / 64] |= 1 << (doc % 64);
        }
    }

    pub fn unite(&mut self, other: &Bits) {
        self.combine(other, |own, other| own | other);
    }

    pub fn intersect(&mut self, other: &Bits) {
        self.combine(other, |own, other| own & other);
    }

    /// Swaps members and non-members within `universe`.
    pub fn complement_in(&mut self, universe: &Bits) {
        self.combine(universe, |own, universe| universe & !own);
    }

    pub fn into_words(self) -> Vec<u64> {
        self.0
    }

    fn combine(&mut self, other: &Bits, operation: impl Fn(u64, u64) -> u64) {
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            *own = operation(*own, other);
        }
    }
}
