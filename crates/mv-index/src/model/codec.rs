//! Stored codes: an encoder and the space that it works in, frozen together.

use std::borrow::Cow;

use mv_graph::Mode;
use mv_kernels::{LANES, Scores, active};
use mv_quant::{Encoder, EncoderOptions, Encoding, MultiQuery, Precision};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::Space;
use crate::constants::calibration::{ERROR_ALLOWANCE, REPLACEMENT_GAIN};
use crate::{IndexOptions, Result, seeded};

/// A squared error that only the rounding of f32 explains.
const NO_ERROR: f32 = 1e-12;

#[derive(Clone, Debug)]
pub(crate) struct Codec {
    /// None for raw vectors.
    pub(crate) space: Option<Space>,
    pub(crate) encoder: Encoder,
    /// The mean squared error, in the space, on vectors like those that it was chosen for.
    pub(crate) usual_error: f32,
}

/// A query made ready for one codec.
pub(crate) struct PreparedQuery {
    query: MultiQuery,
    factor: f32,
    offsets: Vec<f32>,
    best: Vec<Scores>,
}

impl PreparedQuery {
    #[inline]
    fn weighted_sum(&self, weights: &[f32]) -> f32 {
        let lanes = self.best.as_flattened().iter().zip(&self.offsets).zip(weights);
        lanes.map(|((best, offset), weight)| weight * (best * self.factor + offset)).sum()
    }
}

impl Codec {
    pub(crate) fn raw(options: &IndexOptions) -> Self {
        let fitting = EncoderOptions { metric: options.metric.on_cleaned(), ..EncoderOptions::default() };
        let encoder = Encoder::fit(Encoding::F32, options.dim, &[], &fitting).expect("the dimension was checked");
        Self { space: None, encoder, usual_error: 0.0 }
    }

    /// `unseen` holds vectors that the encoder was not fitted on.
    pub(crate) fn new(space: Space, encoder: Encoder, unseen: &[f32]) -> Self {
        // A change of coordinates would only add rounding to exact vectors.
        let space = (encoder.encoding() != Encoding::F32).then_some(space);
        let codec = Self { space, encoder, usual_error: 0.0 };
        Self { usual_error: codec.squared_error(unseen), ..codec }
    }

    pub(crate) fn encode(&self, mut vectors: Vec<f32>) -> Vec<u8> {
        self.space.iter().for_each(|space| space.place(&mut vectors));
        self.encoder.encode(&vectors)
    }

    pub(crate) fn decode<'a>(&self, codes: &'a [u8]) -> Cow<'a, [f32]> {
        let codes = &codes[..codes.len() - codes.len() % self.encoder.code_len()];
        match &self.space {
            None => bytemuck::try_cast_slice(codes).map_or_else(|_| self.encoder.decode(codes).into(), Cow::Borrowed),
            Some(space) => {
                let mut vectors = self.encoder.decode(codes);
                space.restore(&mut vectors);
                vectors.into()
            }
        }
    }

    /// Vectors that could be the ones behind `codes`: each is moved by its code's error, in a direction from `noise`.
    pub(crate) fn plausible_originals<'a>(&self, codes: &[u8], mut noise: impl FnMut() -> &'a [f32]) -> Vec<f32> {
        let mut vectors = self.encoder.decode(codes);
        for (vector, code) in
            vectors.chunks_exact_mut(self.encoder.dim()).zip(codes.chunks_exact(self.encoder.code_len()))
        {
            let (simd, noise) = (active(), noise());
            // The codes that presets choose keep their error orthogonal to the vector.
            let along = simd.dot(noise, vector) / simd.dot(vector, vector).max(f32::MIN_POSITIVE);
            let size = self.encoder.code_error(code) / (vector.len() as f32).sqrt();
            vector.iter_mut().zip(noise).for_each(|(x, noise)| *x += size * (noise - along * *x));
        }
        self.space.iter().for_each(|space| space.restore(&mut vectors));
        vectors
    }

    fn squared_error(&self, vectors: &[f32]) -> f32 {
        let codes = self.encode(vectors.to_vec());
        let errors = codes.chunks_exact(self.encoder.code_len()).map(|code| self.encoder.code_error(code).powi(2));
        errors.clone().sum::<f32>() / errors.len().max(1) as f32
    }

    /// Whether these vectors come out about as well as the ones that it was chosen for.
    ///
    /// Vectors that lie farther apart have their scores farther apart too, and may have errors in proportion.
    pub(crate) fn fits(&self, vectors: &[f32]) -> bool {
        let spread = self.space.as_ref().map_or(1.0, |space| space.variance(vectors).max(1.0));
        self.squared_error(vectors) <= ERROR_ALLOWANCE * self.usual_error * spread + NO_ERROR
    }

    /// The usual length of a code's error, in the space.
    pub(crate) fn error(&self) -> f32 {
        self.usual_error.sqrt()
    }

    /// About the standard deviation of the error in one query vector's similarity.
    pub(crate) fn score_error(&self, query: &PreparedQuery) -> f32 {
        // A squared distance has twice the error of the dot product in it.
        let factor = if self.encoder.metric() == mv_quant::Metric::L2 { 2.0 * query.factor } else { query.factor };
        factor * self.error() / (self.encoder.dim() as f32).sqrt()
    }

    /// A codec of another `encoding` in the same space, if that [refines](Codec::refines) this one. It needs no training.
    pub(crate) fn widened(&self, encoding: Encoding, seed: u64) -> Result<Option<Self>> {
        let Some(space) = self.space.as_ref().filter(|_| encoding != self.encoder.encoding()) else { return Ok(None) };
        let fitting = EncoderOptions { metric: self.encoder.metric(), seed, ..EncoderOptions::default() };
        let encoder = Encoder::fit(encoding, space.dim(), &[], &fitting)?;
        // Its error does not depend on a vector's direction, so random ones measure it.
        let mut vectors: Vec<f32> = seeded(seed).sample_iter(StandardNormal).take(LANES * space.dim()).collect();
        vectors.chunks_exact_mut(space.dim()).for_each(mv_quant::normalize);
        space.restore(&mut vectors);
        Ok(Some(Self::new(space.clone(), encoder, &vectors)).filter(|wider| wider.refines(self)))
    }

    /// Whether it works in the same space as `other`, with a smaller error.
    pub(crate) fn refines(&self, other: &Self) -> bool {
        self.space.is_some() && self.space == other.space && self.usual_error < other.usual_error
    }

    /// Whether it restores these vectors nearly as well as `other` does.
    pub(crate) fn rivals(&self, other: &Self, vectors: &[f32]) -> bool {
        let loss = |codec: &Self| {
            let restored = codec.decode(&codec.encode(vectors.to_vec())).into_owned();
            vectors.iter().zip(restored).map(|(x, restored)| f64::from(x - restored).powi(2)).sum::<f64>()
        };
        self.fits(vectors) && loss(self) <= REPLACEMENT_GAIN * loss(other)
    }

    pub(crate) fn prepare(&self, query: &[f32], mode: Mode, precision: Precision) -> PreparedQuery {
        let (vectors, factor, offsets) = match &self.space {
            Some(space) => {
                let placed = space.place_query(query);
                (Cow::Owned(placed.vectors), placed.factor, placed.offsets)
            }
            None => (Cow::Borrowed(query), 1.0, vec![0.0; query.len() / self.encoder.dim()]),
        };
        let query = match mode {
            Mode::Asymmetric => self.encoder.prepare_many(&vectors, precision),
            Mode::Symmetric => self.encoder.prepare_many_codes(&self.encoder.encode(&vectors), precision),
        };
        PreparedQuery { best: vec![[0.0; LANES]; query.blocks()], query, factor, offsets }
    }

    /// The weighted sum of each query vector's best similarity among `codes`, or among those `chosen`.
    #[inline]
    pub(crate) fn maxsim(
        &self,
        query: &mut PreparedQuery,
        weights: &[f32],
        codes: &[u8],
        chosen: Option<&[u32]>,
    ) -> f32 {
        query.best.fill([f32::NEG_INFINITY; LANES]);
        self.encoder.raise(&query.query, codes, chosen, &mut query.best);
        query.weighted_sum(weights)
    }

    /// The same among codes that lie apart. Meanwhile it asks memory for as many of `coming`.
    #[inline]
    pub(crate) fn maxsim_listed(
        &self,
        query: &mut PreparedQuery,
        weights: &[f32],
        codes: &[&[u8]],
        coming: &[&[u8]],
    ) -> f32 {
        query.best.fill([f32::NEG_INFINITY; LANES]);
        self.encoder.raise_listed(&query.query, codes, coming, &mut query.best);
        query.weighted_sum(weights)
    }

    /// The weighted sum of the mean of each query vector's `gamma` best similarities among `codes`.
    pub(crate) fn usim(&self, query: &mut PreparedQuery, weights: &[f32], codes: &[u8], gamma: usize) -> f32 {
        self.encoder.mean_of_best(&query.query, codes, gamma, &mut query.best);
        query.weighted_sum(weights)
    }

    /// The [edge weight](crate::similarity::edge_weight) between the query's vectors and `codes`, in one pass.
    pub(crate) fn edge_weight(&self, query: &mut PreparedQuery, codes: &[u8]) -> f32 {
        let PreparedQuery { query, factor, offsets, best } = query;
        let len = self.encoder.code_len();
        let (lanes, rows) = (offsets.len(), codes.len() / len);
        // An idle lane is never a row's best.
        let mut lifts = vec![[f32::NEG_INFINITY; LANES]; best.len()];
        lifts.as_flattened_mut().iter_mut().zip(&*offsets).for_each(|(lift, offset)| *lift = offset / *factor);
        best.fill([f32::NEG_INFINITY; LANES]);
        let mut back = 0.0;
        self.encoder.for_each_tile(query, rows, &|row| &codes[row * len..], &mut |_, scores| {
            back += active().raise_both_ways(scores, &lifts, best);
        });
        let there = best.as_flattened().iter().zip(&lifts.as_flattened()[..lanes]).map(|(best, lift)| best + lift);
        *factor * (there.sum::<f32>() / lanes as f32 + back / rows as f32) / 2.0
    }

    /// For each query vector, its similarity with each of `codes`.
    pub(crate) fn similarity_lists(&self, query: &PreparedQuery, codes: &[u8]) -> Vec<Vec<f32>> {
        let mut lists = self.encoder.similarity_lists(&query.query, codes);
        for (list, offset) in lists.iter_mut().zip(&query.offsets) {
            list.iter_mut().for_each(|score| *score = *score * query.factor + offset);
        }
        lists
    }
}
