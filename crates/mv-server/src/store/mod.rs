//! What is served: indexes, their backups, and models. Requests reach them by name, never by path.

mod backups;
mod catalog;
mod folders;
mod models;

pub(crate) use backups::Backups;
pub(crate) use catalog::{Catalog, Served};
pub(crate) use folders::Name;
pub(crate) use models::{Models, public_name};
