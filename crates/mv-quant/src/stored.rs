//! Reading with serde. Every value is checked, so that one which loads is safe to use.
//!
//! Fields and variants are stored by position, and have been since 0.1.0: `tests/fixtures/` holds them to that.

use mv_kernels::{GROUP, active, pack, packed_len, padded};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::encoder::{Refined, Scheme, check_shape};
use crate::grid::{Grid, Rule};
use crate::{Centroids, Codebook, Encoder, Encoding, Error, MAX_DIM, Metric};

/// An encoder that is yet to be checked. `R` is what its refined codes are made of.
#[derive(Deserialize)]
#[serde(rename = "Encoder")]
struct StoredEncoder<R> {
    encoding: Encoding,
    code_len: usize,
    dim: usize,
    metric: Metric,
    scheme: Scheme<R>,
}

#[derive(Deserialize)]
#[serde(rename = "Refined")]
struct StoredRefined {
    coarse: StoredEncoder<Unrefined>,
    fallback: StoredEncoder<Unrefined>,
    tau: f32,
}

/// It has no value, so no input can nest encoders deeper.
#[derive(Deserialize)]
enum Unrefined {}

impl<'de> Deserialize<'de> for Encoder {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        StoredEncoder::deserialize(input)?.checked(StoredRefined::checked).map_err(D::Error::custom)
    }
}

impl StoredRefined {
    fn checked(self) -> Result<Refined, Error> {
        let checked = |part: StoredEncoder<Unrefined>| part.checked(|never| match never {});
        Ok(Refined { coarse: checked(self.coarse)?, fallback: checked(self.fallback)?, tau: self.tau })
    }
}

impl<R> StoredEncoder<R> {
    fn checked(self, refined: impl FnOnce(R) -> Result<Refined, Error>) -> Result<Encoder, Error> {
        let Self { encoding, code_len, dim, metric, scheme } = self;
        let scheme = match scheme {
            Scheme::F32 => Scheme::F32,
            Scheme::F16 => Scheme::F16,
            Scheme::Grid(grid) => Scheme::Grid(grid),
            Scheme::Residual(residual) => Scheme::Residual(residual),
            Scheme::Refined(stored) => Scheme::Refined(Box::new(refined(*stored)?)),
        };
        check_shape(encoding, dim, metric, matches!(&scheme, Scheme::Grid(grid) if grid.rotation.is_some()))?;
        let is_part = |part: &Encoder| part.dim == dim && part.metric == metric;
        let is_sound = match (&scheme, encoding) {
            (Scheme::F32, Encoding::F32) | (Scheme::F16, Encoding::F16) => true,
            (Scheme::Grid(grid), _) => is_grid_of(grid, encoding, dim),
            (Scheme::Residual(residual), Encoding::Residual(bits)) => residual.is_sound(bits, dim),
            (Scheme::Refined(refined), Encoding::Refined) => {
                refined.coarse.encoding() == Encoding::RaBitQ(1)
                    && matches!(refined.fallback.encoding(), Encoding::F32 | Encoding::F16 | Encoding::RaBitQ(8))
                    && is_part(&refined.coarse)
                    && is_part(&refined.fallback)
            }
            _ => false,
        };
        if !is_sound {
            return Err(Error::Damaged("its layout is not that of its encoding"));
        }
        let encoder = Encoder::assemble(encoding, dim, metric, scheme);
        if encoder.code_len() == code_len { Ok(encoder) } else { Err(Error::Damaged("its codes' length is wrong")) }
    }
}

/// Whether fitting could have made this grid.
fn is_grid_of(grid: &Grid, encoding: Encoding, dim: usize) -> bool {
    let is_rotated = grid.rotation.is_some();
    let usual_width = if is_rotated { padded(dim) } else { dim };
    let (bits, is_sound) = match (encoding, grid.rule) {
        (Encoding::Scalar(bits), Rule::OwnRange) => (bits, grid.width == usual_width),
        (Encoding::GlobalScalar(bits), Rule::GlobalRange { scale, shift }) => {
            (bits, grid.width == usual_width && scale.is_finite() && shift.is_finite())
        }
        (Encoding::RaBitQ(bits), Rule::Unbiased) => (bits, is_rotated && grid.width == usual_width),
        (Encoding::Sketch(bits), Rule::Sketch { gain }) => {
            let is_whole = (1..=MAX_DIM).contains(&grid.width) && grid.width.is_multiple_of(GROUP);
            (bits, is_rotated && is_whole && gain.is_normal())
        }
        _ => return false,
    };
    is_sound
        && grid.bits == bits
        && grid.rotation.as_ref().is_none_or(|rotation| rotation.dim() == padded(dim.max(grid.width)))
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Centroids")]
struct StoredCentroids {
    dim: usize,
    /// Packed in their own width.
    #[serde(with = "serde_bytes")]
    levels: Vec<u8>,
    sizes: Vec<(f32, f32)>,
}

impl Serialize for Centroids {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut levels = vec![0; packed_len(self.levels().len(), Self::BITS)];
        pack(self.levels(), Self::BITS, &mut levels);
        StoredCentroids { dim: self.dim(), levels, sizes: self.sizes().to_vec() }.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Centroids {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let stored = StoredCentroids::deserialize(input)?;
        let mut levels = vec![0; stored.levels.len() / packed_len(GROUP, Self::BITS) * GROUP];
        active().unpack(&stored.levels, Self::BITS, &mut levels);
        Self::from_parts(stored.dim, levels, stored.sizes).map_err(D::Error::custom)
    }
}

#[derive(Deserialize)]
#[serde(rename = "Codebook")]
struct StoredCodebook {
    cells: Centroids,
    centroids: Centroids,
    starts: Vec<u32>,
    nearby: Vec<Vec<u32>>,
}

impl<'de> Deserialize<'de> for Codebook {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let StoredCodebook { cells, centroids, starts, nearby } = StoredCodebook::deserialize(input)?;
        // Starts that fall make a count too large to pass.
        let counts: Vec<u32> = starts.array_windows().map(|[start, end]| end.wrapping_sub(*start)).collect();
        Self::from_parts(cells, centroids, &counts, nearby).map_err(D::Error::custom)
    }
}
