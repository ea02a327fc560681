//! Serves a folder of indexes over HTTP. This is `mvsearch serve`; the searching is `mv-index`'s.
//!
//! ```no_run
//! use mv_server::{Config, Server};
//!
//! let server = Server::bind(Config::new("indexes"), &Default::default())?;
//! println!("listening on {}", server.address());
//! server.run();
//! # Ok::<(), mv_server::StartError>(())
//! ```

mod call;
mod config;
mod http;
pub mod limits;
mod problem;
mod routes;
mod store;
mod system;
mod watch;
mod wire;

pub use config::{Config, KEY_VARIABLE, Logging, OfferedModel, READ_KEY_VARIABLE, StartError};
pub use http::Server;
