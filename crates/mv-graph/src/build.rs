//! Linking new nodes in.
//!
//! Nodes join in batches. All of a batch search the graph as it stood before it, in parallel; then their links, and
//! the links back, are applied in a fixed order. So no lock is needed, and threads cannot change the outcome.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::links::Links;
use crate::tree::Tree;
use crate::walk::Walk;
use crate::{AbstractEstimator, BuildOptions, Codes, Neighbour};

/// A batch is this many times smaller than the graph, since its nodes do not see each other.
const BATCH_DIVISOR: usize = 32;
pub(crate) const MAX_BATCH: usize = 1024;

/// Follows a build, and may help it. `()` does neither.
pub trait Guide: Sync {
    /// Nodes likely to be near `node`, among those that are `linked` so far. Its search also starts from them.
    fn hints(&self, _node: u32, _linked: &dyn Fn(u32) -> bool) -> Vec<u32> {
        Vec::new()
    }

    /// Hears that `nodes` more are linked. Returning false abandons the build.
    fn advance(&self, _nodes: usize) -> bool {
        true
    }
}

impl Guide for () {}

pub(crate) struct Builder<'a, E> {
    pub(crate) estimator: &'a E,
    pub(crate) codes: &'a Codes<'a>,
    pub(crate) links: &'a mut Links<'static>,
    pub(crate) tree: &'a mut Tree,
    pub(crate) options: &'a BuildOptions,
}

/// On this layer `newcomer` links to `target`, which should link back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Backlink {
    pub(crate) layer: usize,
    pub(crate) target: u32,
    pub(crate) newcomer: u32,
}

/// What a new node found.
struct Plan {
    /// For each layer from the bottom, the nodes to link to.
    neighbours: Vec<Vec<u32>>,
    /// The nearest on the bottom layer, diverse or not.
    nearest: Vec<u32>,
}

impl<E: AbstractEstimator> Builder<'_, E> {
    /// Links the nodes of `order`, whose queries `prepare` makes. Returns false if the guide stopped it.
    pub(crate) fn link(
        &mut self,
        mut order: &[u32],
        prepare: &(impl Fn(u32) -> E::Query + Sync),
        guide: &impl Guide,
    ) -> bool {
        while !order.is_empty() {
            let linked = self.links.len() - order.len();
            let batch;
            (batch, order) = order.split_at((linked / BATCH_DIVISOR).clamp(1, MAX_BATCH).min(order.len()));
            let plans: Vec<Plan> = batch.par_iter().map(|node| self.plan(*node, &prepare(*node), guide)).collect();
            self.apply(batch, &plans);
            if !guide.advance(batch.len()) {
                return false;
            }
        }
        true
    }

    fn plan(&self, node: u32, query: &E::Query, guide: &impl Guide) -> Plan {
        let mut scorer = |nodes: &[u32], out: &mut [f32]| self.estimator.compare_many(query, self.codes, nodes, out);
        let top = self.links.entry().map_or(0, |entry| self.links.level(node).min(self.links.level(entry)));
        let mut hints = guide.hints(node, &|other| self.tree.holds(other));
        hints.retain(|hint| self.tree.holds(*hint));
        // Enough hints are a better start than a descent would find.
        let descends = top > 0 || hints.len() < self.options.ef_construction;
        let mut nearest = Vec::from_iter(descends.then(|| Walk::descend(self.links, top, &mut scorer)).flatten());
        let mut neighbours = vec![Vec::new(); top + 1];
        for layer in (0..=top).rev() {
            if layer == 0 {
                nearest.append(&mut hints);
                nearest.sort_unstable();
                nearest.dedup();
            }
            let mut walk = Walk::new(self.links.len(), self.options.ef_construction);
            walk.offer(&nearest, &mut scorer);
            walk.expand(self.links, layer, usize::MAX, &mut scorer);
            let found: Vec<Neighbour> = walk.results().collect();
            nearest = found.iter().map(|found| found.node).collect();
            neighbours[layer] = self.choose(found, layer);
        }
        Plan { neighbours, nearest }
    }

    /// The links to keep among `candidates`, which come best first.
    pub(crate) fn choose(&self, candidates: Vec<Neighbour>, layer: usize) -> Vec<u32> {
        if self.options.diverse || layer > 0 {
            return self.diverse(candidates, self.links.capacity(layer));
        }
        // Slots are left free for links back, so that not every newcomer causes a choice.
        let kept = if candidates.len() > self.links.capacity(layer) { self.options.m * 3 / 2 } else { self.options.m };
        candidates.iter().take(kept).map(|candidate| candidate.node).collect()
    }

    /// The diversity rule: from the best down, keep a candidate unless it is nearer to one already kept.
    fn diverse(&self, mut candidates: Vec<Neighbour>, most: usize) -> Vec<u32> {
        let (mut kept, mut nodes, mut scores) = (Vec::new(), Vec::new(), Vec::new());
        while kept.len() < most && !candidates.is_empty() {
            let best = candidates.remove(0).node;
            kept.push(best);
            if kept.len() < most && !candidates.is_empty() {
                nodes.clear();
                nodes.extend(candidates.iter().map(|candidate| candidate.node));
                scores.resize(nodes.len(), 0.0);
                let code = self.codes.get(best);
                self.estimator.compare_many(&self.estimator.prepare_code(code), self.codes, &nodes, &mut scores);
                let mut to_best = scores.iter();
                candidates.retain(|other| to_best.next() <= Some(&other.score) && self.codes.get(other.node) != code);
            }
        }
        kept
    }

    fn apply(&mut self, batch: &[u32], plans: &[Plan]) {
        let mut backlinks = Vec::new();
        let mut first_with_code = HashMap::new();
        for (&node, plan) in batch.iter().zip(plans) {
            let code = self.codes.get(node);
            let in_batch = *first_with_code.entry(code).or_insert(node);
            let twin = plan.nearest.iter().copied().find(|other| self.codes.get(*other) == code);
            let twin = twin.or(Some(in_batch).filter(|first| *first != node));
            for (layer, neighbours) in plan.neighbours.iter().enumerate() {
                self.links.set(layer, node, neighbours);
                // Whoever would link to a twin reaches it through the first.
                if twin.is_none() || layer > 0 {
                    backlinks.extend(neighbours.iter().map(|&target| Backlink { layer, target, newcomer: node }));
                }
            }
            match twin {
                Some(twin) => self.tree.attach_twin(self.links, self.codes, node, twin),
                None if plan.nearest.is_empty() => self.tree.plant(node),
                None => self.tree.attach(self.links, node, &plan.nearest),
            }
            self.links.enter_at_if_higher(node);
        }
        self.link_back(backlinks);
    }

    pub(crate) fn link_back(&mut self, mut backlinks: Vec<Backlink>) {
        backlinks.sort_unstable();
        let by_target: Vec<_> = backlinks.chunk_by(|a, b| (a.layer, a.target) == (b.layer, b.target)).collect();
        let merged: Vec<Vec<u32>> = by_target.par_iter().map(|backlinks| self.with_backlinks(backlinks)).collect();
        for (backlinks, neighbours) in by_target.iter().zip(merged) {
            self.links.set(backlinks[0].layer, backlinks[0].target, &neighbours);
        }
    }

    /// `others` by their similarity to `node`, best first.
    pub(crate) fn ranked(&self, node: u32, others: &[u32]) -> Vec<Neighbour> {
        let (query, mut scores) = (self.estimator.prepare_code(self.codes.get(node)), vec![0.0; others.len()]);
        self.estimator.compare_many(&query, self.codes, others, &mut scores);
        let mut ranked: Vec<_> = others.iter().zip(scores).map(|(&node, score)| Neighbour { node, score }).collect();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        ranked
    }

    /// The links of these backlinks' one target once they are added, pruned if they overflow.
    fn with_backlinks(&self, backlinks: &[Backlink]) -> Vec<u32> {
        let Backlink { layer, target: node, .. } = backlinks[0];
        let old = self.links.neighbours(layer, node);
        let newcomers = backlinks.iter().map(|link| link.newcomer).filter(|newcomer| !old.contains(newcomer));
        let all: Vec<u32> = old.iter().copied().chain(newcomers).collect();
        if all.len() <= self.links.capacity(layer) {
            return all;
        }
        let candidates = self.ranked(node, &all);
        let mut kept: Vec<u32> = all.into_iter().filter(|other| layer == 0 && self.tree.joins(node, *other)).collect();
        let pinned = kept.clone();
        kept.extend(self.choose(candidates, layer).into_iter().filter(|other| !pinned.contains(other)));
        kept.truncate(self.links.capacity(layer));
        kept
    }
}
