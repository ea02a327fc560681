//! The way a query takes. Each stage is dearer per document than the one before, and passes on fewer.
//!
//! 1. [`merge`] near-duplicate query vectors.
//! 2. Fill a [`table`] of centroid scores.
//! 3. Find [`entry`] points through the navigation table.
//! 4. [`estimate`] them from their routes, and walk the graph from the best.
//! 5. [`rescore`] from stored codes: first only the vectors that the table picks, then all, with the unmerged query.
//!
//! Where each document is one vector, the walk starts from the graph's upper layers and there is no table.

mod allowed;
mod cutoff;
mod effort;
mod entry;
mod estimate;
mod merge;
mod pipeline;
mod query;
mod request;
mod rescore;
mod table;

pub(crate) use allowed::Allowed;
pub(crate) use pipeline::{Scored, Search, or_scan};
pub(crate) use query::Query;
pub use request::{Hit, Match, SearchOptions, Strategy};
pub(crate) use rescore::Rescorer;
