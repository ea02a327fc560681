//! The numbers of BM25, and of joining it with a search by vectors.

/// BM25's k1: how soon more occurrences of a term stop counting. This and the next are Lucene's.
pub(crate) const SATURATION: f32 = 1.2;
/// BM25's b: how fully a text's length is held against it.
pub(crate) const LENGTH_PENALTY: f32 = 0.75;

/// Documents that show how widely a query's scores spread. More make the ranking no better.
pub(crate) const SPREAD_DOCUMENTS: usize = 16;
/// So many of their scores are left out at each end, where a blank document or a real match would be.
pub(crate) const SPREAD_OUTLIERS: usize = 2;
/// The rest of a Gaussian's then span about so many standard deviations.
pub(crate) const SPREAD_SPAN: f32 = 2.0;

/// So many holders of a term are taken for what is sought, and not for chance. A rare identifier then stands out in an
/// index of any size.
pub(crate) const SOUGHT_HOLDERS: u64 = 3;
/// The highest possible BM25 counts as at most so many standard deviations, which it would pass without bound where
/// only the sought documents match.
pub(crate) const MOST_DEVIATIONS: f32 = 500.0;

/// For each candidate that the vectors found, so many of the best matches of the keywords join them.
pub(crate) const MATCHES_PER_CANDIDATE: f32 = 0.5;
