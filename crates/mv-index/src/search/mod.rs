//! The way a query takes. Each stage is dearer per document than the one before, and passes on fewer.
//!
//! 1. [`merge`] near-duplicate query vectors.
//! 2. Fill a [`table`] of centroid scores.
//! 3. Find [`entry`] points through the navigation table, and [`shortlist`] them by their summaries.
//! 4. [`estimate`] them from their routes, and walk the graph from the best.
//! 5. [`rescore`] from stored codes: first only the vectors that the table picks, then all, with the unmerged query.
//!
//! [`sets`] runs these. Where each document is one vector, [`points`] walks from the graph's top, and has no table.

mod allowed;
mod cutoff;
mod effort;
mod entry;
mod estimate;
mod merge;
mod pipeline;
mod points;
mod query;
mod request;
mod rescore;
mod scored;
mod sets;
mod shortlist;
mod table;

pub(crate) use allowed::Allowed;
pub(crate) use pipeline::{Search, or_scan};
pub(crate) use query::Query;
pub use request::{Hit, Match, SearchOptions, Strategy};
pub(crate) use rescore::Rescorer;
pub(crate) use scored::Scored;
