//! What both architectures make their layers from.

use std::num::NonZeroUsize;

use serde::Deserialize;

use super::Precision;
use super::linear::{Linear, Shape};
use super::norm::{Norm, Scope};
use crate::Result;
use crate::prepared::Plan;
use crate::weights::{Tensor, Weights};

/// What both architectures state.
#[derive(Deserialize)]
pub(crate) struct Common {
    pub hidden_size: NonZeroUsize,
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
    pub tokenizer_class: Option<String>,
    pub(super) intermediate_size: NonZeroUsize,
    pub(super) num_attention_heads: NonZeroUsize,
    pub(super) num_hidden_layers: NonZeroUsize,
}

impl Common {
    pub(super) fn head_size(&self) -> usize {
        self.hidden_size.get() / self.num_attention_heads
    }
}

/// Makes layers from the tensors under `root`.
pub(super) struct Layers<'a> {
    pub plan: &'a mut Plan,
    pub width: usize,
    pub weights: &'a Weights,
    pub root: &'a str,
    pub precision: Precision,
}

impl Layers<'_> {
    pub fn table(&self, name: &str, rows: usize) -> Result<Tensor> {
        self.weights.tensor(&format!("{}embeddings.{name}_embeddings.weight", self.root), &[rows, self.width])
    }

    pub fn norm(&mut self, name: &str, epsilon: f32, scope: Scope) -> Result<Norm> {
        Norm::plan(self.plan, self.weights, &format!("{}{name}", self.root), self.width, epsilon, scope)
    }

    /// The layers of these `names` within `block`, as one.
    pub fn linear(&mut self, block: &str, names: &[&str], inputs: usize, outputs: usize) -> Result<Linear> {
        let names: Vec<_> = names.iter().map(|name| format!("{}{block}.{name}", self.root)).collect();
        Linear::plan(self.plan, self.weights, &names, Shape { inputs, outputs, precision: self.precision })
    }
}
