//! A folder of named subfolders.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::limits::MAX_NAME_BYTES;
use crate::problem::{Result, require};

/// No [`Name`] starts so.
const DELETED_PREFIX: &str = ".deleted-";

/// A name that can only mean a subfolder, and no hidden one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Name<'a>(&'a str);

impl<'a> Name<'a> {
    pub fn new(name: &'a str) -> Result<Self> {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let is_usable = name.len() <= MAX_NAME_BYTES
            && name.starts_with(is_word)
            && name.chars().all(|letter| is_word(letter) || "-. ".contains(letter))
            // Windows drops these, so two names would mean one folder.
            && !name.ends_with(['.', ' ']);
        require!(
            is_usable,
            Invalid,
            "{name:?} is no name: use up to {MAX_NAME_BYTES} bytes of letters, digits and _, with - . or spaces between"
        );
        Ok(Self(name))
    }
}

impl std::ops::Deref for Name<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

pub(super) struct Folders(PathBuf);

impl Folders {
    /// Finishes any removal that a kill cut short.
    pub fn new(parent: &Path) -> Self {
        let folders = Self(parent.to_owned());
        for name in folders.entries().unwrap_or_default().iter().filter(|name| name.starts_with(DELETED_PREFIX)) {
            let _ = fs::remove_dir_all(parent.join(name));
        }
        folders
    }

    pub fn path(&self, name: Name) -> PathBuf {
        self.0.join(name.0)
    }

    fn entries(&self) -> io::Result<Vec<String>> {
        match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            entries => Ok(entries?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect()),
        }
    }

    /// Calls `open` with each name, in order.
    pub fn each<T>(&self, open: impl Fn(Name) -> T) -> io::Result<Vec<(String, T)>> {
        let mut names = self.entries()?;
        names.sort_unstable();
        Ok(names.iter().filter_map(|name| Some((name.clone(), open(Name::new(name).ok()?)))).collect())
    }

    /// It is renamed first, so that a kill leaves it whole or gone.
    pub fn remove(&self, name: Name) -> io::Result<()> {
        let bin = tempfile::Builder::new().prefix(DELETED_PREFIX).tempdir_in(&self.0)?;
        fs::rename(self.path(name), bin.path().join(name.0))?;
        // Not every system can sync a folder.
        let _ = fs::File::open(&self.0).and_then(|parent| parent.sync_all());
        Ok(())
    }
}

#[test]
fn a_name_cannot_leave_the_folder() {
    for name in ["a", "_a", "Papers 2024", "v1.2-b", "文書"] {
        assert!(Name::new(name).is_ok(), "{name}");
    }
    for name in ["", ".", "..", ".backups", "a/b", "a\\b", "/a", "c:", "a\0", "a\n", "a\"", "a.", &"a".repeat(201)] {
        assert!(Name::new(name).is_err(), "{name}");
    }
}
