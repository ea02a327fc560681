//! What is learnt from the data, and the structures that are built with it.
//!
//! Each vector has two codes. The [`Codec`] makes the stored one, which gives the scores that users see, and is never
//! made again. The [`Router`] makes the routing one, which finds candidates, and is made again when the data changes.

mod codec;
mod crowds;
pub(crate) mod edges;
pub(crate) mod navigation;
mod route;
mod router;
mod scale;
mod signature;
mod space;
mod stored;

pub(crate) use codec::{Codec, PreparedQuery};
pub(crate) use crowds::Crowds;
pub(crate) use route::{CentroidIds, Listing, Route};
pub(crate) use router::Router;
pub(crate) use scale::ScaledLanes;
pub(crate) use space::{PlacedQuery, Space};
pub(crate) use stored::Stored;
