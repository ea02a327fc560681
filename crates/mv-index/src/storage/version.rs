//! Noticing that the manifest has been replaced.

use std::fs::File;

use super::directory::Directory;
use super::name::MANIFEST;

/// Tells whether the manifest that a snapshot came from is still the folder's.
pub(crate) struct Version {
    manifest: File,
    /// None if it had been replaced by the time that it was stamped.
    stamp: Option<Stamp>,
}

#[derive(PartialEq)]
#[cfg(unix)]
struct Stamp {
    links: u64,
    changed: (i64, i64),
}

#[derive(PartialEq)]
#[cfg(not(unix))]
struct Stamp;

impl Version {
    pub(super) fn of(manifest: File, directory: &Directory) -> Self {
        // A manifest that was just replaced still has links if a copy of the index shares it.
        let stamp = stamp(&manifest, directory).filter(|_| directory.holds(MANIFEST, &manifest));
        Self { manifest, stamp }
    }

    pub(crate) fn is_current(&self, directory: &Directory) -> bool {
        self.stamp.is_some() && stamp(&self.manifest, directory) == self.stamp
    }
}

/// Replacing a file takes away one of its links, which an open handle shows without a lookup by name.
#[cfg(unix)]
fn stamp(manifest: &File, _: &Directory) -> Option<Stamp> {
    use std::os::unix::fs::MetadataExt;
    let found = manifest.metadata().ok().filter(|found| found.nlink() > 0)?;
    Some(Stamp { links: found.nlink(), changed: (found.ctime(), found.ctime_nsec()) })
}

#[cfg(not(unix))]
fn stamp(manifest: &File, directory: &Directory) -> Option<Stamp> {
    directory.holds(MANIFEST, manifest).then_some(Stamp)
}
