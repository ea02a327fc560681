//! What the operator chooses.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use mv_index::text::LoadOptions;

/// The environment variable that `mvsearch serve` takes [`Config::key`] from.
pub const KEY_VARIABLE: &str = "MVSEARCH_API_KEY";
/// The same for [`Config::read_key`].
pub const READ_KEY_VARIABLE: &str = "MVSEARCH_READ_KEY";

/// A server's settings. Start from [`Config::new`], and assign the fields that should differ.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Its subfolders are the indexes. It is made if it is missing.
    pub folder: PathBuf,
    /// Where backups go, in place of `.backups` in the folder.
    pub backups: Option<PathBuf>,
    /// Any but a loopback address needs a key.
    pub address: SocketAddr,
    /// The bearer key that may do everything.
    pub key: Option<String>,
    /// A bearer key that may only read. If it is the only one, nobody may write.
    pub read_key: Option<String>,
    /// Names that the `Host` header may have, beside those of loopback.
    pub allowed_hosts: Vec<String>,
    /// Origins whose pages may call, such as `https://app.example.com`. With a key, `*` stands for all.
    pub allowed_origins: Vec<String>,
    /// The models that requests may name. The first is the default.
    pub models: Vec<OfferedModel>,
    /// How models are loaded.
    pub load_options: LoadOptions,
    /// The largest body of a request, in bytes.
    pub max_body: usize,
    /// How long a read may take, from its first byte.
    pub timeout: Duration,
    /// The same for a write, and for upkeep.
    pub write_timeout: Duration,
    /// Whether queries are sampled, to measure recall and to tune.
    pub live_recall: bool,
    /// What goes to standard error.
    pub logging: Logging,
}

/// Which requests are logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logging {
    /// Every one.
    Requests,
    /// Those that fail through no fault of the caller.
    Faults,
}

/// A model that requests may name. It parses from `SOURCE` or `NAME=SOURCE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OfferedModel {
    /// What requests call it. By default that is its name on the hub, or the last part of its folder.
    pub name: String,
    /// Its name on the Hugging Face hub, or its folder.
    pub source: String,
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting is unsafe or unusable.
    #[error("{0}")]
    Refused(String),
    /// A model could not be loaded.
    #[error(transparent)]
    Model(#[from] mv_index::Error),
    /// The operating system refused a step.
    #[error("cannot {step}: {cause}")]
    Io {
        /// What was tried.
        step: String,
        /// The system's error.
        cause: io::Error,
    },
}

impl StartError {
    pub(crate) fn io(step: impl std::fmt::Display) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { step: step.to_string(), cause }
    }
}

impl Config {
    /// The port of [`Config::new`].
    pub const PORT: u16 = 8484;
    /// Its [`Config::max_body`].
    pub const MAX_BODY: usize = 64 << 20;
    /// Its [`Config::timeout`].
    pub const TIMEOUT: Duration = Duration::from_secs(30);
    /// Its [`Config::write_timeout`].
    pub const WRITE_TIMEOUT: Duration = Duration::from_secs(3600);

    /// Serves this folder on loopback, without keys.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            backups: None,
            address: (Ipv4Addr::LOCALHOST, Self::PORT).into(),
            key: None,
            read_key: None,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            models: Vec::new(),
            load_options: LoadOptions::default(),
            max_body: Self::MAX_BODY,
            timeout: Self::TIMEOUT,
            write_timeout: Self::WRITE_TIMEOUT,
            live_recall: true,
            logging: Logging::Requests,
        }
    }
}

impl FromStr for OfferedModel {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let (name, source) = match text.split_once('=') {
            _ if Path::new(text).is_dir() => (last_part(text), text),
            Some(named) => named,
            None => (text, text),
        };
        Ok(Self { name: name.to_owned(), source: source.to_owned() })
    }
}

/// A folder's name without its place, which is not for callers to know.
pub(crate) fn last_part(folder: &str) -> &str {
    Path::new(folder).file_name().and_then(|name| name.to_str()).unwrap_or(folder)
}
