//! Which files a folder offers.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, Walk, WalkBuilder};

use super::contents::{Contents, device, stamp};
use super::{Reason, Skipped};
use crate::error::require;
use crate::passages::SEPARATOR;
use crate::{Error, Result};

const RULE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// Which of a folder's files count. Hidden files and folders never do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// If there are any, only files that match one. They are patterns as in `.gitignore`.
    pub include: Vec<String>,
    /// No file or folder that matches one.
    pub exclude: Vec<String>,
    /// Whether `.gitignore` and `.ignore` files apply. By default they do.
    pub obey_gitignore: bool,
    /// By default links are not followed, since they can lead anywhere.
    pub follow_links: bool,
    /// By default 16 MiB.
    pub max_file_bytes: u64,
}

impl Default for Selection {
    fn default() -> Self {
        Self { include: vec![], exclude: vec![], obey_gitignore: true, follow_links: false, max_file_bytes: 16 << 20 }
    }
}

impl Selection {
    /// Every `.txt` and Markdown file, of up to 256 MiB and through links.
    pub fn prose() -> Self {
        let include = ["*.[tT][xX][tT]", "*.[mM][dD]", "*.markdown"].map(str::to_owned).into();
        Self { include, exclude: vec![], obey_gitignore: false, follow_links: true, max_file_bytes: 256 << 20 }
    }
}

pub(super) struct File {
    /// Absolute.
    pub path: PathBuf,
    /// Its path within the folder.
    pub within: PathBuf,
    pub stamp: Option<String>,
}

impl File {
    pub fn skipped(&self, reason: Reason) -> Skipped {
        Skipped { path: self.within.clone(), reason }
    }
}

/// The files of a folder, listed but not read.
pub struct Folder {
    pub(super) root: PathBuf,
    pub(super) device: u64,
    /// In order of path.
    pub(super) files: Vec<File>,
    pub(super) skipped: Vec<Skipped>,
    max_file_bytes: u64,
}

impl Folder {
    /// Lists the files in and below a folder, which must be readable. The folder of the index is left out.
    pub fn list(path: &Path, selection: &Selection, index: &Path) -> Result<Self> {
        let mut folder = Self::empty(path, selection)?;
        let (mut folders, mut seen) = (Vec::new(), HashSet::new());
        for entry in folder.walk(selection, index)? {
            seen.insert(match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {
                    folders.push(entry.path().to_owned());
                    entry.into_path()
                }
                Ok(entry) => {
                    folder.offer(entry.path(), entry.metadata().map_err(|error| reason_of(&error)));
                    entry.into_path()
                }
                Err(error) => {
                    let path = path_of(&error).ok_or_else(|| Error::Invalid(format!("{}: {error}", path.display())))?;
                    let is_broken = path.is_symlink() && (!path.exists() || error.io_error().is_none());
                    folder.offer(path, Err(if is_broken { Reason::BrokenLink } else { reason_of(&error) }));
                    path.to_owned()
                }
            });
        }
        // The walker does not say what it passed over.
        let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        for path in entries.filter(|path| !seen.contains(path)) {
            // Nor does it say that it could not read the rules, which may be there to keep secrets out.
            if selection.obey_gitignore && RULE_FILES.iter().any(|name| path.ends_with(name)) {
                fs::File::open(&path).map_err(Error::io(&path))?;
            }
            folder.offer(&path, Err(Reason::Ignored));
        }
        Ok(folder)
    }

    /// One file, as if its folder held no other.
    pub fn of_file(path: &Path, selection: &Selection) -> Result<Self> {
        let path = path.canonicalize().map_err(Error::io(path))?;
        let mut folder = Self::empty(path.parent().unwrap_or(&path), selection)?;
        folder.offer(&path, path.metadata().map_err(Reason::from));
        Ok(folder)
    }

    fn empty(path: &Path, selection: &Selection) -> Result<Self> {
        // Through `.`, which needs the right to enter it as well as to list it.
        fs::read_dir(path.join(".")).map_err(Error::io(path))?;
        require!(!path.as_os_str().is_empty(), "the folder's path is empty");
        let root = path.canonicalize().map_err(Error::io(path))?;
        require!(root.to_str().is_some(), "the path {} is not UTF-8", root.display());
        let device = device(&root.metadata().map_err(Error::io(path))?);
        Ok(Self { root, device, files: Vec::new(), skipped: Vec::new(), max_file_bytes: selection.max_file_bytes })
    }

    fn walk(&self, selection: &Selection, index: &Path) -> Result<Walk> {
        let (include, exclude) = (self.matcher(&selection.include)?, self.matcher(&selection.exclude)?);
        let index = index.canonicalize().ok();
        require!(index.as_ref() != Some(&self.root), "{} is the index's own folder", self.root.display());
        let is_selected = move |entry: &DirEntry| {
            let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
            let is_included =
                is_folder || include.is_empty() || include.matched_path_or_any_parents(path, false).is_ignore();
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            is_included && !is_hidden && !exclude.matched(path, is_folder).is_ignore() && Some(path) != index.as_deref()
        };
        // Rules from above the folder count only within its repository.
        let is_in_repository = self.root.ancestors().any(|folder| folder.join(".git").exists());
        let obey = selection.obey_gitignore;
        let mut walk = WalkBuilder::new(&self.root);
        walk.standard_filters(false).git_ignore(obey).git_exclude(obey).ignore(obey);
        walk.require_git(is_in_repository).parents(obey && is_in_repository);
        walk.follow_links(selection.follow_links).sort_by_file_name(Ord::cmp).filter_entry(is_selected);
        Ok(walk.build())
    }

    fn matcher(&self, patterns: &[String]) -> Result<Gitignore> {
        let invalid = |error: ignore::Error| Error::Invalid(error.to_string());
        let mut builder = GitignoreBuilder::new(&self.root);
        for pattern in patterns {
            let anchored = pattern.strip_prefix("./").map(|rest| format!("/{rest}"));
            builder.add_line(None, anchored.as_ref().unwrap_or(pattern)).map_err(invalid)?;
        }
        builder.build().map_err(invalid)
    }

    fn offer(&mut self, path: &Path, metadata: Result<fs::Metadata, Reason>) {
        let within = path.strip_prefix(&self.root).unwrap_or(path).to_owned();
        let reason = match metadata {
            Err(reason) => reason,
            Ok(metadata) if metadata.is_symlink() => Reason::Link,
            Ok(metadata) if !metadata.is_file() => Reason::Special,
            Ok(_) if path.to_str().is_none_or(|path| path.contains(SEPARATOR)) => Reason::OddName,
            Ok(metadata) => return self.files.push(File { path: path.to_owned(), within, stamp: stamp(&metadata) }),
        };
        self.skipped.push(Skipped { path: within, reason });
    }

    pub(super) fn read(&self, file: &File) -> Result<Contents, Reason> {
        Contents::read(&file.path, self.max_file_bytes)
    }

    /// Each file that is a text, with its path within the folder.
    pub fn texts(&mut self) -> Vec<(String, String)> {
        let mut texts = Vec::new();
        for file in &self.files {
            match self.read(file) {
                Ok(contents) => texts.push((file.within.to_string_lossy().replace(MAIN_SEPARATOR, "/"), contents.text)),
                Err(reason) => self.skipped.push(file.skipped(reason)),
            }
        }
        texts
    }

    /// Whether no file was selected.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// What has been left out so far.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }
}

fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } | ignore::Error::Loop { child: path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } | ignore::Error::WithLineNumber { err, .. } => path_of(err),
        ignore::Error::Partial(errors) => errors.iter().find_map(path_of),
        _ => None,
    }
}

fn reason_of(error: &ignore::Error) -> Reason {
    Reason::Unreadable(error.io_error().map_or(ErrorKind::Other, |error| error.kind()))
}
