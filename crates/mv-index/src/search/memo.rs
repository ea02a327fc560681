//! Scores that a later round need not compute again.

use super::Scored;
use crate::snapshot::Address;

#[derive(Default)]
pub(crate) struct Memo {
    scored: Vec<Scored>,
    /// How many of them are from earlier rounds. Those are in the order of their addresses.
    earlier: usize,
}

impl Memo {
    pub(crate) fn start_round(&mut self) {
        self.scored.sort_unstable_by_key(|scored| scored.address);
        self.earlier = self.scored.len();
    }

    /// The score that an earlier round gave.
    #[inline]
    pub(crate) fn recall(&self, address: Address) -> Option<f32> {
        let earlier = &self.scored[..self.earlier];
        earlier.binary_search_by_key(&address, |scored| scored.address).ok().map(|at| earlier[at].score)
    }

    #[inline]
    pub(crate) fn note(&mut self, scored: Scored) {
        self.scored.push(scored);
    }

    pub(crate) fn all(&self) -> &[Scored] {
        &self.scored
    }
}
