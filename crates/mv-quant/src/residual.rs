//! A multiple of the nearest centroid, plus levels for the rest.
//!
//! ```text
//! grid code of the residual | centroid: u16 | its multiple: f16
//! ```
//! Queries that match a vector lie close to it and to its centroid, so the error is kept orthogonal to both: the
//! levels' scale takes care of the residual's direction, and the multiple takes care of the centroid's.

use half::f16;
use mv_kernels::{LevelRow, active};
use serde::{Deserialize, Serialize};

use crate::grid::rounding::add_row;
use crate::grid::{Grid, Rule, Scratch, bytes_at, trellis};
use crate::rotation::add_scaled;
use crate::{Centroids, Codebook, EncoderOptions, Encoding, Error};

/// The most centroids that residual codes can name.
pub const MAX_RESIDUAL_CENTROIDS: usize = 1 << 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Residual {
    pub(crate) grid: Grid,
    pub(crate) codebook: Codebook,
    /// Where the centroid starts in a code.
    tail: usize,
}

impl Residual {
    pub(crate) fn fit(bits: u8, dim: usize, sample: &[f32], options: &EncoderOptions) -> Result<Self, Error> {
        let codebook = match &options.codebook {
            Some(codebook) => codebook.clone(),
            None if sample.is_empty() => {
                return Err(Error::NoSample { encoding: Encoding::Residual(bits).to_string(), option: "codebook" });
            }
            None => {
                let size = Codebook::size_for(sample.len() / dim).min(MAX_RESIDUAL_CENTROIDS);
                Codebook::train(sample, dim, size, options.seed)
            }
        };
        check_codebook(&codebook, dim)?;
        let grid = Grid::unrotated(bits, dim, rule_for(bits));
        Ok(Self { tail: grid.code_len(), grid, codebook })
    }

    /// Whether fitting could have made it.
    pub(crate) fn is_sound(&self, bits: u8, dim: usize) -> bool {
        let grid = &self.grid;
        (grid.bits, grid.width, grid.rule) == (bits, dim, rule_for(bits))
            && grid.rotation.is_none()
            && self.tail == grid.code_len()
            && check_codebook(&self.codebook, dim).is_ok()
    }

    pub(crate) fn code_len(&self) -> usize {
        self.tail + 4
    }

    pub(crate) fn encode(&self, vector: &[f32], id: u32, code: &mut [u8], scratch: &mut Scratch) {
        let mut centroid = vec![0.0; vector.len()];
        self.codebook.centroids().decode(id as usize, &mut centroid);
        let square = self.codebook.centroids().squared_length(id as usize).max(f32::MIN_POSITIVE);
        let multiple_in = |vector: &[f32]| f16::from_f32((active().dot(vector, &centroid) / square).clamp(-6e4, 6e4));
        let mut rest = vector.to_vec();
        add_scaled(&mut rest, &centroid, -multiple_in(vector).to_f32());
        self.grid.encode(&rest, code, scratch);

        self.grid.decode_projected(code, &mut rest, scratch);
        rest.iter_mut().zip(vector).for_each(|(rest, x)| *rest = x - *rest);
        let multiple = multiple_in(&rest);
        add_scaled(&mut rest, &centroid, -multiple.to_f32());
        self.grid.set_error(code, crate::metric::norm(&rest));
        let tail = [(id as u16).to_le_bytes(), multiple.to_le_bytes()];
        code[self.tail..][..4].copy_from_slice(tail.as_flattened());
    }

    #[inline(always)]
    pub(crate) fn centroid_id(&self, code: &[u8]) -> usize {
        usize::from(u16::from_le_bytes(bytes_at(code, self.tail))).min(self.codebook.centroids().len() - 1)
    }

    /// The code's multiple of its centroid.
    #[inline(always)]
    pub(crate) fn centroid_row(&self, code: &[u8]) -> LevelRow<'_> {
        let row = self.codebook.centroids().row(self.centroid_id(code));
        LevelRow { scale: row.scale * widened(u16::from_le_bytes(bytes_at(code, self.tail + 2))), ..row }
    }

    pub(crate) fn decode(&self, code: &[u8], vector: &mut [f32], scratch: &mut Scratch) {
        self.grid.decode(code, vector, scratch);
        add_row(vector, self.centroid_row(code), Centroids::BITS);
    }
}

fn rule_for(bits: u8) -> Rule {
    if trellis::WIDTHS.contains(&bits) { Rule::Trellis } else { Rule::Unbiased }
}

fn check_codebook(codebook: &Codebook, expected: usize) -> Result<(), Error> {
    let (centroids, dim) = (codebook.centroids().len(), codebook.centroids().dim());
    if centroids > MAX_RESIDUAL_CENTROIDS || dim != expected {
        return Err(Error::Codebook { centroids, dim, expected });
    }
    Ok(())
}

/// A finite f16 as f32, without the branches or the call that `half` needs for the others.
#[inline(always)]
fn widened(bits: u16) -> f32 {
    const EXPONENT_GAP: f32 = (1u128 << 112) as f32;
    f32::from_bits(u32::from(bits & 0x8000) << 16 | u32::from(bits & 0x7fff) << 13) * EXPONENT_GAP
}
