//! The navigation table: for each centroid, the documents that have a vector there.
//!
//! Documents come in blocks of 65,536, so that an entry is 16 bits and a block's running scores stay in the cache.

use mv_graph::Codes;
use rayon::prelude::*;

use super::Router;
use crate::constants::sizes::BLOCK_DOCUMENTS as BLOCK;

#[derive(Clone, Copy)]
pub(crate) struct Navigation<'a> {
    /// Where the list at `[centroid * blocks + block]` starts, and where the last ends.
    starts: &'a [u32],
    /// Each list's documents in rising order, counted from their block's first.
    lists: &'a [u16],
    blocks: usize,
}

impl<'a> Navigation<'a> {
    pub(crate) fn view(starts: &'a [u32], lists: &'a [u16], documents: usize) -> Option<Self> {
        (!starts.is_empty()).then_some(Self { starts, lists, blocks: documents.div_ceil(BLOCK) })
    }

    /// The starts and the lists for these routes.
    pub(crate) fn build(router: &Router, routes: Codes, documents: usize) -> (Vec<u32>, Vec<u16>) {
        let blocks = documents.div_ceil(BLOCK);
        // Sorting each document's ids twice costs less than holding them all.
        let for_each_entry = |take: &mut dyn FnMut(usize, usize)| {
            for first in (0..documents).step_by(4096) {
                let docs = (first..documents.min(first + 4096)).into_par_iter();
                let centroids: Vec<_> = docs.map(|doc| router.counted_centroids(routes.get(doc as u32))).collect();
                for (doc, centroids) in (first..).zip(centroids) {
                    centroids.into_iter().for_each(|(id, _)| take(id as usize * blocks + doc / BLOCK, doc));
                }
            }
        };
        let mut starts = vec![0; router.cell_of.len() * blocks + 1];
        for_each_entry(&mut |list, _| starts[list + 1] += 1);
        (1..starts.len()).for_each(|list| starts[list] += starts[list - 1]);
        let (mut lists, mut next) = (vec![0; starts[starts.len() - 1] as usize], starts.clone());
        for_each_entry(&mut |list, doc| {
            lists[next[list] as usize] = (doc % BLOCK) as u16;
            next[list] += 1;
        });
        (starts, lists)
    }

    pub(crate) fn blocks(&self) -> usize {
        self.blocks
    }

    /// Where a centroid's list starts in each block, and where it ends in the last.
    #[inline(always)]
    pub(crate) fn starts_of(&self, centroid: u32) -> &'a [u32] {
        let first = centroid as usize * self.blocks;
        self.starts.get(first..=first + self.blocks).unwrap_or_default()
    }

    /// One block's part of the list with these `starts`.
    #[inline(always)]
    pub(crate) fn list(&self, starts: &[u32], block: usize) -> &'a [u16] {
        let bounds = starts.get(block..block + 2);
        bounds.and_then(|bounds| self.lists.get(bounds[0] as usize..bounds[1] as usize)).unwrap_or_default()
    }

    /// How many documents have a vector at this centroid.
    pub(crate) fn frequency(&self, centroid: u32) -> usize {
        match self.starts_of(centroid) {
            [first, .., last] => last.saturating_sub(*first) as usize,
            _ => 0,
        }
    }

    pub(crate) fn append_documents(&self, centroid: u32, docs: &mut Vec<u32>) {
        let starts = self.starts_of(centroid);
        for block in 0..self.blocks {
            docs.extend(self.list(starts, block).iter().map(|doc| (block * BLOCK) as u32 + u32::from(*doc)));
        }
    }
}
