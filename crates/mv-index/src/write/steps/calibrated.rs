//! Measuring the default effort again.

use crate::calibrate::{Originals, Trial, calibrate};
use crate::search::Query;
use crate::snapshot::Snapshot;
use crate::write::draft::Draft;
use crate::{Calibration, Progress, Result};

pub(crate) struct Calibrated(Calibration);

impl Calibrated {
    /// The snapshot has a router. Without `queries`, some are made from its documents.
    pub(crate) fn prepare(
        snapshot: &Snapshot,
        queries: &[Vec<f32>],
        originals: &Originals,
        progress: &Progress,
    ) -> Result<Self> {
        let trials = queries.iter().map(|query| Query::new(query, None, 1, snapshot.options()).map(Trial::new));
        calibrate(snapshot, originals, trials.collect::<Result<_>>()?, progress).map(Self)
    }

    pub(crate) fn install(self, before: &Snapshot, draft: &mut Draft) {
        // The index was emptied, or a large commit has trained it.
        if draft.snapshot.router_number() != before.router_number() {
            return;
        }
        let state = &mut draft.snapshot.state;
        state.calibration = Some(self.0);
        state.upkeep.calibrated_router = before.router_number();
        let measured = before.state.upkeep.vectors_since_calibration;
        state.upkeep.vectors_since_calibration = state.upkeep.vectors_since_calibration.saturating_sub(measured);
    }
}
