//! Fitting an encoder, and turning vectors into codes and back.

use std::hash::{DefaultHasher, Hash, Hasher};

use half::f16;
use half::slice::HalfFloatSliceExt;
use mv_kernels::active;
use serde::{Deserialize, Serialize};

use crate::error::check_rows;
use crate::grid::{Grid, Scratch, bytes_at};
use crate::residual::Residual;
use crate::{EncoderOptions, Encoding, Error, MAX_DIM, Metric};

/// A fitted quantizer. It is plain data: store it beside its codes, with serde. It is checked when it is read.
///
/// Methods panic if given vectors of another dimension, a code shorter than [`Encoder::code_len`], or a query that
/// another encoder prepared. Those that start with `try_` give an [`Error`] instead, and also refuse NaN and infinity.
/// Any bytes of the right length are safe to pass as a code.
#[derive(Clone, Debug, Serialize)]
pub struct Encoder {
    encoding: Encoding,
    code_len: usize,
    pub(crate) dim: usize,
    pub(crate) metric: Metric,
    pub(crate) scheme: Scheme,
    #[serde(skip)]
    pub(crate) stamp: Stamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Scheme<R = Refined> {
    F32,
    F16,
    Grid(Grid),
    Residual(Box<Residual>),
    Refined(Box<R>),
}

/// The two encoders of `rabitq-refined`, and the distance within which the second is consulted.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Refined {
    pub(crate) coarse: Encoder,
    pub(crate) fallback: Encoder,
    pub(crate) tau: f32,
}

/// A hash of all that a prepared query depends on. Encoders with equal stamps can use each other's queries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stamp(u64);

/// Whether there can be an encoder of this kind.
pub(crate) fn check_shape(encoding: Encoding, dim: usize, metric: Metric, is_rotated: bool) -> Result<(), Error> {
    // Parsing its own name checks the bits of an encoding that was built by hand.
    encoding.to_string().parse::<Encoding>()?;
    if !(1..=MAX_DIM).contains(&dim) {
        return Err(Error::Dimension(dim));
    }
    let keeps_axes = match encoding {
        Encoding::F32 | Encoding::F16 => true,
        Encoding::Scalar(_) | Encoding::GlobalScalar(_) => !is_rotated,
        _ => false,
    };
    if metric == Metric::L1 && !keeps_axes {
        return Err(Error::UnsupportedMetric { encoding: encoding.to_string() });
    }
    Ok(())
}

impl Encoder {
    /// Fits an encoder for vectors of dimension `dim`.
    ///
    /// `sample` holds rows like the data. Only global ranges, residual codes and `rabitq-refined` learn from it; for
    /// the others it may be empty.
    pub fn fit(encoding: Encoding, dim: usize, sample: &[f32], options: &EncoderOptions) -> Result<Self, Error> {
        check_shape(encoding, dim, options.metric, options.rotation.is_some())?;
        check_rows(sample, dim)?;
        let sample = &*options.metric.normalized(sample, dim);
        let scheme = match encoding {
            Encoding::F32 => Scheme::F32,
            Encoding::F16 => Scheme::F16,
            Encoding::Scalar(bits) => Scheme::Grid(Grid::scalar(bits, dim, options)),
            Encoding::GlobalScalar(bits) => Scheme::Grid(Grid::global(bits, dim, sample, options)?),
            Encoding::Sketch(bits) => Scheme::Grid(Grid::sketch(bits, dim, options)?),
            Encoding::RaBitQ(bits) => Scheme::Grid(Grid::rabitq(bits, dim, options)),
            Encoding::Refined => Scheme::Refined(Box::new(Refined::fit(dim, sample, options)?)),
            Encoding::Residual(bits) => Scheme::Residual(Box::new(Residual::fit(bits, dim, sample, options)?)),
        };
        Ok(Self::assemble(encoding, dim, options.metric, scheme))
    }

    pub(crate) fn assemble(encoding: Encoding, dim: usize, metric: Metric, scheme: Scheme) -> Self {
        let encoder = Self { encoding, code_len: 0, dim, metric, scheme, stamp: Stamp::default() };
        Self { code_len: encoder.measure_code(), stamp: encoder.make_stamp(), ..encoder }
    }

    pub(crate) fn make_stamp(&self) -> Stamp {
        let mut hasher = DefaultHasher::new();
        (self.encoding, self.dim, self.metric, self.width()).hash(&mut hasher);
        if let Some(rotation) = self.grid().and_then(|grid| grid.rotation.as_ref()) {
            hasher.write(bytemuck::cast_slice(rotation.numbers()));
        }
        if let Scheme::Refined(refined) = &self.scheme {
            (refined.coarse.stamp, refined.fallback.stamp).hash(&mut hasher);
        }
        Stamp(hasher.finish())
    }

    /// It costs one comparison, however many codes the query then meets.
    #[inline]
    pub(crate) fn check_stamp(&self, stamp: Stamp) -> Result<(), Error> {
        if stamp == self.stamp { Ok(()) } else { Err(Error::ForeignQuery) }
    }

    pub(crate) fn check_dim(&self, vector: &[f32]) -> Result<(), Error> {
        match vector.len() == self.dim {
            true => Ok(()),
            false => Err(Error::WrongDimension { expected: self.dim, found: vector.len() }),
        }
    }

    /// The kind of code.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The vectors' dimension.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The similarity that it estimates.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The bytes of one vector's code.
    #[inline]
    pub fn code_len(&self) -> usize {
        self.code_len
    }

    fn measure_code(&self) -> usize {
        let square = if self.stores_square() { 4 } else { 0 };
        match &self.scheme {
            Scheme::F32 => 4 * self.dim,
            Scheme::F16 => 2 * self.dim,
            Scheme::Grid(grid) => grid.code_len() + square,
            Scheme::Residual(residual) => residual.code_len() + square,
            Scheme::Refined(refined) => refined.coarse.code_len() + refined.fallback.code_len(),
        }
    }

    /// The levels under this encoder's codes, if it has one set of them.
    #[inline]
    pub(crate) fn grid(&self) -> Option<&Grid> {
        match &self.scheme {
            Scheme::Grid(grid) => Some(grid),
            Scheme::Residual(residual) => Some(&residual.grid),
            _ => None,
        }
    }

    /// Under L2, levels estimate the dot product, and the code ends with the vector's exact squared length.
    #[inline]
    pub(crate) fn stores_square(&self) -> bool {
        self.metric == Metric::L2 && self.grid().is_some()
    }

    #[inline]
    pub(crate) fn square(&self, code: &[u8]) -> f32 {
        f32::from_le_bytes(bytes_at(code, self.code_len() - 4))
    }

    /// The codes of the rows of `vectors`, one after another. `f16` holds values beyond its range at its limit.
    pub fn encode(&self, vectors: &[f32]) -> Vec<u8> {
        let vectors = &*self.metric.normalized(vectors, self.dim);
        let mut codes = vec![0; vectors.len() / self.dim * self.code_len()];
        let pairs = vectors.chunks_exact(self.dim).zip(codes.chunks_exact_mut(self.code_len()));
        let mut scratch = Scratch::default();
        match &self.scheme {
            Scheme::F32 => codes.copy_from_slice(bytemuck::cast_slice(vectors)),
            Scheme::F16 => {
                let clamped: Vec<f32> = vectors.iter().map(|x| x.clamp(f16::MIN.into(), f16::MAX.into())).collect();
                let mut halves = vec![f16::ZERO; vectors.len()];
                halves.convert_from_f32_slice(&clamped);
                codes.copy_from_slice(bytemuck::cast_slice(&halves));
            }
            Scheme::Grid(grid) => pairs.for_each(|(vector, code)| grid.encode(vector, code, &mut scratch)),
            Scheme::Residual(residual) => pairs
                .zip(residual.codebook.assign(vectors))
                .for_each(|((vector, code), id)| residual.encode(vector, id, code, &mut scratch)),
            Scheme::Refined(refined) => pairs.for_each(|(vector, code)| {
                code.copy_from_slice(&[refined.coarse.encode(vector), refined.fallback.encode(vector)].concat());
            }),
        }
        if self.stores_square() {
            for (vector, code) in vectors.chunks_exact(self.dim).zip(codes.chunks_exact_mut(self.code_len())) {
                code[self.code_len() - 4..].copy_from_slice(&active().dot(vector, vector).to_le_bytes());
            }
        }
        codes
    }

    /// The vectors that `codes` stand for, one after another.
    pub fn decode(&self, codes: &[u8]) -> Vec<f32> {
        let mut vectors = vec![0.0; codes.len() / self.code_len() * self.dim];
        let mut scratch = Scratch::default();
        for (code, vector) in codes.chunks_exact(self.code_len()).zip(vectors.chunks_exact_mut(self.dim)) {
            self.decode_one(code, vector, &mut scratch);
        }
        vectors
    }

    fn decode_one(&self, code: &[u8], vector: &mut [f32], scratch: &mut Scratch) {
        match &self.scheme {
            Scheme::F32 => bytemuck::cast_slice_mut(vector).copy_from_slice(&code[..4 * self.dim]),
            Scheme::F16 => match bytemuck::try_cast_slice::<u8, f16>(&code[..2 * self.dim]) {
                Ok(halves) => halves.convert_to_f32_slice(vector),
                Err(_) => bytemuck::pod_collect_to_vec::<u8, f16>(&code[..2 * self.dim]).convert_to_f32_slice(vector),
            },
            Scheme::Grid(grid) => grid.decode(code, vector, scratch),
            Scheme::Residual(residual) => residual.decode(code, vector, scratch),
            Scheme::Refined(refined) => refined.fallback.decode_one(refined.split(code).1, vector, scratch),
        }
    }

    /// The dimension that queries and codes meet in: a rotation's, if there is one.
    pub(crate) fn width(&self) -> usize {
        self.grid().map_or(self.dim, |grid| grid.width)
    }

    /// Vectors in [`Encoder::width`] dimensions.
    pub(crate) fn project(&self, vectors: &[f32]) -> Vec<f32> {
        self.grid().map_or_else(|| vectors.to_vec(), |grid| grid.project(vectors, self.dim))
    }

    /// Decodes to [`Encoder::width`] dimensions.
    pub(crate) fn decode_projected(&self, code: &[u8], values: &mut [f32], scratch: &mut Scratch) {
        if let Scheme::Grid(grid) = &self.scheme {
            grid.decode_projected(code, values, scratch);
        } else {
            self.decode_one(code, values, scratch);
        }
    }
}
