//! The one place where files are mapped, and where the system is told how they will be read.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::Mmap;

/// A huge page. Whole, aligned writes of this size let the kernel cache a file in them.
pub(super) const HUGE_PAGE: usize = 2 << 20;

/// Advice on a map. Not every kernel or file system can follow it.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    /// Only the page that is touched is read from the disk.
    Scattered,
    /// The disk is read ahead.
    InOrder,
    /// From now on, whatever other advice is given, the disk is read in huge pages, which translate addresses faster.
    InHugePages,
}

pub(super) fn map(file: &File, reading: Reading) -> io::Result<Mmap> {
    // Safety: a file is complete before it is mapped, and is never written again, only unlinked.
    let map = unsafe { Mmap::map(file) }?;
    advise(&map, reading);
    Ok(map)
}

#[cfg(unix)]
pub(super) fn advise(map: &Mmap, reading: Reading) {
    let _ = match reading {
        Reading::Scattered => map.advise(memmap2::Advice::Random),
        Reading::InOrder => map.advise(memmap2::Advice::Sequential),
        #[cfg(target_os = "linux")]
        Reading::InHugePages => map.advise(memmap2::Advice::HugePage),
        #[cfg(not(target_os = "linux"))]
        Reading::InHugePages => map.advise(memmap2::Advice::WillNeed),
    };
}

#[cfg(not(unix))]
pub(super) fn advise(_: &Mmap, _: Reading) {}
