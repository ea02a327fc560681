//! The constants of what is learnt from the data: the space, the router and the graph.

use mv_kernels::LANES;

/// Real queries lean on the data's mean less than documents do, so a space stretches by this share of the ideal,
pub(crate) const STRETCH_SHARE: f64 = 0.5;
/// and by at most this much.
pub(crate) const MAX_STRETCH: f64 = 64.0;

/// Where each document is one vector, centroids only serve to notice drift, and so many are enough.
pub(crate) const POINT_CENTROIDS: usize = 64;
/// The bits of a summary.
pub(crate) const SUMMARY_BITS: u8 = 4;
/// That of a single vector has more, up to a byte's, as far as its route stays within this many bytes. They come from
/// memory together, and few dimensions average out little error.
pub(crate) const POINT_ROUTE_BYTES: usize = 128;
/// What a route holds beside its summary's levels, at most.
pub(crate) const ROUTE_OVERHEAD: usize = 12;
/// Vectors that fit better than usual make up for at most this much of others' misfit.
pub(crate) const MOST_CREDIT: f32 = 0.1;

/// A table's bytes reach below an unrelated centroid's score by this share of the highest possible,
pub(crate) const BELOW_UNRELATED: f32 = 0.25;
/// as if no centroid were longer than this.
pub(crate) const USUAL_LONGEST: f32 = 2.0;
/// Finding the merges of a query's vectors takes time cubic in their count; past this, more than they save.
pub(crate) const MOST_MERGED: usize = 128;

/// `(m, ef_construction)` where each document is one vector.
pub(crate) const POINT_GRAPH: (usize, usize) = (16, 80);
/// The same where the navigation table gives both builds and searches a start close to the goal.
pub(crate) const DOCUMENT_GRAPH: (usize, usize) = (8, 16);
/// The centroids that stand for a document in an edge: one block of lanes, so that it costs one pass of the kernel.
pub(crate) const SIGNATURE: usize = LANES;
/// A new node's search starts from so many of the documents that share most of its signature.
pub(crate) const HINTS: usize = 24;
/// A centroid in more documents than this says too little about which are near.
pub(crate) const MAX_HINT_LIST: usize = 512;
