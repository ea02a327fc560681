//! Which step of upkeep is due. Each is paid for by changes in proportion to its cost.

use std::collections::HashSet;

use crate::FORMAT_VERSION;
use crate::constants::sizes::{SEGMENT_DOCUMENTS, SEGMENT_VECTORS};
use crate::constants::upkeep::*;
use crate::snapshot::{Part, Snapshot};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub(crate) documents: usize,
    pub(crate) vectors: usize,
}

impl Size {
    pub(crate) fn of(part: &Part) -> Self {
        Self { documents: part.documents, vectors: part.vectors }
    }

    pub(crate) fn of_all(snapshot: &Snapshot) -> Self {
        Self { documents: snapshot.documents(), vectors: snapshot.vectors() }
    }

    /// With the deleted documents.
    fn stored(snapshot: &Snapshot) -> Self {
        let size = |part: &Part| Self { documents: part.segment.len(), vectors: part.segment.summary.vectors() };
        snapshot.parts.iter().map(size).fold(Self::default(), Self::plus)
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self { documents: self.documents + other.documents, vectors: self.vectors + other.vectors }
    }

    pub(crate) fn fits_a_segment(self) -> bool {
        self.documents <= SEGMENT_DOCUMENTS && self.vectors <= SEGMENT_VECTORS
    }

    pub(crate) fn stays_raw(self) -> bool {
        self.documents < TRAINED_FROM_DOCUMENTS || self.documents < SCANNED_DOCUMENTS && self.vectors < SCANNED_VECTORS
    }
}

/// Parts are named by their places in the snapshot.
#[derive(Debug)]
pub(crate) enum Step {
    /// Write the manifest, the router, the codecs and the queries in the current format.
    Upgrade,
    /// Fit a new router, and a new codec if that is a gain.
    Train,
    /// Write these parts as one segment, with the newest router's routes.
    Rewrite(Vec<usize>),
    /// Write this part's patches as one.
    Fold(usize),
    Calibrate,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    /// Nothing is due.
    Finish,
    /// The same, in an order that leaves nothing out while steady writes make more due.
    KeepUp,
    /// Also, the segments are as few as can be, and hold no deleted or replaced data.
    Compact,
}

/// The files that steps may replace.
pub(crate) enum Scope {
    All,
    /// Those with these numbers. What a step or a commit makes is not among them, so the steps come to an end.
    Only(HashSet<u32>),
}

impl Scope {
    pub(crate) fn files_of(snapshot: &Snapshot) -> Self {
        Self::Only(snapshot.manifest().files().map(|file| file.number).collect())
    }

    fn has(&self, number: u32) -> bool {
        match self {
            Self::All => true,
            Self::Only(numbers) => numbers.contains(&number),
        }
    }
}

/// Who does the upkeep that is due after a commit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Duty {
    /// The commit, before it is visible.
    Commit,
    /// The caller, after the commit. Until then no old segment could be removed, and they are too many to hold twice.
    Caller,
    Background,
}

/// The duty of a commit that adds so much to the version `base`.
pub(crate) fn duty(base: &Snapshot, added: Size) -> Duty {
    let stored = Size::stored(base);
    let Size { documents, vectors } = stored.plus(added);
    if documents <= SMALL_INDEX_DOCUMENTS && vectors * base.options().dim <= SMALL_INDEX_NUMBERS {
        Duty::Commit
    } else if added.vectors * BULK_SHARE < vectors {
        Duty::Background
    } else if stored.fits_a_segment() {
        Duty::Commit
    } else {
        Duty::Caller
    }
}

pub(crate) fn is_upkeep_due(snapshot: &Snapshot) -> bool {
    next_step(snapshot, Goal::Finish, &Scope::All).is_some()
}

pub(crate) fn next_step(snapshot: &Snapshot, goal: Goal, scope: &Scope) -> Option<Step> {
    if snapshot.state.format < FORMAT_VERSION {
        return Some(Step::Upgrade);
    }
    let may_train = snapshot.router_number().is_none_or(|number| scope.has(number));
    if may_train && needs_training(snapshot, Size::of_all(snapshot), goal) {
        return Some(Step::Train);
    }
    let is_one_generation = snapshot.parts.iter().all(|part| !has_old_routes(snapshot, part));
    if goal == Goal::KeepUp && is_one_generation && needs_calibration(snapshot, URGENT_CALIBRATION_SHARE) {
        return Some(Step::Calibrate);
    }
    let group = next_group(snapshot, Size::default(), goal, scope);
    if !group.is_empty() {
        return Some(Step::Rewrite(group));
    }
    let patched = snapshot
        .parts
        .iter()
        .position(|part| part.patches.len() > MAX_PATCHES && scope.has(part.patches[0].file.number));
    patched.map(Step::Fold).or(needs_calibration(snapshot, CALIBRATION_SHARE).then_some(Step::Calibrate))
}

/// Whether a corpus that has come to `total` has outgrown its centroids or drifted from them.
pub(crate) fn needs_training(snapshot: &Snapshot, total: Size, goal: Goal) -> bool {
    let Some(router) = snapshot.router() else { return !total.stays_raw() };
    let leeway = if goal == Goal::Compact { COMPACTION_LEEWAY } else { USUAL_LEEWAY };
    let upkeep = &snapshot.state.upkeep;
    let growth = total.vectors as f64 / upkeep.vectors_at_training as f64;
    let drift = upkeep.misfit_vectors / total.vectors as f64;
    let has_moved = !leeway.growth.contains(&growth) || drift > leeway.drift;
    router.routes_points && total.vectors > total.documents || has_moved && !total.stays_raw()
}

fn needs_calibration(snapshot: &Snapshot, share: usize) -> bool {
    let upkeep = &snapshot.state.upkeep;
    let is_outdated = upkeep.calibrated_router != snapshot.router_number()
        || upkeep.vectors_since_calibration > snapshot.vectors() / share;
    snapshot.router().is_some() && is_outdated
}

fn has_old_routes(snapshot: &Snapshot, part: &Part) -> bool {
    part.segment.summary.router != snapshot.router_number()
}

/// Whether a part is to be rewritten even if there is nothing to merge it with.
fn is_stale(snapshot: &Snapshot, part: &Part, goal: Goal) -> bool {
    has_old_routes(snapshot, part)
        || part.segment.frame.version < FORMAT_VERSION
        || part.segment.inverted.are_missing(&part.segment)
        || (part.segment.len() - part.documents) * DELETED_SHARE > part.segment.len()
        || goal == Goal::Compact && part.is_patched()
}

/// The parts to write next as one segment, along with `added`.
pub(crate) fn next_group(snapshot: &Snapshot, added: Size, goal: Goal, scope: &Scope) -> Vec<usize> {
    let parts = &snapshot.parts;
    let mut rising = rising(parts);
    rising.retain(|at| scope.has(parts[*at].segment.file.number));
    let smallest = fitting(parts, added, rising.iter().copied());
    let has_added = added.documents > 0;
    if goal == Goal::Compact && (has_added || smallest.len() > 1) {
        return smallest;
    }

    let is_stale = |at: &usize| is_stale(snapshot, &parts[*at], goal);
    let (merged, others) = rising.split_at(merge_count(parts, added, &smallest));
    let stale: Vec<usize> = others.iter().copied().filter(is_stale).collect();
    let group = fitting(parts, added, merged.iter().chain(&stale).copied());
    // Steady writes keep small merges due, behind which a full segment would wait for ever.
    let goes_first = has_added || group.len() >= URGENT_MERGE_SEGMENTS || group.iter().any(is_stale);
    if goes_first || stale.is_empty() { group } else { fitting(parts, added, stale.into_iter()) }
}

/// The parts that a small commit merges with what it adds.
pub(crate) fn quick_group(snapshot: &Snapshot, added: Size) -> Vec<usize> {
    let (mut size, mut bytes) = (added, 0);
    let mut group = rising(&snapshot.parts);
    let quick = group.iter().map(|at| &snapshot.parts[*at]).take_while(|part| {
        size = size.plus(Size::of(part));
        bytes += part.segment.frame.bytes().len();
        size.documents < GRAPH_FROM
            && size.vectors * snapshot.options().dim <= QUICK_MERGE_NUMBERS
            && bytes <= QUICK_MERGE_BYTES
    });
    group.truncate(quick.count());
    group.truncate(merge_count(&snapshot.parts, added, &group));
    group
}

/// The parts' places, from the smallest part to the largest.
fn rising(parts: &[Part]) -> Vec<usize> {
    let mut places: Vec<usize> = (0..parts.len()).collect();
    places.sort_by_key(|at| parts[*at].vectors);
    places
}

/// The first of `places` that fit one segment with `added`. A lone part always does.
pub(crate) fn fitting(parts: &[Part], added: Size, places: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut size = added;
    let fits = |at: &usize| {
        let is_alone = size.documents == 0;
        size = size.plus(Size::of(&parts[*at]));
        is_alone || size.fits_a_segment()
    };
    places.take_while(fits).collect()
}

/// How many of the `rising` parts are worth merging with each other and with `added`.
fn merge_count(parts: &[Part], added: Size, rising: &[usize]) -> usize {
    let (mut smaller, mut count) = (added.vectors, 0);
    for (at, rank) in rising.iter().zip(1..) {
        if parts[*at].vectors <= MERGE_RATIO * smaller {
            count = rank;
        }
        smaller += parts[*at].vectors;
    }
    count
}
