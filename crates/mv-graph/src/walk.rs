//! The beam search.

use std::cell::RefCell;

use mv_kernels::{Bits, ones};

use crate::Neighbour;
use crate::candidate::{Candidate, Flag};
use crate::links::Links;
use crate::scorer::Scorer;

/// Starting from more nodes than this, one selection beats inserting them one by one.
const BULK: usize = 64;

/// The most walks whose memory a thread keeps.
const MAX_SPARE: usize = 8;

/// Nodes are tested so many at a time, each for one bit of a word.
const WORD: usize = u64::BITS as usize;

/// A walk that saw more than one node in so many forgets them all at once, not one by one.
const NODES_PER_VISIT: usize = 512;

#[derive(Default)]
struct Buffers {
    beam: Vec<Candidate>,
    seen: Bits,
    /// Every node scored so far.
    visited: Vec<u32>,
    /// Their scores, then what earlier walks left.
    scores: Vec<f32>,
    /// Nodes that count as seen, without a score.
    avoided: Vec<u32>,
}

thread_local! {
    static SPARE: RefCell<Vec<Buffers>> = const { RefCell::new(Vec::new()) };
}

/// One search: the best nodes found so far, and which were seen. Its memory is reused from search to search.
pub struct Walk {
    buffers: Buffers,
    nodes: usize,
    ef: usize,
    accepted: usize,
    /// Candidates before this one are expanded.
    next: usize,
}

impl Walk {
    /// Starts a search that keeps the best `ef` of nodes numbered below `nodes`.
    pub fn new(nodes: usize, ef: usize) -> Self {
        let mut buffers = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        buffers.seen.grow(nodes);
        Self { buffers, nodes, ef: ef.max(1), accepted: 0, next: 0 }
    }

    /// Descends greedily through the layers above `layer`, and returns the node to start from there.
    pub fn descend(links: &Links, layer: usize, scorer: &mut impl Scorer) -> Option<u32> {
        let mut walk = Self::new(links.len(), 1);
        let mut unfiltered = |nodes: &[u32], out: &mut [f32]| scorer.score(nodes, out);
        let entry = links.entry()?;
        walk.offer(&[entry], &mut unfiltered);
        for layer in (layer + 1..=links.level(entry)).rev() {
            walk.expand(links, layer, usize::MAX, &mut unfiltered);
            walk.buffers.beam[0] = walk.buffers.beam[0].without(Flag::Expanded);
            walk.next = 0;
        }
        walk.results().next().map(|best| best.node)
    }

    /// Goes on as if the graph lacked this node. So a query that is one of the nodes gets no help from its own links.
    pub fn avoid(&mut self, node: u32) {
        if (node as usize) < self.nodes {
            self.buffers.seen.insert(node);
            self.buffers.avoided.push(node);
        }
    }

    /// Scores those of `nodes` that are new to this walk, and keeps the best. None may be listed twice.
    #[inline]
    pub fn offer(&mut self, nodes: &[u32], scorer: &mut impl Scorer) {
        let start = self.buffers.visited.len();
        self.note(nodes);
        self.admit(start, scorer, |_| &[]);
    }

    /// Appends the unseen ones of `nodes` to the visited, without a branch that depends on which they are.
    #[inline(always)]
    fn note(&mut self, nodes: &[u32]) {
        let Buffers { seen, visited, .. } = &mut self.buffers;
        for nodes in nodes.chunks(WORD) {
            // All tests come before any store, so that none waits for another.
            let is_new = |node: u32| (node as usize) < self.nodes && !seen.contains(node);
            let new = nodes.iter().rev().fold(0u64, |new, node| new << 1 | u64::from(is_new(*node)));
            let start = visited.len();
            visited.extend(ones(new).map(|at| nodes[at as usize]));
            visited[start..].iter().for_each(|node| seen.insert(*node));
        }
    }

    #[inline(always)]
    fn admit<'a>(&mut self, start: usize, scorer: &mut impl Scorer, links_of: impl Fn(u32) -> &'a [u32]) {
        let Buffers { beam, visited, scores, .. } = &mut self.buffers;
        let fresh = &visited[start..];
        scores.resize(scores.len().max(visited.len()), 0.0);
        let scores = &mut scores[start..visited.len()];
        scorer.score(fresh, scores);
        if fresh.len() > BULK && beam.is_empty() && fresh.iter().all(|node| scorer.accepts(*node)) {
            beam.extend(fresh.iter().zip(&*scores).map(|(node, score)| Candidate::new(*node, *score)));
            self.accepted = self.ef.min(beam.len());
            beam.select_nth_unstable(self.accepted - 1);
            beam.truncate(self.accepted);
            return beam.sort_unstable();
        }
        // Most are worse than all that are kept, unpredictably, so they are dropped without a branch for each.
        let worst =
            beam.last().filter(|_| self.accepted == self.ef).map_or(f32::NEG_INFINITY, |worst| worst.neighbour().score);
        let hopeful = scores.chunks(WORD).zip(fresh.chunks(WORD)).flat_map(|(scores, nodes)| {
            let word =
                scores.iter().rev().fold(0, |word, score| word << 1 | u64::from(*score >= worst || score.is_nan()));
            ones(word).map(|at| (&nodes[at as usize], scores[at as usize]))
        });
        for (node, score) in hopeful {
            let mut candidate = Candidate::new(*node, score);
            scorer.expect(links_of(*node));
            if scorer.accepts(*node) {
                self.accepted += 1;
            } else {
                candidate = candidate.with(Flag::Rejected);
            }
            let at = beam.partition_point(|other| *other < candidate);
            beam.insert(at, candidate);
            self.next = self.next.min(at);
            // A full beam ends with its last result.
            while self.accepted >= self.ef
                && let Some(worst) = beam.pop_if(|worst| self.accepted > self.ef || worst.has(Flag::Rejected))
            {
                self.accepted -= usize::from(!worst.has(Flag::Rejected));
            }
        }
    }

    /// Follows links on `layer` until the best `reach` nodes found have all been expanded.
    #[inline(always)]
    pub fn expand(&mut self, links: &Links, layer: usize, reach: usize, scorer: &mut impl Scorer) {
        // Several nodes at a time let the loads for one overlap those for the others.
        const TOGETHER: usize = 3;
        loop {
            let (start, mut taken) = (self.buffers.visited.len(), 0);
            while taken < TOGETHER && self.next < reach.min(self.buffers.beam.len()) {
                let candidate = self.buffers.beam[self.next];
                self.buffers.beam[self.next] = candidate.with(Flag::Expanded);
                self.next += 1;
                if !candidate.has(Flag::Expanded) {
                    self.note(links.neighbours(layer, candidate.neighbour().node));
                    taken += 1;
                }
            }
            if taken == 0 {
                return;
            }
            self.admit(start, scorer, |node| links.slots(layer, node));
        }
    }

    /// Keeps the best `ef` from now on, if that is more than before, and takes back the scored nodes that now fit.
    ///
    /// [`Walk::expand`] then goes on from them, and scores no node twice.
    pub fn widen(&mut self, ef: usize, scorer: &impl Scorer) {
        let Buffers { beam, visited, scores, .. } = &mut self.buffers;
        self.ef = self.ef.max(ef);
        let Some(&last) = beam.last() else { return };
        let last = last.with(Flag::Expanded).with(Flag::Rejected);
        let scored = visited.iter().zip(&*scores).map(|(node, score)| Candidate::new(*node, *score));
        let mut dropped: Vec<Candidate> = scored.filter(|candidate| *candidate > last).collect();
        let mut rest = &mut dropped[..];
        // Only as many are sorted as may fit, which is more at a time the more of them are rejected.
        while self.accepted < self.ef && !rest.is_empty() {
            let count = (self.ef - self.accepted).max(beam.len() - self.accepted).min(rest.len());
            rest.select_nth_unstable(count - 1);
            let best;
            (best, rest) = rest.split_at_mut(count);
            best.sort_unstable();
            for candidate in best {
                if self.accepted == self.ef {
                    break;
                }
                let is_accepted = scorer.accepts(candidate.neighbour().node);
                self.accepted += usize::from(is_accepted);
                beam.push(if is_accepted { *candidate } else { candidate.with(Flag::Rejected) });
            }
        }
    }

    /// Whether the links of every node that it keeps have been followed.
    pub fn is_settled(&self) -> bool {
        self.next >= self.buffers.beam.len()
    }

    /// How many of a node's links lead to nodes that the walk keeps, on average over `most` of its `best` results.
    pub fn links_within(&self, links: &Links, best: usize, most: usize) -> f32 {
        // A filter of one bit for each remainder, which is so sparse that it seldom errs.
        let size = (self.buffers.beam.len() * 2).next_power_of_two() * WORD;
        let place = |node: u32| (node as usize & (size - 1)) as u32;
        let mut kept = Bits::none(size);
        self.buffers.beam.iter().for_each(|candidate| kept.insert(place(candidate.neighbour().node)));
        let (mut nodes, mut within) = (0, 0);
        for result in self.results().take(best).step_by(best.div_ceil(most).max(1)) {
            let places = links.neighbours(0, result.node).iter().map(|other| place(*other));
            within += places.filter(|place| kept.contains(*place)).count();
            nodes += 1;
        }
        within as f32 / nodes.max(1) as f32
    }

    /// The accepted nodes, best first.
    pub fn results(&self) -> impl Iterator<Item = Neighbour> {
        self.buffers
            .beam
            .iter()
            .filter(|candidate| !candidate.has(Flag::Rejected))
            .map(|candidate| candidate.neighbour())
    }

    /// How many nodes have been scored.
    pub fn visits(&self) -> usize {
        self.buffers.visited.len()
    }

    /// How many nodes it keeps, rejected ones included.
    pub(crate) fn kept(&self) -> usize {
        self.buffers.beam.len()
    }

    /// A walk of width `ef` that stands where the descent to the bottom layer ends.
    #[inline(always)]
    pub(crate) fn enter(links: &Links, ef: usize, scorer: &mut impl Scorer) -> Self {
        let start = Self::descend(links, 0, scorer);
        let mut walk = Self::new(links.len(), ef);
        walk.offer(start.as_slice(), scorer);
        walk
    }

    /// A whole HNSW search: the descent, then a beam of width `ef` on the bottom layer.
    #[inline(always)]
    pub fn search(links: &Links, ef: usize, scorer: &mut impl Scorer) -> Self {
        let mut walk = Self::enter(links, ef, scorer);
        walk.expand(links, 0, usize::MAX, scorer);
        walk
    }
}

impl Drop for Walk {
    fn drop(&mut self) {
        let mut buffers = std::mem::take(&mut self.buffers);
        if buffers.visited.len() > self.nodes / NODES_PER_VISIT {
            buffers.seen.clear_below(self.nodes);
            buffers.visited.clear();
        }
        buffers.visited.append(&mut buffers.avoided);
        buffers.visited.drain(..).for_each(|node| buffers.seen.remove(node));
        buffers.beam.clear();
        // A thread that is ending has no use for them.
        let _ = SPARE.try_with(|spare| {
            if spare.borrow().len() < MAX_SPARE {
                spare.borrow_mut().push(buffers);
            }
        });
    }
}
