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

use crate::grid::{Grid, Rule, Scratch, add_row, bytes_at};
use crate::rotation::add_scaled;
use crate::{Centroids, Codebook, EncoderOptions, Encoding, Error};

/// The most centroids that residual codes can name.
pub const MAX_RESIDUAL_CENTROIDS: usize = 1 << 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Residual {
    pub(crate) grid: Grid,
    pub(crate) codebook: Codebook,
}

impl Residual {
    pub(crate) fn fit(bits: u8, dim: usize, sample: &[f32], options: &EncoderOptions) -> Result<Self, Error> {
        let codebook = match &options.codebook {
            Some(codebook) => codebook.clone(),
            None if sample.is_empty() => {
                return Err(Error(format!("{} needs a sample or a codebook", Encoding::Residual(bits))));
            }
            None => {
                let size = Codebook::size_for(sample.len() / dim).min(MAX_RESIDUAL_CENTROIDS);
                Codebook::train(sample, dim, size, options.seed)
            }
        };
        let (size, found) = (codebook.centroids().len(), codebook.centroids().dim());
        if size > MAX_RESIDUAL_CENTROIDS || found != dim {
            return Err(Error(format!(
                "the codebook has {size} centroids of dimension {found}; at most {MAX_RESIDUAL_CENTROIDS} of {dim} fit"
            )));
        }
        Ok(Self { grid: Grid::unrotated(bits, dim, Rule::Unbiased), codebook })
    }

    pub(crate) fn code_len(&self) -> usize {
        self.grid.code_len() + 4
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
        code[self.grid.code_len()..][..4].copy_from_slice(tail.as_flattened());
    }

    /// The code's multiple of its centroid.
    #[inline(always)]
    pub(crate) fn centroid_row(&self, code: &[u8]) -> LevelRow<'_> {
        let centroids = self.codebook.centroids();
        let [id, multiple]: [[u8; 2]; 2] = bytemuck::must_cast(bytes_at::<4>(code, self.grid.code_len()));
        let row = centroids.row(usize::from(u16::from_le_bytes(id)).min(centroids.len() - 1));
        LevelRow { scale: row.scale * f16::from_le_bytes(multiple).to_f32_const(), ..row }
    }

    pub(crate) fn decode(&self, code: &[u8], vector: &mut [f32], scratch: &mut Scratch) {
        self.grid.decode(code, vector, scratch);
        add_row(vector, self.centroid_row(code), Centroids::BITS);
    }
}
