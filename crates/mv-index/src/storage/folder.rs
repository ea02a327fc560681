//! The index's folder: the writer's lock, durable files, and the commit.
//!
//! A commit syncs every new file and the folder, then renames a synced manifest over the old one and syncs the folder
//! again. Files that the manifest does not list are leftovers, which the holder of the lock removes.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::file::{Frame, FrameWriter};
use super::manifest::{FileRef, Kind, Manifest};
use crate::{Error, Progress, Result, Stage};

const MANIFEST: &str = "manifest";
const NEXT_MANIFEST: &str = "manifest.next";
const LOCK: &str = "lock";

#[derive(Clone, Debug)]
pub(crate) struct Folder {
    path: Arc<PathBuf>,
    /// Writing steps left before one is made to fail.
    #[cfg(test)]
    pub(crate) steps_to_failure: Arc<std::sync::atomic::AtomicI64>,
}

/// The right to write. The system takes it back if the process dies.
pub(crate) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone would leave it held by a child forked in the meantime.
        let _ = self.0.unlock();
    }
}

/// Tells whether the manifest that a snapshot came from is still the folder's.
pub(crate) struct Version {
    file: File,
    stamp: Option<Stamp>,
}

#[cfg(unix)]
type Stamp = (u64, i64, i64);
#[cfg(not(unix))]
type Stamp = (u64, std::time::SystemTime);

impl Version {
    /// Replacing a file takes away one of its links, which an open handle shows without a path lookup.
    #[cfg(unix)]
    fn stamp(&self, _: &Folder) -> Option<Stamp> {
        use std::os::unix::fs::MetadataExt;
        let found = self.file.metadata().ok().filter(|found| found.nlink() > 0)?;
        Some((found.nlink(), found.ctime(), found.ctime_nsec()))
    }

    #[cfg(not(unix))]
    fn stamp(&self, folder: &Folder) -> Option<Stamp> {
        let key = |found: fs::Metadata| Some((found.len(), found.modified().ok()?));
        key(fs::metadata(folder.path.join(MANIFEST)).ok()?)
            .filter(|now| self.file.metadata().ok().and_then(key) == Some(*now))
    }

    /// A manifest that was replaced just before its stamp was taken still has links if a backup shares it.
    fn is_at(&self, path: &Path) -> bool {
        #[cfg(unix)]
        let key = |found: fs::Metadata| std::os::unix::fs::MetadataExt::ino(&found);
        #[cfg(not(unix))]
        let key = |found: fs::Metadata| found.len();
        fs::metadata(path).ok().map(key) == self.file.metadata().ok().map(key)
    }

    pub(crate) fn is_current(&self, folder: &Folder) -> bool {
        self.stamp.is_some() && self.stamp(folder) == self.stamp
    }
}

impl Folder {
    pub(crate) fn at(path: &Path) -> Result<Self> {
        Ok(Self {
            // The process may change its directory later.
            path: Arc::new(std::path::absolute(path).map_err(Error::io(path))?),
            #[cfg(test)]
            steps_to_failure: Arc::new((-1).into()),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Every step of writing goes through here, so that tests can make any one of them fail.
    pub(crate) fn attempt<T>(&self, step: impl FnOnce() -> io::Result<T>) -> Result<T> {
        #[cfg(test)]
        if self.steps_to_failure.fetch_sub(1, std::sync::atomic::Ordering::Relaxed) == 0 {
            return Err(Error::io(&self.path)(ErrorKind::StorageFull.into()));
        }
        step().map_err(Error::io(&self.path))
    }

    /// Makes the folder, which must be missing or empty, and commits the first manifest.
    pub(crate) fn create(&self, manifest: &Manifest) -> Result<()> {
        let require_empty = || {
            // A creation that was cut short leaves these.
            let is_ours = |entry: io::Result<fs::DirEntry>| {
                entry.is_ok_and(|entry| [LOCK, NEXT_MANIFEST].iter().any(|name| entry.file_name() == *name))
            };
            let is_empty =
                !self.path.exists() || self.path.is_dir() && self.attempt(|| fs::read_dir(self.path()))?.all(is_ours);
            if is_empty { Ok(()) } else { Err(Error::AlreadyExists(self.path.to_path_buf())) }
        };
        require_empty()?;
        let standing = self.path.ancestors().position(Path::exists).unwrap_or(0);
        self.attempt(|| fs::create_dir_all(self.path()))?;
        self.path.ancestors().skip(1).take(standing).try_for_each(|parent| self.sync_folder(parent))?;
        let _lock = self.lock(&Progress::default())?;
        require_empty()?;
        self.commit(manifest)
    }

    pub(crate) fn lock(&self, progress: &Progress) -> Result<Lock> {
        let file =
            self.attempt(|| File::options().create(true).truncate(false).write(true).open(self.path.join(LOCK)))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock(file)),
                Err(TryLockError::WouldBlock) => progress.report(Stage::Waiting, 0, 0)?,
                Err(TryLockError::Error(error)) => return Err(Error::io(&self.path)(error)),
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub(crate) fn read_manifest(&self) -> Result<(Manifest, Version)> {
        let path = self.path.join(MANIFEST);
        let file = File::open(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Error::NotFound(self.path.to_path_buf()),
            _ => Error::io(&path)(error),
        })?;
        let mut version = Version { file, stamp: None };
        version.stamp = version.stamp(self).filter(|_| version.is_at(&path));
        let manifest: Manifest = Frame::open(&path, &version.file)?.value()?;
        manifest.state.options.validate().map_err(|error| Error::corrupt(&path, error))?;
        Ok((manifest, version))
    }

    pub(crate) fn open(&self, file: FileRef) -> Result<Frame> {
        let path = self.path.join(file.name());
        let frame = Frame::open(&path, &File::open(&path).map_err(Error::io(&path))?)?;
        if frame.checksum != file.checksum {
            return Err(Error::corrupt(&path, "it is not the file that the manifest lists"));
        }
        Ok(frame)
    }

    fn write_synced(&self, name: &str, fill: impl FnOnce(&mut FrameWriter) -> Result<()>) -> Result<u32> {
        let path = self.path.join(name);
        // A leftover is unlinked, not overwritten, since a copy of the index may share it through a hard link.
        let _ = fs::remove_file(&path);
        let mut writer = FrameWriter::new(self, self.attempt(|| File::create_new(&path))?)?;
        fill(&mut writer)?;
        let (file, checksum) = writer.finish()?;
        self.attempt(|| file.sync_all())?;
        Ok(checksum)
    }

    /// Writes a file under the next number.
    pub(crate) fn write(
        &self,
        kind: Kind,
        last_file: &mut u32,
        fill: impl FnOnce(&mut FrameWriter) -> Result<()>,
    ) -> Result<FileRef> {
        // Numbers are reused only after four billion files, and zero stands for raw vectors.
        let mut free = (1..=u32::MAX).map(|step| last_file.wrapping_add(step)).filter(|number| *number != 0);
        let number =
            free.find(|number| !self.path.join(kind.file_name(*number)).exists()).expect("a folder holds fewer files");
        *last_file = number;
        Ok(FileRef { kind, number, checksum: self.write_synced(&kind.file_name(number), fill)? })
    }

    pub(crate) fn commit(&self, manifest: &Manifest) -> Result<()> {
        self.write_synced(NEXT_MANIFEST, |out| out.value(manifest))?;
        self.sync_folder(&self.path)?;
        self.attempt(|| fs::rename(self.path.join(NEXT_MANIFEST), self.path.join(MANIFEST)))?;
        self.sync_folder(&self.path)?;
        remove(self.leftovers(manifest));
        Ok(())
    }

    fn sync_folder(&self, path: &Path) -> Result<()> {
        // Windows cannot open a folder as a file, and journals the rename itself.
        self.attempt(|| if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) })
    }

    /// The bytes of the manifest and the files that it lists.
    pub(crate) fn size(&self, manifest: &Manifest) -> u64 {
        let names = manifest.files().map(FileRef::name).chain([MANIFEST.to_owned()]);
        names.filter_map(|name| fs::metadata(self.path.join(name)).ok()).map(|found| found.len()).sum()
    }

    /// Our files that `manifest` does not list.
    fn leftovers(&self, manifest: &Manifest) -> Vec<PathBuf> {
        let listed: HashSet<String> = manifest.files().map(FileRef::name).collect();
        let is_leftover = |entry: &fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            let number = name.split('.').next().and_then(|number| number.parse().ok());
            let is_ours = number.is_some_and(|number| Kind::ALL.iter().any(|kind| kind.file_name(number) == name));
            is_ours && !listed.contains(&name) || name == NEXT_MANIFEST
        };
        let entries = fs::read_dir(self.path()).into_iter().flatten().flatten();
        entries.filter(is_leftover).map(|entry| entry.path()).collect()
    }

    /// Removes what a write that did not finish has left. `manifest` is the one in the folder.
    pub(crate) fn sweep_unfinished(&self, manifest: &Manifest) {
        let leftovers = self.leftovers(manifest);
        // That write may have ended before its last sync. Until then, a power cut could bring back the older manifest.
        if !leftovers.is_empty() && self.sync_folder(&self.path).is_ok() {
            remove(leftovers);
        }
    }
}

/// A file that cannot be removed is left for the next writer.
fn remove(leftovers: Vec<PathBuf>) {
    for path in leftovers {
        let _ = fs::remove_file(path);
    }
}
