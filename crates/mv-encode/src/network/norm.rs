//! Layer normalization.

use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::Result;
use crate::prepared::{Array, Plan, Prepared};
use crate::weights::Weights;

/// What a norm before a layer applies to.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    /// The hidden state itself, as in BERT.
    Stream,
    /// Only the layer's input, as in ModernBERT.
    Branch,
}

pub(super) struct Norm {
    scale: Array,
    bias: Option<Array>,
    epsilon: f32,
    scope: Scope,
}

impl Norm {
    pub fn plan(
        plan: &mut Plan,
        weights: &Weights,
        name: &str,
        width: usize,
        epsilon: f32,
        scope: Scope,
    ) -> Result<Self> {
        // Checkpoints converted from TensorFlow keep its names.
        let converted = weights.shape(&format!("{name}.gamma")).is_some();
        let [scale, bias] = if converted { ["gamma", "beta"] } else { ["weight", "bias"] };
        let scale = plan.copy(weights.tensor(&format!("{name}.{scale}"), &[width])?);
        let bias = weights.optional(&format!("{name}.{bias}"), &[width])?.map(|bias| plan.copy(bias));
        Ok(Self { scale, bias, epsilon, scope })
    }

    /// Makes a layer's `input` from a row of the hidden state.
    pub fn feed(&self, prepared: &Prepared, row: &mut [f32], input: &mut [f32]) {
        match self.scope {
            Scope::Stream => {
                self.apply(prepared, row);
                input.copy_from_slice(row);
            }
            Scope::Branch => {
                input.copy_from_slice(row);
                self.apply(prepared, input);
            }
        }
    }

    pub fn apply(&self, prepared: &Prepared, row: &mut [f32]) {
        let mean = Sum::new(row).dispatch() / row.len() as f32;
        let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
        let options = NormalizeOptions {
            pre_scale_bias: mean,
            scale: (variance + self.epsilon).sqrt().recip(),
            element_scale: Some(prepared.floats(&self.scale)),
            bias: 0.0,
            element_bias: self.bias.as_ref().map(|bias| prepared.floats(bias)),
        };
        Normalize::new_mut(row, options).dispatch();
    }
}
