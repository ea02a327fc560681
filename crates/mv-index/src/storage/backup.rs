//! Copying one version of an index into another folder, while writes go on.
//!
//! All its files are mapped first, which keeps their bytes whatever a writer removes. The manifest is copied first
//! under another name and renamed last, so a copy that was cut short is no index, and is known for what it is.

use std::io::Write;

use super::directory::Access;
use super::folder::{Folder, Listing};
use super::frame::Frame;
use super::mmap::HUGE_PAGE;
use super::name::{FileRef, MANIFEST};
use crate::{Progress, Result, Stage};

const UNFINISHED_MANIFEST: &str = "manifest.backup";

/// `target` must be empty, or hold an unfinished backup.
pub(crate) fn back_up(source: &Folder, target: &Folder, progress: &Progress) -> Result<()> {
    let is_unfinished = |name: &str, all: &[String]| {
        name == UNFINISHED_MANIFEST
            || FileRef::could_be_named(name) && all.iter().any(|name| name == UNFINISHED_MANIFEST)
    };
    let _lock = target.claim(is_unfinished, progress)?;
    let clear = || {
        target.sweep(std::iter::empty());
        target.discard(UNFINISHED_MANIFEST);
    };
    clear();
    copy_unfinished(source, target, progress)
        .and_then(|()| target.rename(UNFINISHED_MANIFEST, MANIFEST))
        .inspect_err(|_| clear())?;
    target.sync()
}

fn copy_unfinished(source: &Folder, target: &Folder, progress: &Progress) -> Result<()> {
    let open_all = |listing: &Listing| listing.manifest.files().map(|file| source.open(file)).collect();
    let (frames, listing): (Vec<Frame>, _) = source.open_latest(open_all)?;
    let total = frames.iter().chain([&listing.frame]).map(|frame| frame.bytes().len()).sum();
    let mut done = 0;
    let mut copy = |frame: &Frame, name: &str| {
        // A backup of damage would be found out only when it is needed.
        frame.verify()?;
        let _ahead = frame.read_ahead();
        let file = target.attempt(|| target.file(name, Access::New))?;
        for block in frame.bytes().chunks(HUGE_PAGE) {
            progress.report(Stage::Copying, done, total)?;
            target.attempt(|| (&file).write_all(block))?;
            done += block.len();
        }
        target.sync_file(&file)
    };
    copy(&listing.frame, UNFINISHED_MANIFEST)?;
    target.sync()?;
    for (file, frame) in listing.manifest.files().zip(frames) {
        copy(&frame, &file.name())?;
    }
    target.sync()
}
