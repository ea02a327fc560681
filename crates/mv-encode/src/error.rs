use std::error::Error as StdError;
use std::path::{Path, PathBuf};

/// The result of a call into this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a model could not be loaded, or a text encoded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model, or a file that it needs, does not exist.
    #[error("{0}")]
    NotFound(String),
    /// A file that would decide the vectors may exist, but is neither cached nor served.
    #[error("cannot load {model} without knowing its {file}: {reason}")]
    Unavailable {
        /// The model's name.
        model: String,
        /// The file's name in the checkpoint.
        file: String,
        /// Why it cannot be had.
        reason: String,
    },
    /// The checkpoint would not give the vectors here that it gives in the library that made it.
    #[error(
        "unsupported model: {0}; ColBERT checkpoints on BERT or ModernBERT can be loaded, such as colbert-ir/colbertv2.0"
    )]
    Unsupported(String),
    /// A file is unreadable or damaged.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<dyn StdError + Send + Sync>,
    },
    /// The hub could not be reached, or a download broke off.
    #[error("cannot download {url}: {cause}")]
    Download {
        /// The address that was asked for.
        url: String,
        /// What went wrong.
        cause: Box<dyn StdError + Send + Sync>,
    },
    /// The progress callback stopped a download.
    #[error("the download was cancelled")]
    Cancelled,
    /// A text does not fit in the model.
    #[error("text {index} has {tokens} tokens, but the model takes at most {limit}; shorten or split it")]
    TooLong {
        /// The text's position in the call.
        index: usize,
        /// Its length, markers included.
        tokens: usize,
        /// The model's limit.
        limit: usize,
    },
    /// A requested length is one that the model cannot work with.
    #[error("a length of {given} tokens is outside this model's range of {min} to {max}")]
    Length {
        /// The requested length.
        given: usize,
        /// The shortest allowed.
        min: usize,
        /// The longest allowed.
        max: usize,
    },
    /// No precision has this name.
    #[error("the precision must be \"int8\", \"int16\" or \"f32\", not {0:?}")]
    Precision(String),
    /// The forward pass gave a vector that cannot be scaled to unit length.
    #[error("the model produced a zero, infinite or NaN vector, so its weights are damaged")]
    BadVector,
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::File { path: path.to_owned(), cause: cause.into() }
    }
}
