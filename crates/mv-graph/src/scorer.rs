//! What a walk asks of a query, and what it answers with.

/// A node and its similarity to a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    /// Its number.
    pub node: u32,
    /// Higher is better.
    pub score: f32,
}

/// All that a walk sees of a query and of the nodes.
pub trait Scorer {
    /// Writes the score of each of `nodes`.
    fn score(&mut self, nodes: &[u32], out: &mut [f32]);

    /// Whether a node may be a result. The walk passes through the others.
    #[inline]
    fn accepts(&self, _node: u32) -> bool {
        true
    }

    /// Hears which links the walk is likely to read soon, so that it can prefetch them.
    #[inline]
    fn expect(&self, _links: &[u32]) {}
}

impl<F: FnMut(&[u32], &mut [f32])> Scorer for F {
    #[inline]
    fn score(&mut self, nodes: &[u32], out: &mut [f32]) {
        self(nodes, out);
    }
}
