//! A folder as a file descriptor.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;

use super::access::{Access, SCRATCH};

pub(super) struct Handle(File);

impl Handle {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?.into()))
    }

    pub(super) fn is_at(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|there| self.0.metadata().is_ok_and(|own| is_same_file(&own, &there)))
    }

    pub(super) fn file(&self, name: &str, access: Access) -> io::Result<File> {
        let flags = match access {
            Access::Read => OFlags::RDONLY,
            Access::New => OFlags::RDWR | OFlags::CREATE | OFlags::EXCL,
            Access::Lock => OFlags::WRONLY | OFlags::CREATE,
        };
        Ok(rustix::fs::openat(&self.0, name, flags | OFlags::CLOEXEC, Mode::from_raw_mode(0o666))?.into())
    }

    pub(super) fn scratch(&self) -> io::Result<File> {
        let mut attempt = 0;
        loop {
            let name = format!("{SCRATCH}{attempt}");
            match self.file(&name, Access::New) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
                // A sweep may have removed the name already.
                made => return made.inspect(|_| drop(self.remove(&name))),
            }
        }
    }

    pub(super) fn names(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in Dir::read_from(&self.0)? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.retain(|name| name != "." && name != "..");
        Ok(names)
    }

    pub(super) fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.0, from, &self.0, to)?)
    }

    pub(super) fn remove(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        // A file system that cannot sync a folder has nothing more to offer, so PostgreSQL and SQLite go on too.
        if_refused(sync_file(&self.0), || Ok(()))
    }
}

pub(super) fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// On macOS `sync_all` is `F_FULLFSYNC`, which shared drives refuse. SQLite then makes do with `fsync` too.
pub(super) fn sync_file(file: &File) -> io::Result<()> {
    if_refused(file.sync_all(), || Ok(rustix::fs::fsync(file)?))
}

/// Turns to `instead` if the file system does not offer a call. A call that it tried, and that failed, stays an error.
fn if_refused(outcome: io::Result<()>, instead: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    const REFUSALS: [Errno; 6] =
        [Errno::INVAL, Errno::BADF, Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::NOSYS];
    match outcome.as_ref().err().and_then(Errno::from_io_error) {
        Some(errno) if REFUSALS.contains(&errno) => instead(),
        _ => outcome,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_sync_falls_back_and_a_failed_one_does_not() {
        for (errno, falls_back) in
            [(Errno::NOTSUP, true), (Errno::INVAL, true), (Errno::IO, false), (Errno::NOSPC, false)]
        {
            assert_eq!(if_refused(Err(errno.into()), || Ok(())).is_ok(), falls_back, "{errno}");
        }
    }
}
