//! The constants of calibration, and of choosing codes.

use mv_quant::Encoding;

/// The values of k that are calibrated. Others are interpolated.
pub(crate) const KS: [usize; 2] = [10, 100];
/// Past the last, effort grows with at least this power of k, since the least effort that is tried can hide a steeper rise.
pub(crate) const LEAST_K_POWER: f32 = 0.8;
/// The fewest and the most trial queries. More of them steady the effort found, and a large build can afford more.
pub(crate) const TRIALS: (usize, usize) = (256, 512);
/// Between those, there is one trial query for so many documents.
pub(crate) const DOCUMENTS_PER_TRIAL: usize = 64;
/// Recall at a large k varies less between queries, and costs more to measure.
pub(crate) const TRIALS_AT_LARGE_K: usize = 48;
/// The fewest documents that trial queries are made from, if there are as many.
pub(crate) const MIN_SOURCES: usize = 64;
/// Training leaves out one document in this many, and trial queries come from those.
pub(crate) const UNSEEN_SHARE: usize = 16;
/// The lengths of trial queries, taken in turn.
pub(crate) const TRIAL_LENGTHS: [usize; 4] = [8, 12, 16, 32];
/// Only so many of a document's vectors are sampled, so that one long document cannot make up a sample.
pub(crate) const SAMPLED_VECTORS: usize = 8192;

/// The share of the trial queries that the starting effort must settle in one round.
pub(crate) const SETTLED_AT_ONCE: f32 = 1.0 / 3.0;
/// If it settles none of the first so many, the others are not tried.
pub(crate) const FIRST_TRIALS: usize = 16;
/// The starting effort is found to within this factor.
pub(crate) const EF_STEP: f32 = 1.15;
/// Where the codes cannot reach the target, effort stops this share of the allowed misses short of what they can.
pub(crate) const SHORT_OF_CEILING: f32 = 0.125;

/// Scores this close, relative to their spread behind the best, are a tie. Among the best, one may dwarf all others.
pub(crate) const TIE: f32 = 1e-4;
/// Scores this close, relative to their size, differ only by the rounding of f32.
pub(crate) const ROUNDING: f32 = 1e-6;
/// The truth is sought among so many candidates beyond one and a half times k, since the codes' order has errors.
pub(crate) const TRUTH_SPARE: usize = 20;
/// The effort of finding them, for each.
pub(crate) const TRUTH_EFFORT: usize = 6;
/// If a true hit lies in the last third of the candidates, so many times more are taken.
pub(crate) const TRUTH_DEEPENINGS: [usize; 3] = [1, 4, 16];
/// Documents of each codec on which its error is simulated, for each query.
pub(crate) const ERROR_PROBES: usize = 6;
/// A 95% confidence interval is so many standard errors either way.
pub(crate) const CONFIDENCE: f32 = 1.96;

/// Two of a document's vectors are near-equal within this share of the squared distance between unrelated ones.
pub(crate) const NEAR_EQUAL: f32 = 0.17;
/// A crowd is at least so many near-equal vectors,
pub(crate) const LEAST_CROWD: usize = 32;
/// and at least one in so many of its document's.
pub(crate) const CROWD_SHARE: usize = 8;

/// The share of the misses that the target allows which the codes may cause, for each preset in its order.
pub(crate) const CODE_SHARES_OF_MISSES: [f32; 3] = [0.95, 0.65, 0.55];
/// Queries of the trial that chooses the usual code width.
pub(crate) const WIDTH_QUERIES: usize = 96;
/// They are searched exactly, among documents of this many numbers in all,
pub(crate) const WIDTH_NUMBERS: usize = 1 << 24;
/// and at least so many documents.
pub(crate) const WIDTH_DOCUMENTS: usize = 64;
/// The ranks whose order the codes' errors can change.
pub(crate) const WIDTH_DEPTH: usize = 40;
/// The errors are measured on so many documents of each query,
pub(crate) const WIDTH_ENCODED: usize = 12;
/// up to so many vectors of each,
pub(crate) const WIDTH_ENCODED_VECTORS: usize = 1024;
/// and then drawn this often, which steadies the estimate.
pub(crate) const WIDTH_DRAWS: u32 = 16;
/// A trial query is boilerplate if the documents fall short of it by less than this share of what is usual.
pub(crate) const BOILERPLATE: f32 = 0.2;
/// In a Gaussian tail, gaps shrink with the root of the logarithm of the corpus's size. Texts measure this power.
pub(crate) const CROWDING_POWER: f32 = 0.3;

/// A rival is close within this distance, where the vectors' own length is one. The usual width allows for the others.
pub(crate) const CLOSE_RIVAL: f32 = 0.35;
/// That distance is the mean over its vectors, but at most so many times the median.
pub(crate) const EDIT_ALLOWANCE: f32 = 2.0;
/// Among documents that arrive together, it takes so many rivals to matter. One that comes later foretells more.
pub(crate) const LEAST_GROUP: usize = 2;
/// So many stored documents are tested as a new one's rivals. The nearest may be a copy.
pub(crate) const RIVALS_SOUGHT: usize = 2;
/// The codes that a document with a close rival may get.
pub(crate) const WIDER_ENCODINGS: [Encoding; 2] = [Encoding::RaBitQ(8), Encoding::F16];
/// They may have so many times the error that a large group of rivals would tolerate, since most groups are small.
pub(crate) const WIDENING_SLACK: f32 = 1.5;

/// Training vectors for each centroid.
pub(crate) const VECTORS_PER_CENTROID: usize = 40;
/// A centroid of fewer vectors than this says nothing of others.
pub(crate) const LEAST_VECTORS_PER_CENTROID: usize = 8;
/// Centroids of residual codes take space too, so there is at most one for so many vectors.
pub(crate) const VECTORS_PER_RESIDUAL_CENTROID: usize = 64;
/// The most that a training sample takes on disk. With a fifth of its vectors, a router's searches take a quarter longer.
pub(crate) const SAMPLE_BYTES: usize = (1 << 32) - 1;
/// Vectors that a space or an encoder is fitted on.
pub(crate) const FITTED_VECTORS: usize = 1 << 14;
/// The most documents that training leaves out, and how many of their vectors it measures itself on.
pub(crate) const UNSEEN_DOCUMENTS: usize = 1024;
pub(crate) const UNSEEN_VECTORS: usize = 2048;
/// New vectors may have this many times the squared error that their codec was chosen with.
pub(crate) const ERROR_ALLOWANCE: f32 = 2.0;
/// Each codec that a search meets costs it time, so the current one stays unless it loses so many times as much.
pub(crate) const REPLACEMENT_GAIN: f64 = 1.2;
