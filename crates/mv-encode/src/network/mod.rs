//! The forward pass, which BERT and ModernBERT share. Several texts go through it stacked into one matrix with a row
//! for each token, without padding: only attention needs to know where one ends.

mod activation;
mod attention;
mod bert;
mod config;
mod head;
mod layers;
mod linear;
mod modernbert;
mod norm;
mod precision;
mod strips;

pub(crate) use activation::Activation;
pub(crate) use config::Config;
pub(crate) use head::{DenseSpec, Head};
pub use precision::Precision;

use attention::{Attention, Turns};
use linear::{Linear, Pass, Write};
use norm::Norm;
use strips::add_to;

use crate::prepared::{Array, Prepared};
use crate::tokenizer::Sequence;

pub(crate) struct Network {
    width: usize,
    words: Array,
    /// BERT's, which include the first segment's embedding.
    positions: Option<Array>,
    blocks: Vec<Block>,
    final_norm: Norm,
}

struct Block {
    attention_norm: Norm,
    query_key_value: Linear,
    attention: Attention,
    attention_output: Linear,
    feed_forward_norm: Norm,
    /// With twice the outputs that `contract` takes, the second half gates the first.
    expand: Linear,
    contract: Linear,
}

/// The matrices that the blocks fill in turn.
struct Buffers {
    hidden: Vec<f32>,
    projected: Vec<f32>,
    context: Vec<f32>,
    expanded: Vec<f32>,
    turns: Turns,
}

impl Network {
    /// One row of the head's outputs for each token of each sequence.
    pub fn forward(&self, head: &Head, prepared: &Prepared, batch: &[Sequence]) -> Vec<f32> {
        let hidden = self.embed(prepared, batch);
        let mut pass = Pass::new(prepared, hidden.len() / self.width);
        let context = vec![0.0; hidden.len()];
        let mut buffers =
            Buffers { hidden, context, projected: Vec::new(), expanded: Vec::new(), turns: Turns::new(batch) };
        for block in &self.blocks {
            block.attend(&mut pass, batch, &mut buffers);
            block.feed_forward(&mut pass, &mut buffers);
        }
        for row in buffers.hidden.chunks_exact_mut(self.width) {
            self.final_norm.apply(prepared, row);
        }
        head.project(&mut pass, buffers.hidden)
    }

    fn embed(&self, prepared: &Prepared, batch: &[Sequence]) -> Vec<f32> {
        let row = |table, number: usize| &prepared.floats(table)[number * self.width..][..self.width];
        let mut hidden = Vec::new();
        for (position, token) in batch.iter().flat_map(|sequence| sequence.tokens.iter().enumerate()) {
            let start = hidden.len();
            hidden.extend_from_slice(row(&self.words, token.id as usize));
            if let Some(positions) = &self.positions {
                add_to(&mut hidden[start..], row(positions, position));
            }
        }
        hidden
    }
}

impl Block {
    fn attend(&self, pass: &mut Pass, batch: &[Sequence], buffers: &mut Buffers) {
        let Buffers { hidden, projected, context, turns, .. } = buffers;
        let prepared = pass.prepared;
        let normalized = |row: &mut [f32], input: &mut [f32]| self.attention_norm.feed(prepared, row, input);
        self.query_key_value.apply(pass, hidden, normalized, projected, Write::Replace);
        self.attention.apply(batch, projected, turns, context);
        self.attention_output.apply(pass, context, linear::unchanged, hidden, Write::Add);
    }

    fn feed_forward(&self, pass: &mut Pass, buffers: &mut Buffers) {
        let Buffers { hidden, expanded, .. } = buffers;
        let prepared = pass.prepared;
        let normalized = |row: &mut [f32], input: &mut [f32]| self.feed_forward_norm.feed(prepared, row, input);
        self.expand.apply(pass, hidden, normalized, expanded, Write::Replace);
        self.contract.apply(pass, expanded, activation::gated_gelu, hidden, Write::Add);
    }
}
