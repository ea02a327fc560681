//! Dropping removed nodes for good.
//!
//! Each link to one is replaced by a link to one of that node's own neighbours. Where most nodes are gone, too few of
//! those are left, and the rest are linked anew.

use mv_kernels::Bits;
use rayon::prelude::*;

use crate::build::{Backlink, Builder, MAX_BATCH};
use crate::links::Links;
use crate::order::mix;
use crate::tree::Tree;
use crate::{AbstractEstimator, CodeBuffer, Hnsw, NONE, Owned};

impl<E: AbstractEstimator> Hnsw<E> {
    /// Frees the codes and links of removed nodes, and links their neighbours to each other.
    ///
    /// The nodes that remain keep their order, and are numbered from zero again. It returns their old numbers: node `i`
    /// was `old[i]`.
    #[must_use = "the nodes have new numbers"]
    pub fn compact(&mut self) -> Vec<u32> {
        let kept: Vec<u32> = self.nodes().collect();
        let removed = self.removed();
        if removed == 0 {
            return kept;
        }
        // Levels are drawn from the seed and the number, and these numbers will be given out again.
        self.options.seed = mix(!self.options.seed);
        let codes: CodeBuffer = kept.iter().map(|node| self.storage.codes.view().get(*node)).collect();
        let old = std::mem::replace(&mut self.storage, Owned::new(self.options.m, codes));
        if removed > kept.len() {
            drop(old);
            self.live = 0;
            self.link_new_codes(|estimator, _, code| estimator.prepare_code(code), &());
        } else {
            self.mend(&Renumbering::new(&old, &kept));
        }
        self.storage.codes.bytes.shrink_to_fit();
        self.storage.links.shrink_to_fit();
        kept
    }

    fn mend(&mut self, renumbering: &Renumbering) {
        let Owned { codes, links, tree, removed } = &mut self.storage;
        *removed = Bits::none(codes.len());
        *tree = renumbering.forest();
        renumbering.copy_links(links);
        let (nodes, codes) = (Vec::from_iter(0..codes.len() as u32), &codes.view());
        let mut builder = Builder { estimator: &self.estimator, codes, links, tree, options: &self.options };
        for batch in nodes.chunks(MAX_BATCH) {
            let replacements = |node: &u32| builder.replacements(*node, renumbering);
            let added: Vec<Backlink> = batch.par_iter().flat_map_iter(replacements).collect();
            for Backlink { layer, target, newcomer } in &added {
                let neighbours = [builder.links.neighbours(*layer, *newcomer), &[*target]].concat();
                builder.links.set(*layer, *newcomer, &neighbours);
            }
            builder.link_back(added);
        }
        for (node, twin) in nodes.iter().filter_map(|node| Some((*node, renumbering.twin_above(*node)?))) {
            tree.rejoin_twin(links, codes, node, twin);
        }
        tree.unite(links);
    }
}

impl<E: AbstractEstimator> Builder<'_, E> {
    /// The links that take the place of those that `node` lost, each as the link back that it calls for.
    fn replacements(&self, node: u32, renumbering: &Renumbering) -> Vec<Backlink> {
        let mut added = Vec::new();
        for layer in 0..=self.links.level(node) {
            let (lost, mut offered) = renumbering.losses(layer, node);
            if offered.is_empty() {
                continue;
            }
            let own = self.links.neighbours(layer, node);
            offered.extend(own);
            offered.sort_unstable();
            offered.dedup();
            let mut candidates = self.ranked(node, &offered);
            candidates.truncate(self.options.ef_construction.max(self.links.capacity(layer)));
            let fresh = self.choose(candidates, layer).into_iter().filter(|target| !own.contains(target));
            let room = lost.min(self.links.capacity(layer) - own.len());
            added.extend(fresh.take(room).map(|target| Backlink { layer, target, newcomer: node }));
        }
        added
    }
}

/// The graph as it was, seen by the nodes' new numbers.
struct Renumbering<'a> {
    old: &'a Owned,
    /// For each new number, the old one.
    kept: &'a [u32],
    /// For each old number, the new one or [`NONE`].
    numbers: Vec<u32>,
}

impl<'a> Renumbering<'a> {
    fn new(old: &'a Owned, kept: &'a [u32]) -> Self {
        let mut numbers = vec![NONE; old.links.len()];
        kept.iter().zip(0..).for_each(|(old, new)| numbers[*old as usize] = new);
        Self { old, kept, numbers }
    }

    fn new_number(&self, old: u32) -> Option<u32> {
        Some(self.numbers[old as usize]).filter(|new| *new != NONE)
    }

    fn kept_neighbours(&self, layer: usize, old: u32) -> impl Iterator<Item = u32> {
        self.old.links.neighbours(layer, old).iter().filter_map(|other| self.new_number(*other))
    }

    /// Fills empty `links` with those between kept nodes.
    fn copy_links(&self, links: &mut Links) {
        for (old, node) in self.kept.iter().zip(0..) {
            let level = self.old.links.level(*old);
            links.push(level);
            for layer in 0..=level {
                links.set(layer, node, &Vec::from_iter(self.kept_neighbours(layer, *old)));
            }
            links.enter_at_if_higher(node);
        }
    }

    /// How many of a node's links led to removed nodes, and the other nodes that those linked to.
    fn losses(&self, layer: usize, node: u32) -> (usize, Vec<u32>) {
        let neighbours = self.old.links.neighbours(layer, self.kept[node as usize]);
        let lost = neighbours.iter().filter(|other| self.old.removed.contains(**other));
        let beyond = lost.clone().flat_map(|lost| self.kept_neighbours(layer, *lost));
        (lost.count(), beyond.filter(|other| *other != node).collect())
    }

    /// What is left of the tree. A node whose parent is gone is a root.
    fn forest(&self) -> Tree {
        let parent = |(old, node): (&u32, u32)| self.new_number(self.old.tree.parents[*old as usize]).unwrap_or(node);
        Tree { parents: self.kept.iter().zip(0..).map(parent).collect() }
    }

    /// The next kept node up the chain of those that have this one's code.
    fn twin_above(&self, node: u32) -> Option<u32> {
        let (codes, mut below) = (self.old.codes.view(), self.kept[node as usize]);
        loop {
            let above = self.old.tree.parents[below as usize];
            if above == below || codes.get(above) != codes.get(below) {
                return None;
            }
            match self.new_number(above) {
                Some(twin) => return Some(twin),
                None => below = above,
            }
        }
    }
}
