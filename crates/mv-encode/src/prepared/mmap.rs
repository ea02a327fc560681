//! The one place where this crate maps a file.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::Mmap;

pub(super) fn map(file: &File) -> io::Result<Mmap> {
    // Safety: a file of the cache is complete before it gets its name, and is never written again, only unlinked.
    unsafe { Mmap::map(file) }
}
