//! Reading one file, and telling without reading it whether it has changed.

use std::fs::{self, Metadata};
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use encoding_rs::{Encoding, UTF_8};
use twox_hash::XxHash3_128;

use super::{Origin, Reason};

/// A binary file shows itself this early, so each sync reads no more of it.
const HEAD_BYTES: u64 = 8192;
/// How long a file system's clock may stand still: one that keeps whole seconds, and one that keeps less.
const COARSE_TICK: Duration = Duration::from_secs(2);
const FINE_TICK: Duration = Duration::from_millis(50);

pub(super) struct Contents {
    /// With the file's own line endings, so that its offsets are the file's.
    pub text: String,
    pub stamp: Option<String>,
    pub hash: String,
    bom_bytes: usize,
    is_utf16: bool,
}

impl Contents {
    pub fn read(path: &Path, max_bytes: u64) -> Result<Self, Reason> {
        let file = fs::File::open(path)?;
        // Taken first, so that an edit during the read changes it.
        let metadata = file.metadata()?;
        let stamp = stamp(&metadata);
        let mut bytes = Vec::new();
        (&file).take(HEAD_BYTES).read_to_end(&mut bytes)?;
        let (encoding, bom_bytes) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        if encoding == UTF_8 && bytes.contains(&0) {
            return Err(Reason::Binary);
        }
        if metadata.len() > max_bytes {
            return Err(Reason::TooLarge);
        }
        (&file).take(max_bytes).read_to_end(&mut bytes)?;
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom_bytes..]);
        let text = text.ok_or(Reason::NotUtf8)?;
        let text = if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") };
        let hash = format!("{:032x}", XxHash3_128::oneshot(&bytes));
        Ok(Self { text, stamp, hash, bom_bytes, is_utf16: encoding != UTF_8 })
    }

    /// Where the text starts.
    pub fn origin(&self, path: &Path) -> Origin {
        Origin { path: path.to_owned(), line: 1, byte: self.bom_bytes, is_utf16: self.is_utf16, version: None }
    }
}

/// Differs after any later edit. None for a file changed so lately that another edit could get the same times.
pub(super) fn stamp(metadata: &Metadata) -> Option<String> {
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let (changed, inode) = change_and_inode(metadata).unwrap_or((modified, 0));
    let tick = if changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK };
    let is_settled = SystemTime::now().duration_since(UNIX_EPOCH).ok()? > changed + tick;
    is_settled.then(|| format!("{:x}-{:x}-{:x}-{inode:x}", metadata.len(), modified.as_nanos(), changed.as_nanos()))
}

/// Programs can set the time of modification back, but not this one.
#[cfg(unix)]
fn change_and_inode(metadata: &Metadata) -> Option<(Duration, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?), metadata.ino()))
}

#[cfg(not(unix))]
fn change_and_inode(_: &Metadata) -> Option<(Duration, u64)> {
    None
}

#[cfg(unix)]
pub(super) fn device(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::dev(metadata)
}

#[cfg(not(unix))]
pub(super) fn device(_: &Metadata) -> u64 {
    0
}
