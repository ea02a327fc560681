//! An encoder as plain values, for a program that stores it in a format of its own.

use mv_kernels::padded;

use crate::encoder::Scheme;
use crate::grid::{Grid, Rule};
use crate::{Codebook, Encoder, EncoderOptions, Encoding, Error, Metric, Rotation, RotationKind};

/// All that fitting an [`Encoder`] drew or learnt. Each encoding has only some of the optional parts.
#[derive(Clone, Debug)]
pub struct EncoderParts {
    /// The kind of code.
    pub encoding: Encoding,
    /// The vectors' dimension.
    pub dim: usize,
    /// The similarity that it estimates.
    pub metric: Metric,
    /// For each round of a Hadamard rotation, the factor of each coordinate.
    pub rotation: Option<Vec<f32>>,
    /// The step and the middle of a global range.
    pub range: Option<(f32, f32)>,
    /// A sketch's scale over the vector's length.
    pub gain: Option<f32>,
    /// The distance within which `rabitq-refined` rescores.
    pub tau: Option<f32>,
    /// The centroids of residual codes.
    pub codebook: Option<Codebook>,
}

impl Encoder {
    /// Takes it apart. It gives none for a dense rotation, and for other projections or another fallback than the default.
    #[doc(hidden)]
    pub fn to_parts(&self) -> Option<EncoderParts> {
        let (grid, tau, codebook) = match &self.scheme {
            // Both of its codes have the same rotation.
            Scheme::Refined(refined) if refined.fallback.grid().is_some() => {
                (refined.coarse.grid(), Some(refined.tau), None)
            }
            Scheme::Refined(_) => return None,
            Scheme::Residual(residual) => (None, None, Some(residual.codebook.clone())),
            _ => (self.grid(), None, None),
        };
        let mut parts = EncoderParts {
            encoding: self.encoding(),
            dim: self.dim,
            metric: self.metric,
            rotation: None,
            range: None,
            gain: None,
            tau,
            codebook,
        };
        let Some(grid) = grid else { return Some(parts) };
        if let Some(rotation) = &grid.rotation {
            let factors = rotation.factors().filter(|_| grid.width == padded(self.dim));
            parts.rotation = Some(factors?.to_vec());
        }
        match grid.rule {
            Rule::GlobalRange { scale, shift } => parts.range = Some((scale, shift)),
            Rule::Sketch { gain } => parts.gain = Some(gain),
            _ => {}
        }
        Some(parts)
    }

    /// Undoes [`Encoder::to_parts`]. Parts that do not belong together give an error.
    #[doc(hidden)]
    pub fn from_parts(mut parts: EncoderParts) -> Result<Self, Error> {
        // Fitting derives the layout, so no stored number can contradict it.
        let options = EncoderOptions {
            metric: parts.metric,
            rotation: parts.rotation.as_ref().map(|_| RotationKind::Hadamard),
            range: Some((0.0, 1.0)),
            tau: parts.tau,
            codebook: parts.codebook.take(),
            ..EncoderOptions::default()
        };
        let mut encoder = Self::fit(parts.encoding, parts.dim, &[], &options)?;
        encoder.restore(&parts).ok_or(Error::Damaged("its parts are missing or unsound"))?;
        Ok(encoder)
    }

    fn restore(&mut self, parts: &EncoderParts) -> Option<()> {
        match &mut self.scheme {
            Scheme::Grid(grid) => grid.restore(parts),
            Scheme::Refined(refined) => refined.coarse.restore(parts).and(refined.fallback.restore(parts)),
            Scheme::F32 | Scheme::F16 | Scheme::Residual(_) => Some(()),
        }?;
        self.stamp = self.make_stamp();
        Some(())
    }
}

impl Grid {
    fn restore(&mut self, parts: &EncoderParts) -> Option<()> {
        if let Some(rotation) = &mut self.rotation {
            *rotation = Rotation::from_factors(rotation.dim(), parts.rotation.as_ref()?)?;
        }
        match &mut self.rule {
            Rule::GlobalRange { scale, shift } => {
                (*scale, *shift) = parts.range.filter(|(scale, shift)| scale.is_finite() && shift.is_finite())?;
            }
            Rule::Sketch { gain } => *gain = parts.gain.filter(|gain| gain.is_normal())?,
            _ => {}
        }
        Some(())
    }
}
