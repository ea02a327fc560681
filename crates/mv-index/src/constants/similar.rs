//! The proportions of a search for similar documents. Many more documents are nearly as close to one as its nearest
//! than are to a question, so the lists are longer; and its vectors lie close to the cells, so fewer are opened.
//!
//! They were chosen on two sets of ColBERT vectors, with the report's `backend/similar`.

/// Cells that each vector opens at the usual effort.
pub(crate) const CELLS: f32 = 4.0;
/// Lists of the navigation table that each vector reads at the usual effort.
pub(crate) const PROBES: f32 = 10.0;
/// Documents that are estimated, for each on a usual search's shortlist.
pub(crate) const SHORTLIST: f32 = 3.0;
/// Documents that enter through the navigation table, for each of those.
pub(crate) const ENTRIES: f32 = 6.0;
/// The best of them have their links followed, up to this share.
pub(crate) const WALKED: f32 = 0.08;
/// Weighing in full stops so many deviations sooner than refining does. Both sides' means leave few large errors.
pub(crate) const FEWER_DEVIATIONS: f32 = 0.5;
/// The links make up for the lists here, so a document that the lists found late, or not at all, counts as this late.
pub(crate) const MOST_LATENESS: f32 = 0.5;
/// And the same lateness means this share of a usual search's misses.
pub(crate) const MISSES: f32 = 0.5;
/// At most so many vectors read lists, since all their leads must add up within a few bits.
pub(crate) const MOST_LEADING: usize = 128;
