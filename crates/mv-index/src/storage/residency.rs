//! Holding files in memory.
//!
//! A file is first read a page at a time, so that a search takes from the disk only what it needs. Huge pages make
//! searches faster, but one search touches most of them, so they pay only for an index that stays in memory.

use std::fs;
use std::path::Path;

use super::directory::Access;
use super::folder::Folder;
use super::frame::Frame;
pub(crate) use super::mmap::copy_to_huge_pages;
use super::mmap::{self, HUGE_PAGE};
use super::name::FileRef;

/// The share of the memory on offer that an index may count on.
const USABLE_SHARE: f64 = 0.8;

/// Whether files of this size can stay in memory. Where the system does not tell, they are taken not to.
pub(crate) fn fits_in_memory(bytes: usize) -> bool {
    let on_offer = available_memory().map(|available| control_group_limits().fold(available, u64::min));
    on_offer.is_some_and(|on_offer| bytes as f64 <= USABLE_SHARE * on_offer as f64)
}

/// With what the page cache holds.
fn available_memory() -> Option<u64> {
    let lines = fs::read_to_string("/proc/meminfo").ok()?;
    let value = lines.lines().find_map(|line| line.strip_prefix("MemAvailable:")?.strip_suffix("kB"))?;
    value.trim().parse().ok().map(|kibibytes: u64| kibibytes << 10)
}

/// The limits of this process's container, and of the groups above it.
fn control_group_limits() -> impl Iterator<Item = u64> {
    let mut files = Vec::new();
    for line in fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        files.extend(groups.map(|group| Path::new(root).join(group).join(file)));
    }
    files.into_iter().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
}

/// Whether holding a file in memory changes how it is read.
pub(crate) fn is_worth_holding(frame: &Frame) -> bool {
    frame.bytes().len() >= HUGE_PAGE
}

/// Has an open file read in huge pages from now on. One that has been replaced meanwhile is left as it is.
pub(crate) fn hold_in_memory(folder: &Folder, file: FileRef, frame: &Frame) {
    if let Ok(file) = folder.file(&file.name(), Access::Read) {
        mmap::switch_to_huge_pages(&frame.map, &file);
    }
}
