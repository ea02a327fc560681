//! A spanning tree whose edges are bottom-layer links in both directions that are never pruned.
//!
//! It keeps every node within reach of every other at a constant cost per insertion. Nodes with the same code, which
//! the diversity rule cannot tell apart, form a chain in it, so a walk that finds one finds all.

use serde::{Deserialize, Serialize};

use crate::links::Links;
use crate::{Codes, NONE};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tree {
    /// The root is its own parent. A node that is not linked yet has none.
    parents: Vec<u32>,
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

    fn children(&self, links: &Links, node: u32) -> Vec<u32> {
        links.neighbours(0, node).iter().copied().filter(|other| self.parents[*other as usize] == node).collect()
    }

    /// Hangs `node` under the first of `nearest` that has room, or else under a descendant of the first.
    pub(crate) fn attach(&mut self, links: &mut Links, node: u32, nearest: &[u32]) {
        let has_room = |other: &u32| self.children(links, *other).len() < links.capacity(0) / 2;
        let mut parent = nearest.iter().copied().find(has_room).unwrap_or(nearest[0]);
        let mut turns = node as usize;
        while !has_room(&parent) {
            let children = self.children(links, parent);
            (parent, turns) = (children[turns % children.len()], turns / children.len());
        }
        self.join(links, node, parent);
    }

    /// Puts `node` into the chain of the nodes that have its code, right below `twin`.
    pub(crate) fn attach_twin(&mut self, links: &mut Links, codes: &Codes, node: u32, twin: u32) {
        if let Some(below) = self.children(links, twin).into_iter().find(|child| codes.get(*child) == codes.get(node)) {
            for (from, to) in [(twin, below), (below, twin)] {
                let kept: Vec<u32> = links.neighbours(0, from).iter().copied().filter(|other| *other != to).collect();
                links.set(0, from, &kept);
            }
            self.join(links, below, node);
        }
        self.join(links, node, twin);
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
