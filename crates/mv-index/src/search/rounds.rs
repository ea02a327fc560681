//! What the ways of searching have in common.

use super::effort::Effort;
use super::finals::Finals;
use super::meter::Meter;
use crate::Result;
use crate::constants::search::EFFORT_PER_TIE;

/// The stages that find candidates, with what they keep from round to round.
pub(crate) trait Rounds {
    /// The effort to start with, for a search that was asked for `effort`.
    fn first_ef(&self, effort: &Effort) -> usize {
        effort.ef
    }

    /// How many documents that tie for the last place a round of this effort has surely met.
    fn room_for_ties(&self, effort: &Effort) -> usize {
        effort.ef / EFFORT_PER_TIE
    }

    /// Searches with this effort. Returns the share of the best `k` that is likely to be missing from `finals`.
    fn round(&mut self, effort: &Effort, finals: &mut Finals, meter: &mut Meter) -> Result<f32>;
}
