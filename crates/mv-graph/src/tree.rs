//! A spanning tree whose edges are bottom-layer links in both directions that are never pruned.
//!
//! It keeps every node within reach of every other at a constant cost per insertion. Nodes with the same code, which
//! the diversity rule cannot tell apart, form a chain in it, so a walk that finds one finds all.

use serde::{Deserialize, Serialize};

use crate::links::Links;
use crate::{Codes, Damage, NONE};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tree {
    /// The root is its own parent. A node that is not linked yet has none.
    pub(crate) parents: Vec<u32>,
}

impl Tree {
    pub(crate) fn grow(&mut self, nodes: usize) {
        self.parents.resize(nodes, NONE);
    }

    pub(crate) fn holds(&self, node: u32) -> bool {
        self.parents.get(node as usize).is_some_and(|parent| *parent != NONE)
    }

    pub(crate) fn joins(&self, a: u32, b: u32) -> bool {
        self.parents[a as usize] == b || self.parents[b as usize] == a
    }

    pub(crate) fn plant(&mut self, root: u32) {
        self.parents[root as usize] = root;
    }

    fn twin_below(&self, links: &Links, codes: &Codes, node: u32) -> Option<u32> {
        children(&self.parents, links, node).find(|child| codes.get(*child) == codes.get(node))
    }

    /// Hangs `node` under the first of `nearest` that has room, or else under a descendant of the first.
    pub(crate) fn attach(&mut self, links: &mut Links, node: u32, nearest: &[u32]) {
        let has_room = |other: &u32| children(&self.parents, links, *other).count() < max_children(links);
        let mut parent = nearest.iter().copied().find(has_room).unwrap_or(nearest[0]);
        let mut turns = node as usize;
        while !has_room(&parent) {
            let children: Vec<u32> = children(&self.parents, links, parent).collect();
            (parent, turns) = (children[turns % children.len()], turns / children.len());
        }
        self.join(links, node, parent);
    }

    /// Puts `node` into the chain of the nodes that have its code, right below `twin`.
    pub(crate) fn attach_twin(&mut self, links: &mut Links, codes: &Codes, node: u32, twin: u32) {
        if let Some(below) = self.twin_below(links, codes, twin) {
            for (from, to) in [(twin, below), (below, twin)] {
                let kept: Vec<u32> = links.neighbours(0, from).iter().copied().filter(|other| *other != to).collect();
                links.set(0, from, &kept);
            }
            self.join(links, below, node);
        }
        self.join(links, node, twin);
    }

    /// Closes a gap in a chain, if `node` is a root and `twin`, which was above it, ends the chain's upper part.
    pub(crate) fn rejoin_twin(&mut self, links: &mut Links, codes: &Codes, node: u32, twin: u32) {
        if self.parents[node as usize] == node && self.twin_below(links, codes, twin).is_none() {
            self.join(links, node, twin);
        }
    }

    /// Makes one tree of several: each root but the first is hung under a neighbour in another, or under the first.
    pub(crate) fn unite(&mut self, links: &mut Links) {
        let roots: Vec<u32> = roots(&self.parents).collect();
        let Some((first, others)) = roots.split_first() else { return };
        let mut shortcuts = self.parents.clone();
        for &root in others {
            let neighbours = links.neighbours(0, root).iter().copied();
            let mut outside: Vec<u32> = neighbours.filter(|other| root_of(&mut shortcuts, *other) != root).collect();
            if outside.is_empty() {
                outside.push(*first);
            }
            self.attach(links, root, &outside);
            shortcuts[root as usize] = self.parents[root as usize];
        }
    }

    fn join(&mut self, links: &mut Links, child: u32, parent: u32) {
        self.parents[child as usize] = parent;
        for (from, to) in [(child, parent), (parent, child)] {
            let mut neighbours = links.neighbours(0, from).to_vec();
            if !neighbours.contains(&to) {
                if neighbours.len() == links.capacity(0) {
                    let loose = neighbours.iter().rposition(|other| !self.joins(from, *other));
                    neighbours.remove(loose.expect("a parent, a twin and half the slots for children leave one"));
                }
                neighbours.push(to);
                links.set(0, from, &neighbours);
            }
        }
    }
}

/// A node may have one more, if that is its twin.
fn max_children(links: &Links) -> usize {
    links.capacity(0) / 2
}

fn children(parents: &[u32], links: &Links, node: u32) -> impl Iterator<Item = u32> {
    links.neighbours(0, node).iter().copied().filter(move |other| parents[*other as usize] == node)
}

fn roots(parents: &[u32]) -> impl Iterator<Item = u32> {
    parents.iter().zip(0..).filter(|(parent, node)| *parent == node).map(|(_, node)| node)
}

/// `shortcuts` holds an ancestor of each node. Every search halves the way that it took.
fn root_of(shortcuts: &mut [u32], mut node: u32) -> u32 {
    while shortcuts[node as usize] != node {
        let above = shortcuts[shortcuts[node as usize] as usize];
        shortcuts[node as usize] = above;
        node = above;
    }
    node
}

/// Checks that `parents` make such a tree, over links that have been checked.
pub(crate) fn check(parents: &[u32], links: &Links, codes: &Codes) -> Result<(), Damage> {
    let (mut open, mut reached) = (Vec::from_iter(roots(parents).next()), 0);
    while let Some(node) = open.pop() {
        let (parent, start) = (parents[node as usize], open.len());
        open.extend(children(parents, links, node));
        let own = &open[start..];
        let has_twin = || own.iter().any(|child| codes.get(*child) == codes.get(node));
        let is_few = own.len() <= max_children(links) || (own.len() == max_children(links) + 1 && has_twin());
        Damage::unless(is_few && (parent == node || links.neighbours(0, node).contains(&parent)), "parents")?;
        reached += 1;
    }
    Damage::unless(reached == parents.len(), "parents")
}
