//! Where a search starts, and what it settles for.

use super::effort::Effort;
use crate::SearchOptions;
use crate::constants::search::{
    ALWAYS_SCANNED, EFFORT_COST, FIRST_ROUND_SHARE, LEAST_SCAN_COST, LEAST_TOLERANCE, LENIENCY_POWER,
    SEARCH_SHARE_OF_MISSES, SMALL_DOCUMENTS, SMALL_TOLERANCE, SMALL_VECTORS, STRICT_FROM,
};
use crate::snapshot::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Plan {
    /// Score every allowed document's stored codes.
    Scan,
    /// What a default search does: a share of this effort in the first round, and more for the queries that need it.
    Usual { ef: usize },
    /// The effort that the caller chose, where calibration chose `usual`.
    Chosen { ef: usize, usual: usize },
}

impl Plan {
    /// One round of the least effort, for what stands out by far.
    pub(crate) const QUICKEST: Self = Self::Chosen { ef: 1, usual: usize::MAX };

    pub(crate) fn new(snapshot: &Snapshot, options: &SearchOptions) -> Self {
        let documents = snapshot.documents();
        let calibration = snapshot.state.calibration.as_ref();
        let tuned = calibration.and_then(|calibration| calibration.ef(options.k, documents));
        match (options.ef, tuned) {
            _ if options.exact => Self::Scan,
            (Some(ef), _) if ef < documents => {
                Self::Chosen { ef: ef.max(options.k), usual: tuned.unwrap_or(documents) }
            }
            (None, Some(ef)) if ef < documents => Self::Usual { ef },
            _ => Self::Scan,
        }
    }

    pub(crate) fn ef(self) -> Option<usize> {
        match self {
            Self::Scan => None,
            Self::Usual { ef } | Self::Chosen { ef, .. } => Some(ef),
        }
    }

    /// The effort of the first round; none for a scan.
    pub(crate) fn first_round<'a>(self, snapshot: &Snapshot, options: &SearchOptions<'a>) -> Option<Effort<'a>> {
        let (ef, leniency) = match self {
            Self::Scan => return None,
            Self::Usual { ef } => ((ef as f32 * FIRST_ROUND_SHARE) as usize, 1.0),
            // Whoever chooses a modest effort wants its time, so the search goes on only if it is far short.
            Self::Chosen { ef, usual } => (ef, (STRICT_FROM * usual as f32 / ef as f32).max(1.0).powi(LENIENCY_POWER)),
        };
        Some(Effort {
            ef: ef.max(options.k),
            k: options.k,
            allowed_misses: 1.0 - snapshot.options().recall_to_keep(),
            tolerance: tolerance(snapshot),
            leniency,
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
