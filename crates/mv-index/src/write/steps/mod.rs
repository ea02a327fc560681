//! The steps of upkeep. Each is prepared on one version, and then installed in a draft.
//!
//! Commits may come between the two. Installing carries over what they did, or drops work that they made void.

mod calibrated;
mod folded;
mod rewritten;
mod site;
mod trained;

pub(crate) use calibrated::Calibrated;
use folded::Folded;
pub(crate) use rewritten::{Rewritten, Routing};
pub(crate) use site::Site;
pub(crate) use trained::{Trained, train_codec};

use super::draft::Draft;
use super::policy::Step;
use crate::Result;
use crate::calibrate::Originals;
use crate::snapshot::Snapshot;

pub(crate) enum Outcome {
    /// Nothing is prepared.
    Upgrade,
    Trained(Box<Trained>),
    Rewritten(Rewritten),
    Folded(Folded),
    Calibrated(Calibrated),
}

impl Outcome {
    pub(crate) fn prepare(step: &Step, site: &Site, originals: &Originals) -> Result<Self> {
        Ok(match step {
            Step::Upgrade => Self::Upgrade,
            Step::Train => Self::Trained(Box::new(Trained::prepare(site, &[])?)),
            Step::Rewrite(parts) => Self::Rewritten(Rewritten::prepare(site, Vec::new(), parts, Routing::Now)?),
            Step::Fold(part) => Self::Folded(Folded::prepare(site, *part)?),
            Step::Calibrate => {
                let queries = site.snapshot.tuning_queries()?;
                Self::Calibrated(Calibrated::prepare(site.snapshot, &queries, originals, site.progress)?)
            }
        })
    }

    /// `before` is the version that it was prepared on.
    pub(crate) fn install(self, before: &Snapshot, draft: &mut Draft) -> Result<()> {
        match self {
            Self::Upgrade => draft.upgrade_format(),
            Self::Trained(trained) => trained.install(before, draft),
            Self::Rewritten(rewritten) => rewritten.install(before, draft),
            Self::Folded(folded) => folded.install(before, draft),
            Self::Calibrated(calibrated) => {
                let queries = |snapshot: &Snapshot| snapshot.queries.as_ref().map(|(file, _)| file.number);
                // A `tune` in the meantime has made its own.
                if queries(before) == queries(&draft.snapshot) {
                    calibrated.install(before, draft);
                }
                Ok(())
            }
        }
    }
}
