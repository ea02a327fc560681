//! The one place where files are mapped.
#![allow(unsafe_code)]

use std::fs::File;

use memmap2::Mmap;

pub(crate) fn map(file: &File) -> std::io::Result<Mmap> {
    // Safety: a file is complete before it is mapped, and is never written again, only unlinked.
    let map = unsafe { Mmap::map(file) }?;
    // Searches read at random, so address translation counts. Not every kernel or file system can oblige.
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}
