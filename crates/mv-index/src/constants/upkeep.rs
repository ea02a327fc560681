//! When upkeep is due, and how much of it a commit takes on itself.

use std::ops::Range;
use std::time::Duration;

use super::sizes::shrunk_in_tests;

/// An index stays raw, and is scanned, below this many documents: there is too little to choose codes on.
pub(crate) const TRAINED_FROM_DOCUMENTS: usize = 64;
/// It also stays raw below both of these, where a scan is quick enough.
pub(crate) const SCANNED_DOCUMENTS: usize = 2048;
pub(crate) const SCANNED_VECTORS: usize = 16_384;
/// Segments from this many documents up have a navigation table. In smaller ones, every document is estimated.
pub(crate) const NAVIGATION_FROM: usize = 128;
/// Segments from this many documents up have a graph.
pub(crate) const GRAPH_FROM: usize = 1024;

/// How far a corpus may move from the one that its centroids were trained on.
pub(crate) struct Leeway {
    /// Its vectors over the vectors then.
    pub(crate) growth: Range<f64>,
    /// The share of its vectors that the centroids or the codes do not fit.
    pub(crate) drift: f64,
}

pub(crate) const USUAL_LEEWAY: Leeway = Leeway { growth: 0.1..2.5, drift: 0.04 };
/// A compaction rewrites most segments anyway, so it is quicker to train.
pub(crate) const COMPACTION_LEEWAY: Leeway = Leeway { growth: 0.67..1.5, drift: 0.01 };
/// Training takes at least so many documents, however long they are.
pub(crate) const MIN_SAMPLE_DOCUMENTS: usize = 128;
/// Documents are judged against the router and the codec on this many of their vectors.
pub(crate) const FIT_PROBES: usize = 512;

/// Calibration is due once one vector in this many has been added or deleted since the last.
pub(crate) const CALIBRATION_SHARE: usize = 3;
/// At one in this many it no longer waits for merges, which steady writes may keep due for ever.
pub(crate) const URGENT_CALIBRATION_SHARE: usize = 2;
/// The most queries that an index keeps from `tune`.
pub(crate) const TUNING_QUERIES: usize = 1000;

/// A segment or a patch is merged with all smaller ones if it is at most this many times as large as they are
/// together. So sizes rise threefold, and a search meets few.
pub(crate) const MERGE_RATIO: usize = 2;
/// A segment is rewritten once more than one document in this many is deleted.
pub(crate) const DELETED_SHARE: usize = 4;
/// A merge of this many segments goes before any other rewrite.
pub(crate) const URGENT_MERGE_SEGMENTS: usize = 8;

/// A commit merges the smallest segments itself, into one without a graph, of at most so many coordinates,
pub(crate) const QUICK_MERGE_NUMBERS: usize = shrunk_in_tests(1 << 22, 1 << 12);
/// and from files of at most this size together.
pub(crate) const QUICK_MERGE_BYTES: usize = 16 << 20;
/// It likewise folds a segment's latest patches into its own, up to this size.
pub(crate) const QUICK_FOLD_BYTES: usize = shrunk_in_tests(1 << 20, 1 << 10);
/// Upkeep folds a segment's patches when there are more than this.
pub(crate) const MAX_PATCHES: usize = shrunk_in_tests(12, 3);

/// All upkeep of an index within both of these takes about a second, so its commits do it themselves.
pub(crate) const SMALL_INDEX_DOCUMENTS: usize = shrunk_in_tests(4096, 256);
pub(crate) const SMALL_INDEX_NUMBERS: usize = 1 << 22;
/// So does a commit that brings one vector in this many of those stored, since upkeep is in proportion to that.
pub(crate) const BULK_SHARE: usize = CALIBRATION_SHARE;

/// After so many commits whose processes ended before their upkeep did, the next commit waits for it.
pub(crate) const MAX_NEGLECT: u32 = 3;
/// A handle that is closing starts no further step after this long.
pub(crate) const WIND_DOWN_TIME: Duration = Duration::from_secs(30);
/// Background upkeep that failed, as on a full disk, is not tried again for this long.
pub(crate) const REST_AFTER_FAILURE: Duration = Duration::from_secs(60);
