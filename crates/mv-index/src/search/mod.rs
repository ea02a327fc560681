//! The way a query takes.
//!
//! A search runs in rounds. After each, the [`judge`] reckons from the round's own evidence how many of the best
//! documents it has missed. If that is more than the [`plan`] tolerates, the next round has more [`effort`], and keeps
//! the work done so far. [`pipeline`] holds that loop.
//!
//! In a round among [`sets`], each stage is dearer per document than the one before, and passes on fewer:
//!
//! 1. [`merge`] near-duplicate query vectors.
//! 2. Fill a [`table`] of centroid scores.
//! 3. Find [`entry`] points through the navigation table, and [`shortlist`] them by their summaries.
//! 4. [`estimate`] them from their routes.
//! 5. [`refine`] the best from the stored codes of the vectors that the table picks, and [`follow`] the links of the best.
//! 6. Score the [`finals`] in full, with the unmerged query.
//!
//! The last two go on until their [`cutoff`]. Among [`points`], where each document is one vector, lists of one-bit codes
//! and a walk take the place of the first five. Keywords add a [`bonus`] to every score from the estimates on.
//!
//! [`groups`] decide which documents compete for one place, and a later [`page`] is cut from a deeper search.
//! The search for [`similar`] documents scores by the edge weight.

mod after;
mod allowed;
mod answer;
mod bonus;
mod cutoff;
mod effort;
mod entry;
mod estimate;
mod finals;
mod follow;
mod groups;
mod judge;
mod keywords;
mod matches;
mod memo;
mod merge;
mod meter;
mod nearest;
mod page;
mod pipeline;
mod plan;
mod point_entry;
mod points;
mod query;
mod refine;
mod report;
mod request;
mod rescore;
mod rounds;
mod running;
mod scored;
mod sets;
mod shortlist;
mod similar;
mod table;
mod task;
#[cfg(test)]
mod tests;

pub use after::After;
pub(crate) use allowed::{Allowed, Mask};
pub(crate) use answer::{rerank, search};
pub(crate) use keywords::keyword_statistics;
pub(crate) use plan::{Plan, scan_is_quicker};
pub(crate) use query::{Query, usable_queries};
pub use report::{Outcome, SearchLog, SearchReport};
pub use request::{Hit, Match, SearchOptions, Strategy, parse_time_budget};
pub(crate) use rescore::Rescorer;
pub(crate) use scored::Scored;
pub(crate) use task::Search;
