//! The constants of a search that follow from a reason, or from what a step costs.

use super::sizes::shrunk_in_tests;

/// The effort at which the fitted proportions are given.
pub(crate) const USUAL_EF: f32 = 60.0;
/// The k at which they are given.
pub(crate) const USUAL_K: usize = 10;
/// The share of the misses that the target allows which a search may cause. The codes' errors cause the rest.
pub(crate) const SEARCH_SHARE_OF_MISSES: f32 = 0.4;
/// However many misses the codes cause, the search keeps this much of its share.
pub(crate) const LEAST_LEFT: f32 = 0.4;
/// The tolerance at which the fitted deviations are given: that of the default target.
pub(crate) const USUAL_TOLERANCE: f32 = SEARCH_SHARE_OF_MISSES * 0.05;
/// Below both of these, another round takes little time, and the tolerance shrinks with the corpus,
pub(crate) const SMALL_DOCUMENTS: f32 = 32_768.0;
pub(crate) const SMALL_VECTORS: f32 = 2e6;
/// down to this share of itself.
pub(crate) const SMALL_TOLERANCE: f32 = 0.4;
/// A target of 1 has this tolerance.
pub(crate) const LEAST_TOLERANCE: f32 = 1e-5;
/// The share of the default effort that goes into the first round.
pub(crate) const FIRST_ROUND_SHARE: f32 = 2.0 / 3.0;
/// From this multiple of the default up, a search with a chosen effort is as strict as a default one.
pub(crate) const STRICT_FROM: f32 = 2.0;
/// Below that, it settles for more misses by this power.
pub(crate) const LENIENCY_POWER: i32 = 3;
/// The least effort of a default search's first round. A smaller one has too little evidence to judge.
pub(crate) const LEAST_START: usize = 40;
/// The first round's effort is within these multiples of the one asked for.
pub(crate) const START_FACTORS: (f32, f32) = (0.5, 8.0);
/// A stage scores at least so many candidates, to know how far their rough scores are off.
pub(crate) const LEAST_SCORED: usize = 6;
/// Where every document is estimated, the table is a small part of the time, and opens so many times the cells.
pub(crate) const CELLS_FOR_ALL: f32 = 2.5;
/// Among sets, the best documents down to this multiple of k are evidence,
pub(crate) const WITNESS_DEPTH: f32 = 1.6;
/// and at most so many of them, evenly spaced.
pub(crate) const WITNESSES: usize = 24;
/// The shortlist is longer by this many, so that the witnesses are a small part of it at any effort.
pub(crate) const SHORTLIST_SPARE: usize = 32;
/// The range of a query's closeness to the cells within which it says something.
pub(crate) const CLOSENESS: (f32, f32) = (0.3, 1.3);
/// The tolerance is for the mean over queries. Most stay well below it, so one goes on only at so many times as much.
pub(crate) const DOUBT: f32 = 2.8;
/// The next round's effort grows with this power of the misses over the tolerance,
pub(crate) const GROWTH_POWER: f32 = 0.6;
/// but by at most this factor, since a very poor round says little of how poor.
pub(crate) const MOST_GROWTH: f32 = 6.0;

/// A grouped search looks among this many times k documents. If they hold too few groups, it goes on without those.
pub(crate) const CROWDED_FROM: usize = 3;
/// A round has surely met all documents that tie for the last place if it had this much effort for each.
pub(crate) const EFFORT_PER_TIE: usize = 2;
/// No search looks for more of them than this, which takes some milliseconds.
pub(crate) const MOST_TIES: usize = 2048;

/// So few documents are scored in full in the time that routing takes.
pub(crate) const ALWAYS_SCANNED: usize = 64;
/// One unit of effort costs as much as scanning this many vectors.
pub(crate) const EFFORT_COST: usize = 100;
/// Scanning a document costs as much as scanning this many vectors, however few it has.
pub(crate) const LEAST_SCAN_COST: usize = 16;
/// Finding a document for the shortlist costs as much as estimating this many vectors.
pub(crate) const SHORTLIST_COST: usize = 1000;
/// Past this many vectors in a document, the lists grow with its length as its estimate does.
pub(crate) const LONGEST_ESTIMATE: usize = 250;
/// Beside its vectors, estimating a document costs as much as this many more.
pub(crate) const ESTIMATE_OVERHEAD: usize = 30;

/// Lists grow with the corpus and links do not. So one document's links are followed for each so many entries read,
pub(crate) const LISTED_PER_WALKED: usize = shrunk_in_tests(24_000, 200);
/// less so many: while lists are short, reading more of them finds more in the same time.
pub(crate) const UNWALKED: usize = 4;
/// But never more documents' than this share of the effort.
pub(crate) const MOST_WALKED: f32 = 0.15;
/// Centroids count as missing at least this share of a vector, since the rare ones that decide a score fit worst.
pub(crate) const LEAST_MISSED: f32 = 0.35;
/// A document on no list scores about this many steps below the last cell that a lane opened.
pub(crate) const BELOW_LAST_CELL: u8 = 8;
