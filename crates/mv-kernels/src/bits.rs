//! Sets of small numbers.

use crate::ones;

const WORD_BITS: usize = u64::BITS as usize;

/// A set in which `i` is bit `i % 64` of word `i / 64`. `W` holds the words, owned or in place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits<W = Vec<u64>>(pub W);

impl Bits {
    /// An empty set, with room for the numbers below `len`.
    pub fn none(len: usize) -> Self {
        Self(vec![0; len.div_ceil(WORD_BITS)])
    }

    /// The numbers below `len`.
    pub fn all(len: usize) -> Self {
        Self((0..len).step_by(WORD_BITS).map(|first| u64::MAX >> WORD_BITS.saturating_sub(len - first)).collect())
    }

    /// Makes room for the numbers below `len`.
    #[inline]
    pub fn grow(&mut self, len: usize) {
        self.0.resize(self.0.len().max(len.div_ceil(WORD_BITS)), 0);
    }

    /// Adds a number.
    ///
    /// # Panics
    /// If there is no room for it.
    #[inline(always)]
    pub fn insert(&mut self, number: u32) {
        let (word, bit) = place(number);
        self.0[word] |= bit;
    }

    /// Takes a number out.
    ///
    /// # Panics
    /// If there is no room for it.
    #[inline(always)]
    pub fn remove(&mut self, number: u32) {
        let (word, bit) = place(number);
        self.0[word] &= !bit;
    }

    /// Takes out all numbers below `len`, and the rest of their last word.
    #[inline]
    pub fn clear_below(&mut self, len: usize) {
        self.0[..len.div_ceil(WORD_BITS)].fill(0);
    }

    /// Adds the numbers of `other`, as far as there is room.
    pub fn unite(&mut self, other: &Bits<impl AsRef<[u64]>>) {
        self.combine(other, |own, other| own | other);
    }

    /// Keeps only the numbers of `other`, which has as much room.
    pub fn intersect(&mut self, other: &Bits<impl AsRef<[u64]>>) {
        self.combine(other, |own, other| own & other);
    }

    /// Takes out the numbers of `other`.
    pub fn subtract(&mut self, other: &Bits<impl AsRef<[u64]>>) {
        self.combine(other, |own, other| own & !other);
    }

    /// Becomes the numbers of `universe`, which has as much room, that it lacked.
    pub fn complement_in(&mut self, universe: &Bits<impl AsRef<[u64]>>) {
        self.combine(universe, |own, universe| universe & !own);
    }

    fn combine(&mut self, other: &Bits<impl AsRef<[u64]>>, operation: impl Fn(u64, u64) -> u64) {
        for (own, other) in self.0.iter_mut().zip(other.0.as_ref()) {
            *own = operation(*own, *other);
        }
    }
}

impl<'a> Extend<&'a u32> for Bits {
    /// [`Bits::insert`] for each.
    fn extend<I: IntoIterator<Item = &'a u32>>(&mut self, numbers: I) {
        numbers.into_iter().for_each(|number| self.insert(*number));
    }
}

impl<W: AsRef<[u64]>> Bits<W> {
    /// Whether it holds a number.
    #[inline(always)]
    pub fn contains(&self, number: u32) -> bool {
        let (word, bit) = place(number);
        self.0.as_ref().get(word).is_some_and(|word| word & bit != 0)
    }

    /// How many numbers it holds.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.as_ref().iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether it has just the room for the numbers below `len`, and holds no other.
    pub fn is_for(&self, len: usize) -> bool {
        let (words, spare) = (self.0.as_ref(), len.next_multiple_of(WORD_BITS) - len);
        words.len() == len.div_ceil(WORD_BITS) && words.last().is_none_or(|last| last.leading_zeros() as usize >= spare)
    }

    /// The same set, borrowed.
    #[inline(always)]
    pub fn view(&self) -> Bits<&[u64]> {
        Bits(self.0.as_ref())
    }
}

impl<'a> Bits<&'a [u64]> {
    /// Its numbers, in rising order.
    pub fn iter(self) -> impl Iterator<Item = u32> + 'a {
        self.0.iter().zip(0..).flat_map(|(word, at)| ones(*word).map(move |bit| at * u64::BITS + bit))
    }
}

#[inline(always)]
fn place(number: u32) -> (usize, u64) {
    (number as usize / WORD_BITS, 1 << (number % u64::BITS))
}
