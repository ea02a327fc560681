//! The layers of links.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::NONE;

/// A graph's links without its codes, owned or viewed in place in a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Links<'a> {
    m: usize,
    /// A node of the top layer.
    pub(crate) entry: u32,
    /// For each node, `2 * m` slots, filled from the front.
    bottom: Cow<'a, [u32]>,
    upper: Vec<Layer<'a>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Layer<'a> {
    /// In rising order.
    nodes: Cow<'a, [u32]>,
    /// For each of them, `m` slots.
    slots: Cow<'a, [u32]>,
}

impl<'a> Links<'a> {
    pub(crate) fn new(m: usize) -> Self {
        Self { m, entry: NONE, bottom: Cow::default(), upper: Vec::new() }
    }

    /// How many nodes there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.bottom.len() / (2 * self.m)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.bottom.is_empty()
    }

    /// The node where searches start.
    pub fn entry(&self) -> Option<u32> {
        ((self.entry as usize) < self.len()).then_some(self.entry)
    }

    /// The highest layer that a node is on.
    pub fn level(&self, node: u32) -> usize {
        self.upper.iter().take_while(|layer| layer.nodes.binary_search(&node).is_ok()).count()
    }

    /// The most links that a node has on a layer.
    #[inline]
    pub fn capacity(&self, layer: usize) -> usize {
        if layer == 0 { 2 * self.m } else { self.m }
    }

    /// A node's slots on a layer, unused ones included.
    #[inline]
    pub(crate) fn slots(&self, layer: usize, node: u32) -> &[u32] {
        let slots = if layer == 0 { &self.bottom } else { &self.upper[layer - 1].slots };
        self.slot_range(layer, node).and_then(|range| slots.get(range)).unwrap_or_default()
    }

    #[inline]
    fn slot_range(&self, layer: usize, node: u32) -> Option<std::ops::Range<usize>> {
        let row = if layer == 0 { node as usize } else { self.upper[layer - 1].nodes.binary_search(&node).ok()? };
        Some(row * self.capacity(layer)..(row + 1) * self.capacity(layer))
    }

    /// The nodes that `node` links to on a layer up to its level.
    #[inline]
    pub fn neighbours(&self, layer: usize, node: u32) -> &[u32] {
        let slots = self.slots(layer, node);
        &slots[..slots.iter().filter(|slot| **slot != NONE).count()]
    }

    pub(crate) fn set(&mut self, layer: usize, node: u32, neighbours: &[u32]) {
        let range = self.slot_range(layer, node).expect("a node has links only up to its level");
        let slots = if layer == 0 { &mut self.bottom } else { &mut self.upper[layer - 1].slots };
        let (used, free) = slots.to_mut()[range].split_at_mut(neighbours.len());
        used.copy_from_slice(neighbours);
        free.fill(NONE);
    }

    /// Adds a node that has no links yet.
    pub(crate) fn push(&mut self, level: usize) {
        let node = self.len() as u32;
        self.bottom.to_mut().extend(std::iter::repeat_n(NONE, 2 * self.m));
        self.upper.resize_with(self.upper.len().max(level), Layer::default);
        for layer in &mut self.upper[..level] {
            layer.nodes.to_mut().push(node);
            layer.slots.to_mut().extend(std::iter::repeat_n(NONE, self.m));
        }
    }

    /// How many nodes can be reached from the entry on the bottom layer.
    pub fn reachable(&self) -> usize {
        let mut seen = vec![false; self.len()];
        let mut open = Vec::from_iter(self.entry());
        while let Some(node) = open.pop() {
            if seen.get_mut(node as usize).is_some_and(|seen| !std::mem::replace(seen, true)) {
                open.extend(self.neighbours(0, node));
            }
        }
        seen.into_iter().filter(|seen| *seen).count()
    }

    /// Checks that each link leads once to another node of its layer, and that every node can be reached.
    pub fn check(&self) -> Result<(), String> {
        for node in 0..self.len() as u32 {
            for layer in 0..=self.level(node) {
                let neighbours = self.neighbours(layer, node);
                for (at, other) in neighbours.iter().enumerate() {
                    if *other == node || self.slots(layer, *other).is_empty() || neighbours[..at].contains(other) {
                        return Err(format!("node {node} has a bad link to {other} on layer {layer}"));
                    }
                }
            }
        }
        match self.len() - self.reachable() {
            0 => Ok(()),
            lost => Err(format!("{lost} of {} nodes cannot be reached", self.len())),
        }
    }

    /// The links as one array: `nodes, m, entry`, the bottom layer's slots, then each upper layer's
    /// `count, nodes, slots`.
    pub fn to_words(&self) -> Vec<u32> {
        let mut words = vec![self.len() as u32, self.m as u32, self.entry];
        words.extend_from_slice(&self.bottom);
        for layer in &self.upper {
            words.push(layer.nodes.len() as u32);
            words.extend(layer.nodes.iter().chain(&*layer.slots));
        }
        words
    }

    /// Views what [`Links::to_words`] made, without a copy. Damaged words give `None` or wrong links, never a panic.
    pub fn from_words(words: &'a [u32]) -> Option<Self> {
        let (&[len, m, entry], words) = words.split_first_chunk()?;
        let m = usize::from(u16::try_from(m).ok().filter(|m| *m > 0)?);
        let (bottom, mut words) = words.split_at_checked(len as usize * 2 * m)?;
        let mut upper = Vec::new();
        while let Some(count) = words.split_off_first() {
            let nodes = words.split_off(..*count as usize)?.into();
            upper.push(Layer { nodes, slots: words.split_off(..*count as usize * m)?.into() });
        }
        Some(Self { m, entry, bottom: bottom.into(), upper })
    }
}
