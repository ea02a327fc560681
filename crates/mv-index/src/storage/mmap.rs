//! The one place where files are mapped, and where the system is told how they will be read.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::{Mmap, MmapMut};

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

/// A copy in private huge pages, if it fills one and there is memory for it.
pub(crate) fn copy_to_huge_pages(bytes: &[u8]) -> Option<impl AsRef<[u8]> + Send + use<>> {
    struct Copied(Mmap, usize);
    impl AsRef<[u8]> for Copied {
        fn as_ref(&self) -> &[u8] {
            &self.0[..self.1]
        }
    }
    if bytes.len() < HUGE_PAGE || cfg!(not(target_os = "linux")) {
        return None;
    }
    // Linux aligns a map whose length is whole huge pages.
    let empty = MmapMut::map_anon(bytes.len().next_multiple_of(HUGE_PAGE)).and_then(MmapMut::make_read_only).ok()?;
    advise(&empty, Reading::InHugePages);
    let mut map = empty.make_mut().ok()?;
    map[..bytes.len()].copy_from_slice(bytes);
    Some(Copied(map.make_read_only().ok()?, bytes.len()))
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

/// Has a file read in huge pages from now on. What scattered reads have cached would keep those out, so it is dropped.
#[cfg(target_os = "linux")]
pub(super) fn switch_to_huge_pages(map: &Mmap, file: &File) {
    let is_scattered = |start: &usize| is_partly_cached(&map[*start..][..HUGE_PAGE]);
    let scattered: Vec<usize> = (0..map.len() / HUGE_PAGE).map(|page| page * HUGE_PAGE).filter(is_scattered).collect();
    advise(map, Reading::InHugePages);
    for start in scattered {
        // Safety: the map is shared and read-only, so the same bytes come back when they are next touched.
        let _ = unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, HUGE_PAGE) };
        let length = std::num::NonZero::new(HUGE_PAGE as u64);
        let _ = rustix::fs::fadvise(file, start as u64, length, rustix::fs::Advice::DontNeed);
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn switch_to_huge_pages(map: &Mmap, _: &File) {
    advise(map, Reading::InHugePages);
}

#[cfg(target_os = "linux")]
fn is_partly_cached(huge_page: &[u8]) -> bool {
    const SMALLEST_PAGE: usize = 4096;
    let mut states = [0u8; HUGE_PAGE / SMALLEST_PAGE];
    // Safety: the range is mapped and at most a huge page long, and `states` has a byte for each page of that.
    let (page, status) = unsafe {
        let start = huge_page.as_ptr().cast_mut().cast();
        (libc::sysconf(libc::_SC_PAGESIZE) as usize, libc::mincore(start, HUGE_PAGE, states.as_mut_ptr()))
    };
    let cached = states.iter().filter(|state| **state & 1 == 1).count();
    status == 0 && (1..HUGE_PAGE / page).contains(&cached)
}
