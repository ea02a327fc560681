//! The index's folder: durable files, and the commit.
//!
//! A commit syncs every new file and the folder, then renames a synced manifest over the old one and syncs the folder
//! again. Files that the manifest does not list are leftovers, which the holder of the writer's lock removes.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::ops::Deref;
use std::path::Path;

use super::directory::{Access, Directory, SCRATCH};
use super::frame::{Frame, FrameWriter};
use super::lock::{Lock, Role};
use super::manifest::Manifest;
use super::name::{FileRef, Kind, MANIFEST, NEXT_MANIFEST};
use super::version::Version;
use super::{any_format, format1};
use crate::{Error, Progress, Result};

#[derive(Clone)]
pub(crate) struct Folder(Directory);

impl Deref for Folder {
    type Target = Directory;

    fn deref(&self) -> &Directory {
        &self.0
    }
}

/// The manifest that was the folder's when it was read.
pub(crate) struct Listing {
    pub(crate) manifest: Manifest,
    pub(crate) frame: Frame,
    pub(crate) version: Version,
}

/// A durable file that has no number yet, and is removed if it gets none.
pub(crate) struct Prepared {
    folder: Folder,
    name: String,
    kind: Kind,
    checksum: u32,
}

impl Drop for Prepared {
    fn drop(&mut self) {
        self.folder.discard(&self.name);
    }
}

impl Folder {
    pub(crate) fn at(path: &Path) -> Result<Self> {
        Directory::open(path).map(Self)
    }

    /// Opens a folder, which is made if it is missing.
    pub(crate) fn make(path: &Path) -> Result<Self> {
        Directory::make(path).map(Self)
    }

    /// Commits the first manifest. The folder must be empty.
    pub(crate) fn create(&self, manifest: &Manifest) -> Result<()> {
        // A creation that was cut short leaves these.
        let _lock = self.claim(|name, _| name == NEXT_MANIFEST, &Progress::default())?;
        self.commit(manifest)
    }

    /// Locks a folder that holds nothing but what `may_stay(name, all names)` allows.
    pub(super) fn claim(&self, may_stay: impl Fn(&str, &[String]) -> bool, progress: &Progress) -> Result<Lock> {
        let require_empty = || {
            let names = self.names()?;
            match names.iter().all(|name| name == Role::Writer.file_name() || may_stay(name, &names)) {
                true => Ok(()),
                false => Err(Error::AlreadyExists(self.path().to_owned())),
            }
        };
        require_empty()?;
        let lock = Lock::take(self, Role::Writer, progress)?;
        require_empty().map(|()| lock)
    }

    pub(crate) fn read_manifest(&self) -> Result<Listing> {
        let path = self.path_of(MANIFEST);
        let file = self.file(MANIFEST, Access::Read).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::NotFound(self.path().to_owned()),
            _ => Error::io(&path)(error),
        })?;
        let frame = Frame::open(&path, &file)?;
        Ok(Listing { manifest: any_format::read_manifest(&frame)?, frame, version: Version::of(file, self) })
    }

    /// Calls `open` on the latest manifest, and again if a writer replaces that, and removes its files, meanwhile.
    pub(crate) fn open_latest<T>(&self, open: impl Fn(&Listing) -> Result<T>) -> Result<(T, Listing)> {
        loop {
            let listing = self.read_manifest()?;
            match open(&listing) {
                Err(Error::Io { .. }) if self.read_manifest()?.manifest.files().ne(listing.manifest.files()) => {}
                opened => return Ok((opened?, listing)),
            }
        }
    }

    pub(crate) fn open(&self, file: FileRef) -> Result<Frame> {
        let path = self.path_of(&file.name());
        let mut frame = Frame::open(&path, &self.file(&file.name(), Access::Read).map_err(Error::io(&path))?)?;
        if frame.checksum != file.checksum {
            return Err(frame.damaged("it is not the file that the manifest lists"));
        }
        format1::name_sections(&mut frame, file.kind);
        Ok(frame)
    }

    fn write_synced(&self, name: &str, fill: impl FnOnce(&mut FrameWriter) -> Result<()>) -> Result<u32> {
        // A leftover is unlinked, not overwritten, since a copy of the index may share it through a hard link.
        self.discard(name);
        let write = || {
            let mut writer = FrameWriter::new(self, self.attempt(|| self.file(name, Access::New))?)?;
            fill(&mut writer)?;
            let (file, checksum) = writer.finish()?;
            self.sync_file(&file).map(|()| checksum)
        };
        write().inspect_err(|_| self.discard(name))
    }

    /// The next free name. It has no checksum yet.
    fn next_file(&self, kind: Kind, last_file: &mut u32) -> FileRef {
        loop {
            // Numbers are reused only after four billion files, and zero stands for raw vectors.
            *last_file = last_file.checked_add(1).unwrap_or(1);
            let file = FileRef { kind, number: *last_file, revision: 0, checksum: 0 };
            if !self.has(&file.name()) {
                return file;
            }
        }
    }

    /// Writes a file under the next number.
    pub(crate) fn write(
        &self,
        kind: Kind,
        last_file: &mut u32,
        fill: impl FnOnce(&mut FrameWriter) -> Result<()>,
    ) -> Result<FileRef> {
        let file = self.next_file(kind, last_file);
        Ok(FileRef { checksum: self.write_synced(&file.name(), fill)?, ..file })
    }

    /// Writes a file that takes over the number of one in an earlier format.
    pub(crate) fn revise(&self, old: FileRef, fill: impl FnOnce(&mut FrameWriter) -> Result<()>) -> Result<FileRef> {
        let file = FileRef { revision: old.revision.wrapping_add(1), ..old };
        Ok(FileRef { checksum: self.write_synced(&file.name(), fill)?, ..file })
    }

    /// Writes a file that is numbered later. The holder of a role's lock may have one of each kind.
    pub(crate) fn prepare(
        &self,
        role: Role,
        kind: Kind,
        fill: impl FnOnce(&mut FrameWriter) -> Result<()>,
    ) -> Result<Prepared> {
        let name = kind.prepared_name(role);
        let checksum = self.write_synced(&name, fill)?;
        Ok(Prepared { folder: self.clone(), name, kind, checksum })
    }

    /// Gives a prepared file the next number.
    pub(crate) fn enlist(&self, prepared: Prepared, last_file: &mut u32) -> Result<FileRef> {
        let file = FileRef { checksum: prepared.checksum, ..self.next_file(prepared.kind, last_file) };
        self.rename(&prepared.name, &file.name()).map(|()| file)
    }

    /// Takes a lock, and removes what its last holder had prepared when it was killed.
    pub(crate) fn lock(&self, role: Role, progress: &Progress) -> Result<Lock> {
        // A folder that is being removed must not get a new lock file.
        if !self.has(MANIFEST) {
            return Err(Error::NotFound(self.path().to_owned()));
        }
        let lock = Lock::take(self, role, progress)?;
        Kind::ALL.into_iter().for_each(|kind| self.discard(&kind.prepared_name(role)));
        Ok(lock)
    }

    /// [`Folder::lock`], or none if someone else has it.
    pub(crate) fn try_lock(&self, role: Role) -> Result<Option<Lock>> {
        match self.lock(role, &Progress::new(|_, _, _| false)) {
            Err(Error::Cancelled) => Ok(None),
            lock => lock.map(Some),
        }
    }

    pub(crate) fn commit(&self, manifest: &Manifest) -> Result<()> {
        self.write_synced(NEXT_MANIFEST, |out| manifest.write(out))?;
        self.sync()?;
        self.rename(NEXT_MANIFEST, MANIFEST)?;
        self.sync()?;
        self.leftovers(manifest.files()).iter().for_each(|name| self.discard(name));
        Ok(())
    }

    /// The bytes of the manifest and these files.
    pub(crate) fn size(&self, files: impl Iterator<Item = FileRef>) -> u64 {
        let size = |name: String| self.file(&name, Access::Read).and_then(|file| file.metadata()).ok();
        files.map(FileRef::name).chain([MANIFEST.to_owned()]).filter_map(size).map(|found| found.len()).sum()
    }

    fn leftovers(&self, needed: impl Iterator<Item = FileRef>) -> Vec<String> {
        let needed: HashSet<String> = needed.map(FileRef::name).collect();
        let is_leftover = |name: &String| {
            !needed.contains(name) && FileRef::could_be_named(name)
                || name == NEXT_MANIFEST
                || name.starts_with(SCRATCH)
        };
        self.names().unwrap_or_default().into_iter().filter(is_leftover).collect()
    }

    /// Removes what unfinished writes have left. `needed` holds at least the files of the folder's manifest.
    pub(crate) fn sweep(&self, needed: impl Iterator<Item = FileRef>) {
        if Kind::ALL.into_iter().any(|kind| self.has(&kind.prepared_name(Role::Upkeep))) {
            // Taking the lock removes them, unless their maker still has it.
            let _ = self.try_lock(Role::Upkeep);
        }
        let leftovers = self.leftovers(needed);
        // A write may have ended before its last sync. Until then, a power cut could bring back the older manifest.
        if !leftovers.is_empty() && self.sync().is_ok() {
            leftovers.iter().for_each(|name| self.discard(name));
        }
    }
}
