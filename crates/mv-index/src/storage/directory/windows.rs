//! A folder as a path. Windows does not rename a folder while a file in it is open, as a writer's lock is.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::access::Access;

pub(super) struct Handle(PathBuf);

impl Handle {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        fs::read_dir(path).map(|_| Self(path.to_owned()))
    }

    pub(super) fn is_at(&self, path: &Path) -> bool {
        path.is_dir()
    }

    pub(super) fn file(&self, name: &str, access: Access) -> io::Result<File> {
        let mut options = File::options();
        match access {
            Access::Read => options.read(true),
            Access::New => options.read(true).write(true).create_new(true),
            Access::Lock => options.write(true).create(true),
        };
        options.open(self.0.join(name))
    }

    pub(super) fn scratch(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.0)
    }

    pub(super) fn names(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.0)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    pub(super) fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.0.join(from), self.0.join(to))
    }

    pub(super) fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }

    /// The system journals a rename itself.
    pub(super) fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.len(), a.modified().ok()) == (b.len(), b.modified().ok())
}

pub(super) fn sync_file(file: &File) -> io::Result<()> {
    file.sync_all()
}
