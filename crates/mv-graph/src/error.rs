//! What can go wrong.

use std::error::Error as _;
use std::io;
use std::path::PathBuf;

/// An estimator's own error. For an encoder of vectors it downcasts to `mv_quant::Error`.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a graph could not be made, changed, searched, saved or loaded. It is then as it was before.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Error {
    /// The option `m` is out of its range.
    #[error("m must be from 2 to 4,096, not {0}")]
    M(usize),
    /// There would be more than [`MAX_NODES`](crate::MAX_NODES).
    #[error("a graph holds at most 1,073,741,824 nodes")]
    Full,
    /// The estimator refused the object at this `position` of the call's.
    #[error("object {position} cannot be inserted")]
    Object { position: usize, source: Cause },
    /// The estimator refused a query.
    #[error("the query cannot be searched for")]
    Query(#[source] Cause),
    /// The estimator refused this `node`'s code.
    #[error("the code of node {node} is not one of this estimator's")]
    Code { node: u32, source: Cause },
    /// The estimator could not be made or serialized, or the saved one is of another type.
    #[error("the estimator could not be made, written or read")]
    Estimator(#[source] Cause),
    /// The file at `path` could not be read or replaced.
    #[error("could not use {}", path.display())]
    File { path: PathBuf, source: io::Error },
    /// A writer failed.
    #[error("could not write the graph")]
    Write(#[source] io::Error),
    /// The bytes do not start as a saved graph does.
    #[error("this is not a saved graph; one that serde wrote is read with serde")]
    NotAGraph,
    /// The graph was saved in a format that this release does not know.
    #[error("the graph is of format {0}, which needs another release of mv-graph")]
    Version(u32),
    /// Bytes to be searched in place start at an address that is not a multiple of 8.
    #[error("a graph can be viewed only at an address that is a multiple of 8; `from_bytes` takes any")]
    Misaligned,
    /// The stored graph is not one that could have been built.
    #[error("the stored graph is damaged")]
    Damaged(#[from] Damage),
}

/// What is wrong with a stored graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Damage {
    /// It was cut short, or added to.
    #[error("it has {found} bytes, where {expected} are needed")]
    Length { expected: u64, found: u64 },
    /// Its bytes have changed since it was saved.
    #[error("a checksum is wrong")]
    Checksum,
    /// The named part contradicts itself, or the others.
    #[error("its {0} are unsound")]
    Part(&'static str),
    /// On this `layer`, a `node` links to itself, to a `target` that is not there, or twice to one.
    #[error("node {node} has a bad link to {target} on layer {layer}")]
    Link { node: u32, target: u32, layer: usize },
    /// So many of its `nodes` are `lost` to every search.
    #[error("{lost} of {nodes} nodes cannot be reached")]
    Unreachable { lost: usize, nodes: usize },
}

impl Damage {
    pub(crate) fn unless(is_sound: bool, part: &'static str) -> Result<(), Self> {
        if is_sound { Ok(()) } else { Err(Self::Part(part)) }
    }
}

impl Error {
    /// The message and its source's, for where only text can go.
    pub(crate) fn with_source(&self) -> String {
        self.source().map_or_else(|| self.to_string(), |source| format!("{self}: {source}"))
    }
}

/// For the calls whose `try_` twins return the error.
#[track_caller]
pub(crate) fn or_panic<T>(outcome: Result<T, Error>) -> T {
    match outcome {
        Ok(value) => value,
        Err(error) => panic!("{}", error.with_source()),
    }
}
