//! The way of a request: from its [connection](connections), past the [`guard`], into a [`lane`], and to its
//! route in the [`api`].

mod api;
mod connections;
mod guard;
mod lane;
mod openapi;
mod server;
mod service;
mod upload;

pub(crate) use api::{Api, Nothing};
pub(crate) use lane::Lane;
pub use server::Server;
