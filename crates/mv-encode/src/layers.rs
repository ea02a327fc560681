//! The two kinds of layer that hold weights. Activations are row-major, one row per token.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::Result;
use crate::weights::Weights;

/// `out = alpha * a * b + beta * out`, spread over the current Rayon pool.
pub(crate) fn multiply(out: &mut [f32], a: Matrix, b: GemmInputB<f32>, alpha: f32, beta: f32) {
    GemmExecutor::<f32>::new()
        .gemm(out, GemmInputA::Unpacked(a), b, GemmOptions { alpha, beta, ..Default::default() })
        .expect("shapes were checked when the weights were loaded");
}

pub(crate) struct Linear {
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

impl Linear {
    pub fn load(weights: &Weights, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let weight = weights.tensor(&format!("{name}.weight"), &[outputs, inputs])?;
        let weight =
            GemmExecutor::<f32>::new().prepack_b(Matrix::from_data([outputs, inputs], &weight[..]).transposed());
        let bias = format!("{name}.bias");
        let bias = if weights.shape(&bias).is_some() { weights.tensor(&bias, &[outputs])? } else { vec![0.0; outputs] };
        Ok(Self { weight, bias })
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// Replaces `out` with the layer's output.
    pub fn apply(&self, input: &[f32], out: &mut Vec<f32>) {
        out.clear();
        for _ in 0..input.len() / self.weight.rows() {
            out.extend_from_slice(&self.bias);
        }
        self.add_product(input, out);
    }

    /// Adds the layer's output to `out`: a residual connection.
    pub fn add(&self, input: &[f32], out: &mut [f32]) {
        out.chunks_exact_mut(self.outputs()).for_each(|row| add_to(row, &self.bias));
        self.add_product(input, out);
    }

    fn add_product(&self, input: &[f32], out: &mut [f32]) {
        let inputs = self.weight.rows();
        let input = Matrix::from_data([input.len() / inputs, inputs], input);
        multiply(out, input, GemmInputB::Packed(&self.weight), 1.0, 1.0);
    }
}

pub(crate) fn add_to(sum: &mut [f32], values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

pub(crate) struct LayerNorm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    pub fn load(weights: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        // Checkpoints converted from TensorFlow keep its names.
        let converted = weights.shape(&format!("{name}.LayerNorm.gamma")).is_some();
        let [scale, bias] = if converted { ["gamma", "beta"] } else { ["weight", "bias"] }
            .map(|part| weights.tensor(&format!("{name}.LayerNorm.{part}"), &[width]));
        Ok(Self { scale: scale?, bias: bias?, epsilon })
    }

    pub fn apply(&self, rows: &mut [f32]) {
        let width = self.scale.len();
        for row in rows.chunks_exact_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
