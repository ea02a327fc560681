//! The layers of links.

use std::borrow::Cow;

use mv_kernels::Bits;
use serde::{Deserialize, Serialize};

use crate::{Damage, NONE};

/// More than any level that can be drawn.
const MAX_UPPER_LAYERS: usize = 64;

/// A graph's links without its codes, owned or viewed in place in a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Links<'a> {
    m: usize,
    /// A node of the top layer.
    entry: u32,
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

    /// The same links, borrowed.
    pub(crate) fn view(&self) -> Links<'_> {
        let upper =
            self.upper.iter().map(|layer| Layer { nodes: layer.nodes[..].into(), slots: layer.slots[..].into() });
        Links { m: self.m, entry: self.entry, bottom: self.bottom[..].into(), upper: upper.collect() }
    }

    pub(crate) fn into_owned(self) -> Links<'static> {
        let owned = |words: Cow<[u32]>| Cow::Owned(words.into_owned());
        let upper = self.upper.into_iter().map(|layer| Layer { nodes: owned(layer.nodes), slots: owned(layer.slots) });
        Links { m: self.m, entry: self.entry, bottom: owned(self.bottom), upper: upper.collect() }
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.bottom.to_mut().shrink_to_fit();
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

    /// Makes `node` the entry, if it is on a higher layer than that.
    pub(crate) fn enter_at_if_higher(&mut self, node: u32) {
        if self.entry().is_none_or(|entry| self.level(node) > self.level(entry)) {
            self.entry = node;
        }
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
    pub fn slots(&self, layer: usize, node: u32) -> &[u32] {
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
        let mut unseen = Bits::all(self.len());
        let mut open = Vec::from_iter(self.entry());
        open.iter().for_each(|entry| unseen.remove(*entry));
        while let Some(node) = open.pop() {
            for other in self.neighbours(0, node) {
                if unseen.contains(*other) {
                    unseen.remove(*other);
                    open.push(*other);
                }
            }
        }
        self.len() - unseen.count()
    }

    /// Checks that its arrays are whole rows for this `m`, which is above zero. Until then no other method is safe.
    pub(crate) fn check_sizes(&self, m: usize) -> Result<(), Damage> {
        let is_whole = |layer: &Layer| layer.nodes.len().checked_mul(m) == Some(layer.slots.len());
        let are_whole = self.bottom.len().is_multiple_of(2 * m) && self.upper.iter().all(is_whole);
        Damage::unless(self.m == m && are_whole && self.upper.len() <= MAX_UPPER_LAYERS, "links")
    }

    /// Checks that each link leads once to another node of its layer, and that every node can be reached.
    pub fn check(&self) -> Result<(), Damage> {
        let mut members = Bits::all(self.len());
        self.check_layer(0, &members)?;
        for (below, Layer { nodes, .. }) in self.upper.iter().enumerate() {
            let is_subset = nodes.is_sorted_by(|a, b| a < b) && nodes.iter().all(|node| members.contains(*node));
            Damage::unless(is_subset, "layers")?;
            members = Bits::none(self.len());
            nodes.iter().for_each(|node| members.insert(*node));
            self.check_layer(below + 1, &members)?;
        }
        let is_empty = self.is_empty() && self.upper.is_empty() && self.entry == NONE;
        Damage::unless(members.contains(self.entry) || is_empty, "entry and layers")?;
        match self.len() - self.reachable() {
            0 => Ok(()),
            lost => Err(Damage::Unreachable { lost, nodes: self.len() }),
        }
    }

    fn check_layer(&self, layer: usize, members: &Bits) -> Result<(), Damage> {
        let mut allowed = members.clone();
        for node in members.view().iter() {
            let neighbours = self.neighbours(layer, node);
            for &target in neighbours {
                if target == node || !allowed.contains(target) {
                    return Err(Damage::Link { node, target, layer });
                }
                allowed.remove(target);
            }
            neighbours.iter().for_each(|target| allowed.insert(*target));
        }
        Ok(())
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
        let (bottom, mut words) = words.split_at_checked((len as usize).checked_mul(2 * m)?)?;
        let mut upper = Vec::new();
        while let Some(count) = words.split_off_first() {
            if upper.len() == MAX_UPPER_LAYERS {
                return None;
            }
            let nodes = words.split_off(..*count as usize)?.into();
            upper.push(Layer { nodes, slots: words.split_off(..(*count as usize).checked_mul(m)?)?.into() });
        }
        Some(Self { m, entry, bottom: bottom.into(), upper })
    }
}
