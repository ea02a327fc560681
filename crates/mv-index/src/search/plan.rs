//! Where a search starts, and what it settles for.

use super::effort::Effort;
use crate::SearchOptions;
use crate::constants::search::{
    ALWAYS_SCANNED, EFFORT_COST, FIRST_ROUND_SHARE, LEAST_SCAN_COST, LEAST_TOLERANCE, LENIENCY_POWER,
    SEARCH_SHARE_OF_MISSES, SMALL_DOCUMENTS, SMALL_TOLERANCE, SMALL_VECTORS,
};
use crate::snapshot::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Plan {
    /// Score every allowed document's stored codes.
    Scan,
    /// Search in rounds with the effort `ef`, where a default search has `usual`.
    Rounds { ef: usize, usual: usize },
}

impl Plan {
    /// One round of the least effort, for what stands out by far.
    pub(crate) const QUICKEST: Self = Self::Rounds { ef: 1, usual: usize::MAX };

    /// What a default search does if calibration chose this effort.
    pub(crate) fn usual(ef: usize) -> Self {
        Self::Rounds { ef, usual: ef }
    }

    pub(crate) fn new(snapshot: &Snapshot, options: &SearchOptions) -> Self {
        let calibration = snapshot.state.calibration.as_ref();
        let tuned = calibration.and_then(|calibration| calibration.ef(options.k, snapshot.documents()));
        match options.ef.or(tuned) {
            Some(ef) if ef < snapshot.documents() && !options.exact => {
                Self::Rounds { ef: ef.max(options.k), usual: tuned.unwrap_or(snapshot.documents()) }
            }
            _ => Self::Scan,
        }
    }

    pub(crate) fn ef(self) -> Option<usize> {
        match self {
            Self::Scan => None,
            Self::Rounds { ef, .. } => Some(ef),
        }
    }

    /// The effort of the first round; none for a scan.
    ///
    /// A default search keeps part of its effort back for the queries that prove to need it. Less effort than the
    /// default asks for speed, so it first gives up those later rounds, and only then shrinks the first.
    pub(crate) fn first_round<'a>(self, snapshot: &Snapshot, options: &SearchOptions<'a>) -> Option<Effort<'a>> {
        let Self::Rounds { ef, usual } = self else { return None };
        let first = (ef.max(usual) as f32 * FIRST_ROUND_SHARE) as usize;
        Some(Effort {
            ef: first.min(ef).max(options.k),
            k: options.k,
            allowed_misses: 1.0 - snapshot.options().recall_to_keep(),
            tolerance: tolerance(snapshot),
            leniency: (usual as f32 / ef as f32).max(1.0).powi(LENIENCY_POWER),
            fitted: options.fitted,
        })
    }
}

/// The share of the best documents that the index's target lets a search miss, on average.
fn tolerance(snapshot: &Snapshot) -> f32 {
    let size = (snapshot.documents() as f32 / SMALL_DOCUMENTS).max(snapshot.vectors() as f32 / SMALL_VECTORS);
    let by_size = SMALL_TOLERANCE + (1.0 - SMALL_TOLERANCE) * size.min(1.0);
    (by_size * SEARCH_SHARE_OF_MISSES * (1.0 - snapshot.options().recall_to_keep())).max(LEAST_TOLERANCE)
}

/// Whether scoring all of `documents` in full takes no longer than a round of this effort.
///
/// The earlier stages save by skipping vectors, so short documents come to that sooner.
pub(crate) fn scan_is_quicker(ef: usize, documents: usize, snapshot: &Snapshot) -> bool {
    let cost_of_one = snapshot.mean_length().clamp(LEAST_SCAN_COST, EFFORT_COST);
    documents <= ALWAYS_SCANNED || ef >= documents * cost_of_one / EFFORT_COST
}
