//! When a handle stops reading only what each search needs, and holds its index in memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mv_quant::Centroids;

use crate::SearchOptions;
use crate::model::Router;
use crate::snapshot::Snapshot;
use crate::storage::folder::Folder;
use crate::storage::frame::ReadAhead;
use crate::storage::residency::{copy_to_huge_pages, fits_in_memory, hold_in_memory, is_worth_holding};

/// A handle that has made this many searches is taken to go on.
const SEARCHES_OF_A_SERVICE: usize = 32;

#[derive(Default)]
pub(crate) struct Warming {
    searches: AtomicUsize,
}

impl Warming {
    pub(crate) fn before_searches<'a>(
        &self,
        folder: &Folder,
        snapshot: &'a Snapshot,
        count: usize,
        options: &SearchOptions,
    ) -> Vec<ReadAhead<'a>> {
        let scans_all = options.exact && options.filter.is_none() && options.subset.is_none();
        // Once it is a service, its threads only read the count.
        let is_service = self.searches.load(Relaxed) >= SEARCHES_OF_A_SERVICE
            || self.searches.fetch_add(count, Relaxed) + count >= SEARCHES_OF_A_SERVICE;
        if is_service || scans_all {
            place(folder, snapshot);
        }
        if scans_all { snapshot.read_ahead() } else { Vec::new() }
    }
}

/// Holds the segments in memory if all of them fit. Each is decided on once.
pub(crate) fn place(folder: &Folder, snapshot: &Snapshot) {
    let segments = || snapshot.parts.iter().map(|part| &part.segment);
    for part in snapshot.parts.iter().filter(|part| is_worth_holding(&part.segment.frame)) {
        let segment = &part.segment;
        let is_new = !segment.is_placed.load(Relaxed) && !segment.is_placed.swap(true, Relaxed);
        if is_new && fits_in_memory(segments().map(|segment| segment.frame.bytes().len()).sum()) {
            hold_in_memory(folder, segment.file, &segment.frame);
            snapshot.router_of(part).into_iter().for_each(hold_centroids);
        }
    }
}

fn hold_centroids(router: &Router) {
    let centroids = router.codebook.centroids();
    if router.held.get().is_none()
        && let Some(levels) = copy_to_huge_pages(centroids.levels())
        && let Ok(held) = Centroids::from_parts(centroids.dim(), levels, centroids.sizes().to_vec())
    {
        // Another thread may have been quicker.
        let _ = router.held.set(held);
    }
}
