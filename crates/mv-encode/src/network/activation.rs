//! The functions between linear layers.

use rten_simd::SimdUnaryOp;
use rten_vecmath::{Gelu, Silu, Tanh};

/// Their order is part of a model's identity.
#[derive(Clone, Copy)]
pub(crate) enum Activation {
    Identity,
    Gelu,
    Relu,
    Silu,
    Tanh,
}

impl Activation {
    /// By the name of its class in `torch.nn`.
    pub fn named(class: &str) -> Option<Self> {
        match class.rsplit('.').next()? {
            "Identity" => Some(Self::Identity),
            "GELU" => Some(Self::Gelu),
            "ReLU" => Some(Self::Relu),
            "SiLU" => Some(Self::Silu),
            "Tanh" => Some(Self::Tanh),
            _ => None,
        }
    }

    pub(super) fn apply(self, values: &mut [f32]) {
        match self {
            Self::Identity => {}
            Self::Gelu => Gelu {}.map_mut(values),
            Self::Relu => values.iter_mut().for_each(|value| *value = value.clamp(0.0, f32::INFINITY)),
            Self::Silu => Silu {}.map_mut(values),
            Self::Tanh => Tanh {}.map_mut(values),
        }
    }
}

/// Fills `out` with the GELU of the start of `row`, times the rest of it if there is more.
pub(super) fn gated_gelu(row: &mut [f32], out: &mut [f32]) {
    let (values, gates) = row.split_at_mut(out.len());
    // In place first, so that the wait for the row overlaps the arithmetic.
    Activation::Gelu.apply(values);
    out.copy_from_slice(values);
    mv_kernels::active().vectorize(
        #[inline(always)]
        || out.iter_mut().zip(gates).for_each(|(value, gate)| *value *= *gate),
    );
}
