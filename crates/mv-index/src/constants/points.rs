//! The constants of a search among single vectors that follow from a reason, or from what a step costs.

/// So many lists are read before there is a floor to judge the others by,
pub(crate) const FIRST_LISTS: usize = 2;
/// and each later batch has so many times as many. Their members arrive from memory together.
pub(crate) const LIST_GROWTH: usize = 2;
/// Members that are estimated at once for each rank down to the floor: before there is one, and after.
pub(crate) const TAKEN_PER_RANK: (f32, f32) = (1.5, 4.0);
/// No floor rules out copies of the best document, so a round takes at most so many members for each unit of effort.
pub(crate) const MOST_ENTRIES_PER_EF: usize = 8;
/// The summaries' errors can put a hit so many times as far down,
pub(crate) const BEAM_PER_RANK: f32 = 1.5;
/// and so many places more.
pub(crate) const BEAM_SPARE: usize = 6;
/// A document's lateness counts to this power, since only those that were nearly missed tell of misses.
pub(crate) const LATENESS_EMPHASIS: i32 = 4;
/// However early the best documents were found, they count as this late.
pub(crate) const LEAST_LATENESS: f32 = 0.02;
/// A list that would need a residual so many deviations off a random one adds nothing to the luck of the unread.
pub(crate) const HOPELESS_DEVIATIONS: f32 = 4.5;
/// A hit with no link into the beam counts as having this many.
pub(crate) const LEAST_LINKS: f32 = 0.5;

/// Estimating a document from its summary costs as much as scanning this many one-bit codes.
pub(crate) const SUMMARY_COST: usize = 12;
/// A round estimates about this many documents for each unit of effort,
pub(crate) const VISITS_PER_EF: usize = 5;
/// and this many in a segment without lists.
pub(crate) const VISITS_PER_RESULT: usize = 16;
