//! Why a request failed, as its caller is told.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::Path;

use hyper::StatusCode;
use mv_index::Error;
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

/// A message may quote the request, which can be long.
const MAX_MESSAGE_BYTES: usize = 1000;

/// Why a request failed.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Problem {
    /// The kind of failure, for programs.
    pub error: Cause,
    /// What is wrong, for people.
    pub message: String,
    /// A cause that names the server's paths, and so is only for its log.
    #[serde(skip)]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    Malformed,
    Unauthorized,
    ReadOnly,
    ForeignHost,
    ForeignOrigin,
    UnknownRoute,
    UnknownIndex,
    UnknownId,
    UnknownBackup,
    WrongMethod,
    SlowBody,
    Exists,
    Replaced,
    TooFewQueries,
    TooLarge,
    NotJson,
    Invalid,
    InvalidFilter,
    UnknownModel,
    Overloaded,
    Damaged,
    Storage,
    ModelUnavailable,
    Internal,
    TimedOut,
    DiskFull,
}

impl Cause {
    pub fn status(self) -> StatusCode {
        match self {
            Self::Malformed => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::ReadOnly | Self::ForeignHost | Self::ForeignOrigin => StatusCode::FORBIDDEN,
            Self::UnknownRoute | Self::UnknownIndex | Self::UnknownId | Self::UnknownBackup => StatusCode::NOT_FOUND,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::SlowBody => StatusCode::REQUEST_TIMEOUT,
            Self::Exists | Self::Replaced | Self::TooFewQueries => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::NotJson => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::Invalid | Self::InvalidFilter | Self::UnknownModel => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Overloaded => StatusCode::TOO_MANY_REQUESTS,
            Self::Damaged | Self::Storage | Self::ModelUnavailable | Self::Internal => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            Self::TimedOut => StatusCode::SERVICE_UNAVAILABLE,
            Self::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Problem {
        let mut message = message.into();
        if message.len() > MAX_MESSAGE_BYTES {
            let kept = MAX_MESSAGE_BYTES / 2;
            let middle = message.floor_char_boundary(kept)..message.ceil_char_boundary(message.len() - kept);
            message.replace_range(middle, "...");
        }
        Problem { error: self, message, detail: None }
    }
}

impl Problem {
    pub fn timed_out() -> Self {
        Cause::TimedOut.because("the call was stopped at the server's time limit; ask for less at once, or try again")
    }

    pub fn panicked() -> Self {
        Cause::Internal.because("the call met a bug in the server; its log says where")
    }

    /// Says which part of the request it is about.
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { detail: self.detail, ..self.error.because(format!("{subject}: {}", self.message)) }
    }

    /// What the operator is told of a fault of the server's.
    pub fn for_the_log(&self) -> String {
        self.detail.as_ref().unwrap_or(&self.message).clone()
    }
}

/// Returns a [`Problem`] of this cause and message unless the condition holds.
macro_rules! require {
    ($condition:expr, $cause:ident, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::problem::Cause::$cause.because(format!($($message)+))),
        }
    };
}
pub(crate) use require;

/// Callers never learn where the server keeps its files.
fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Cause::DiskFull.because("the server's disk is full"),
            // An error that the system did not make may hold a path.
            kind if error.raw_os_error().is_none() => Cause::Storage.because(kind.to_string()),
            _ => Cause::Storage.because(error.to_string()),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => Cause::Invalid.because(message),
            Error::Filter(error) => Cause::InvalidFilter.because(error.to_string()),
            Error::UnknownId(_) => Cause::UnknownId.because(error.to_string()),
            Error::NotFound(path) => Cause::UnknownIndex.because(format!("there is no index {:?}", name(&path))),
            Error::Replaced(path) => {
                Cause::Replaced.because(format!("the index {:?} was moved or removed during the call", name(&path)))
            }
            Error::AlreadyExists(path) => Cause::Exists.because(format!("the name {:?} is taken", name(&path))),
            Error::Corrupt { path, problem } => {
                Cause::Damaged.because(format!("the file {} is damaged: {problem}", name(&path)))
            }
            Error::NewerFormat { version, .. } => {
                Cause::Damaged.because(format!("the index has format version {version}; upgrade the server"))
            }
            Error::Io { path, cause } => Self::from(cause).about(name(&path)),
            Error::Cancelled => Self::timed_out(),
            // Models are loaded elsewhere, so this is about a text or a length.
            Error::Model(error) => Cause::Invalid.because(error.to_string()),
            other => Cause::Internal.because(other.to_string()),
        }
    }
}
