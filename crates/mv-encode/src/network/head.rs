//! The dense layers that take the hidden state to ColBERT's vectors.

use super::linear::{Linear, Pass, Shape, Write, unchanged};
use super::strips::add_to;
use super::{Activation, Precision};
use crate::identity::Identity;
use crate::prepared::Plan;
use crate::weights::Weights;
use crate::{Error, Result};

/// A dense layer, as a checkpoint gives it.
pub(crate) struct DenseSpec {
    pub weights: Weights,
    pub activation: Activation,
    pub is_residual: bool,
}

pub(crate) struct Head(Vec<Dense>);

struct Dense {
    linear: Linear,
    activation: Activation,
    shortcut: Shortcut,
}

enum Shortcut {
    None,
    Same,
    Projected(Linear),
}

impl Head {
    /// There must be at least one layer.
    pub fn plan(plan: &mut Plan, specs: &[DenseSpec], mut inputs: usize, precision: Precision) -> Result<Self> {
        let mut layers = Vec::new();
        for DenseSpec { weights, activation, is_residual } in specs {
            let Some(&[outputs @ (1..), _]) = weights.shape("linear.weight") else {
                return Err(Error::Unsupported("it has no ColBERT projection (the tensor linear.weight)".into()));
            };
            // The last layer is small, and nothing after it would average its errors out.
            let precision = if layers.len() + 1 == specs.len() { Precision::F32 } else { precision };
            let mut layer =
                |name: &str| Linear::plan(plan, weights, &[name.into()], Shape { inputs, outputs, precision });
            let shortcut = match is_residual {
                false => Shortcut::None,
                true if inputs == outputs => Shortcut::Same,
                true => Shortcut::Projected(layer("residual")?),
            };
            layers.push(Dense { linear: layer("linear")?, activation: *activation, shortcut });
            inputs = outputs;
        }
        Ok(Self(layers))
    }

    pub fn identify(&self, identity: &mut Identity) {
        let settings = |layer: &Dense| [layer.activation as u8, matches!(layer.shortcut, Shortcut::None).into()];
        identity.list(self.0.iter().flat_map(settings));
    }

    pub fn outputs(&self) -> usize {
        self.0[self.0.len() - 1].linear.outputs()
    }

    pub(super) fn project(&self, pass: &mut Pass, mut rows: Vec<f32>) -> Vec<f32> {
        for Dense { linear, activation, shortcut } in &self.0 {
            let mut out = Vec::new();
            linear.apply(pass, &mut rows, unchanged, &mut out, Write::Replace);
            activation.apply(&mut out);
            match shortcut {
                Shortcut::None => {}
                Shortcut::Same => add_to(&mut out, &rows),
                Shortcut::Projected(residual) => residual.apply(pass, &mut rows, unchanged, &mut out, Write::Add),
            }
            rows = out;
        }
        rows
    }
}
