//! What can go wrong.

use std::path::{Path, PathBuf};

use crate::FORMAT_VERSION;
use crate::filter::FilterError;

/// The result of a call on an index.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A failed call leaves the index whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A document, query or setting is not usable. The message says which and why.
    #[error("{0}")]
    Invalid(String),
    /// A filter does not parse.
    #[error(transparent)]
    Filter(#[from] FilterError),
    /// No document has this id.
    #[error("no document has the id {0:?}")]
    UnknownId(String),
    /// There is no index at this path.
    #[error("there is no index at {0}")]
    NotFound(PathBuf),
    /// The index that a handle opened is no longer the one at its path.
    #[error("the index at {0} has been moved, removed or replaced since it was opened; open it again")]
    Replaced(PathBuf),
    /// An index cannot be created at this path, because something is there.
    #[error("{0} already exists and is not an empty folder")]
    AlreadyExists(PathBuf),
    /// A file of the index is damaged.
    #[error("{path} is damaged: {problem}")]
    Corrupt {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A later release wrote this file.
    #[error(
        "{path} has format version {version}, but this release reads up to version {FORMAT_VERSION}; upgrade to open it"
    )]
    NewerFormat {
        /// The file.
        path: PathBuf,
        /// Its format version.
        version: u32,
    },
    /// The operating system refused a read or a write.
    #[error("{path}: {cause}")]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        cause: std::io::Error,
    },
    /// A text model could not be loaded, or could not encode a text.
    #[cfg(feature = "text")]
    #[error(transparent)]
    Model(#[from] mv_encode::Error),
    /// The [`Progress`](crate::Progress) callback asked to stop.
    #[error("cancelled; the index is unchanged")]
    Cancelled,
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn corrupt(path: &Path, problem: impl ToString) -> Self {
        Self::Corrupt { path: path.to_owned(), problem: problem.to_string() }
    }

    /// Says which input an [`Error::Invalid`] is about.
    pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
        match self {
            Self::Invalid(problem) => Self::Invalid(format!("{subject}: {problem}")),
            other => other,
        }
    }

    pub(crate) fn in_document(id: &str) -> impl Fn(Self) -> Self {
        move |error| error.about(format_args!("document {id:?}"))
    }
}

impl From<mv_quant::Error> for Error {
    fn from(error: mv_quant::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// Returns [`Error::Invalid`] with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::Error::Invalid(format!($($message)+))),
        }
    };
}
pub(crate) use require;
