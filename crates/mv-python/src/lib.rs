//! The native half of the Python package `mv_index`. It converts arguments, and holds no search logic.
//!
//! `python/mv_index/_native.pyi` gives the types of what is exported here.

mod arrays;
mod errors;
mod hit;
mod items;
mod json;
mod keywords;
#[cfg(feature = "text")]
mod model;
mod reader;
mod request;
mod signals;
mod similar;
mod similarity;
#[cfg(feature = "text")]
mod text;
mod upkeep;
mod watch;
mod writer;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        hit::Hit,
        items::{Condition, check_changes, group_values},
        keywords::Words,
        reader::{Reader, create},
        request::Request,
        similar::{similar, similar_to},
        similarity::{edge_weight, usim},
        upkeep::{backup, is_maintaining, maintain, wind_down},
        writer::Writer,
    };

    #[cfg(feature = "text")]
    #[pymodule_export]
    use crate::{
        model::Model,
        text::{TextIndex, sync},
    };

    #[pymodule_export]
    const MAX_DOCUMENT_VECTORS: usize = mv_index::limits::MAX_DOCUMENT_VECTORS;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
