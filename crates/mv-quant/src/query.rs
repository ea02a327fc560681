//! One query vector against codes: similarities and their error bounds.

use std::f32::consts::PI;

use mv_kernels::{ByteVector, FloatKind, LevelRow, Measure, active};

use crate::encoder::{Scheme, Stamp};
use crate::error::or_panic;
use crate::grid::{Grid, Scratch};
use crate::metric::norm;
use crate::{Centroids, Encoder, Metric};

/// How finely a query meets codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Rounded to bytes, for the integer kernels.
    Fast,
    /// Left in f32 where rounding would show beside the codes' own error, from 7 bits up. `rabitq-refined` uses its
    /// fallback throughout.
    Fine,
}

/// A query vector made ready for the [`Encoder`] that prepared it.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) form: Form,
    pub(crate) length: f32,
    /// How far a query that was itself a code may be from its vector.
    error: f32,
    pub(crate) stamp: Stamp,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Floats(Vec<f32>),
    Bytes(ByteVector),
    /// The packed bits of a one-bit code.
    Signs(Vec<u8>),
    /// For the coarse code, if it is consulted, and for the fallback.
    Refined(Option<Box<Query>>, Box<Query>),
}

impl Encoder {
    /// Prepares a raw query, for asymmetric comparisons.
    pub fn prepare(&self, query: &[f32]) -> Query {
        self.prepare_at(query, Precision::Fast)
    }

    /// [`Encoder::prepare`] at a chosen precision.
    pub fn prepare_at(&self, query: &[f32], precision: Precision) -> Query {
        or_panic(self.check_dim(query));
        if let Scheme::Refined(refined) = &self.scheme {
            return self.refined_query(
                precision,
                || refined.coarse.prepare(query),
                refined.fallback.prepare_at(query, precision),
            );
        }
        let query = self.metric.normalized(query, self.dim);
        Query { form: self.form(self.project(&query), precision), length: norm(&query), error: 0.0, stamp: self.stamp }
    }

    /// Prepares a code as a query, for symmetric comparisons.
    pub fn prepare_code(&self, code: &[u8], precision: Precision) -> Query {
        if let Scheme::Refined(refined) = &self.scheme {
            let (coarse, fine) = refined.split(code);
            let fine = refined.fallback.prepare_code(fine, precision);
            return self.refined_query(precision, || refined.coarse.prepare_code(coarse, precision), fine);
        }
        if let Some(grid) = self.grid().filter(|grid| grid.bits == 1) {
            return Query {
                form: Form::Signs(grid.row(code).levels.to_vec()),
                length: self.length(grid, code),
                error: 0.0,
                stamp: self.stamp,
            };
        }
        let (values, error) = self.values_and_error(code);
        let length = if self.stores_square() { self.square(code).sqrt() } else { norm(&values) };
        Query { form: self.form(values, precision), length, error, stamp: self.stamp }
    }

    /// The width of levels to round a query for, or none if it stays in f32.
    pub(crate) fn rounding_bits(&self, precision: Precision) -> Option<u8> {
        let bits = self.grid().filter(|_| self.metric != Metric::L1)?.bits;
        let widest = if matches!(self.scheme, Scheme::Residual(_)) { bits.max(Centroids::BITS) } else { bits };
        // A residual is shorter than its vector, so its levels are as fine as wider ones.
        let fine_from = if matches!(self.scheme, Scheme::Residual(_)) { 5 } else { 7 };
        (precision == Precision::Fast || bits < fine_from).then_some(widest)
    }

    fn form(&self, projected: Vec<f32>, precision: Precision) -> Form {
        // A lone vector is rounded finely enough for 7 bits too, since its sums need no headroom.
        let is_seven = matches!(&self.scheme, Scheme::Grid(grid) if grid.bits == 7);
        match self.rounding_bits(if is_seven { Precision::Fast } else { precision }) {
            Some(bits) => Form::Bytes(ByteVector::new(&projected, bits)),
            None => Form::Floats(projected),
        }
    }

    fn length(&self, grid: &Grid, code: &[u8]) -> f32 {
        if self.stores_square() { self.square(code).sqrt() } else { grid.length_of_signs(code) }
    }

    /// The estimated similarity of a query and the vector behind a code.
    pub fn similarity(&self, query: &Query, code: &[u8]) -> f32 {
        let mut out = [0.0];
        self.similarities(query, |_| code, &mut out);
        out[0]
    }

    /// The estimated similarity of the vectors behind two codes. One-bit codes compare by Hamming distance.
    pub fn compare_codes(&self, a: &[u8], b: &[u8]) -> f32 {
        self.similarity(&self.prepare_code(a, Precision::Fast), b)
    }

    /// Sets each `out[i]` to the similarity of the query and `code(i)`.
    #[inline]
    pub fn similarities<'a>(&self, query: &Query, code: impl Fn(usize) -> &'a [u8] + Copy, out: &mut [f32]) {
        or_panic(self.check_stamp(query.stamp));
        match (&query.form, &self.scheme) {
            (Form::Bytes(bytes), Scheme::Grid(grid)) => {
                let read = grid.reader();
                active().dot_packed(
                    bytes,
                    grid.bits,
                    #[inline(always)]
                    move |at| read(code(at)),
                    out,
                );
                self.dots_to_similarities(query, code, out);
            }
            _ => self.other_similarities(query, &code, out),
        }
    }

    fn other_similarities<'a>(&self, query: &Query, code: &dyn Fn(usize) -> &'a [u8], out: &mut [f32]) {
        match (&query.form, &self.scheme) {
            (Form::Bytes(bytes), Scheme::Residual(residual)) => {
                let mut bases = vec![0.0; out.len()];
                active().dot_levels(bytes, Centroids::BITS, |at| residual.centroid_row(code(at)), &mut bases);
                let mut scratch = Scratch::default();
                let row = residual.grid.unpack(out.len(), code, &mut scratch);
                active().dot_levels(
                    bytes,
                    residual.grid.level_bits(),
                    |at| LevelRow { bias: bases[at], ..row(at) },
                    out,
                );
            }
            (Form::Signs(signs), Scheme::Grid(grid)) => {
                for (at, out) in out.iter_mut().enumerate() {
                    let angle = PI * active().hamming(signs, grid.row(code(at)).levels) as f32 / grid.width as f32;
                    *out = query.length * self.length(grid, code(at)) * angle.cos();
                }
            }
            (Form::Refined(coarse, fine), Scheme::Refined(refined)) => {
                let Some(coarse) = coarse else {
                    return refined.fallback.similarities(fine, |at| refined.split(code(at)).1, out);
                };
                refined.coarse.similarities(coarse, |at| refined.split(code(at)).0, out);
                for (at, out) in out.iter_mut().enumerate() {
                    if refined.is_open(coarse, code(at), *out, refined.tau) {
                        *out = refined.fallback.similarity(fine, refined.split(code(at)).1);
                    }
                }
            }
            (Form::Floats(floats), Scheme::F32 | Scheme::F16) if self.metric != Metric::L1 => {
                let measure = if self.metric == Metric::L2 { Measure::L2 } else { Measure::Dot };
                let kind = if matches!(self.scheme, Scheme::F32) { FloatKind::F32 } else { FloatKind::F16 };
                active().score_each(floats, measure, kind, code, out);
            }
            (Form::Floats(floats), _) => {
                let metric = if self.stores_square() { Metric::Dot } else { self.metric };
                let (mut values, mut scratch) = (Vec::new(), Scratch::default());
                for (at, out) in out.iter_mut().enumerate() {
                    let stored = self.in_place(code(at), 1).unwrap_or_else(|| {
                        values.resize(self.width(), 0.0);
                        self.decode_projected(code(at), &mut values, &mut scratch);
                        &values
                    });
                    *out = metric.of_normalized(floats, stored);
                }
            }
            _ => unreachable!("the stamp vouches for the form"),
        }
        self.dots_to_similarities(query, code, out);
    }

    /// `count` f32 codes as they lie, if they are aligned.
    pub(crate) fn in_place<'a>(&self, codes: &'a [u8], count: usize) -> Option<&'a [f32]> {
        matches!(self.scheme, Scheme::F32).then(|| bytemuck::try_cast_slice(&codes[..count * 4 * self.dim]).ok())?
    }

    #[inline]
    fn dots_to_similarities<'a>(&self, query: &Query, code: impl Fn(usize) -> &'a [u8], out: &mut [f32]) {
        if self.stores_square() {
            for (at, out) in out.iter_mut().enumerate() {
                *out = 2.0 * *out - self.square(code(at)) - query.length * query.length;
            }
        }
    }

    /// The length of the difference between a code and the vector behind it, or a little more.
    pub fn code_error(&self, code: &[u8]) -> f32 {
        match &self.scheme {
            Scheme::Refined(refined) => refined.fallback.code_error(refined.split(code).1),
            _ => self.grid().map_or_else(|| self.values_and_error(code).1, |grid| grid.error(code)),
        }
    }

    fn values_and_error(&self, code: &[u8]) -> (Vec<f32>, f32) {
        let mut values = vec![0.0; self.width()];
        self.decode_projected(code, &mut values, &mut Scratch::default());
        let error = match (&self.scheme, self.grid()) {
            (_, Some(grid)) => grid.error(code),
            (Scheme::F16, _) if values.iter().any(|x| x.abs() >= half::f16::MAX.into()) => f32::INFINITY,
            // Half a unit in the last place, of normal and of subnormal numbers.
            (Scheme::F16, _) => norm(&values) / 2047.0 + (self.dim as f32).sqrt() * 3e-8,
            _ => 0.0,
        };
        (values, error)
    }

    /// How far [`Encoder::similarity`] can be from the exact similarity of the two original vectors.
    ///
    /// The crate's table says for which encoders the bound is guaranteed, and for which it is probable.
    pub fn error_bound(&self, query: &Query, code: &[u8]) -> f32 {
        or_panic(self.check_stamp(query.stamp));
        let to_metric = if self.metric == Metric::L2 { 2.0 } else { 1.0 };
        match (&query.form, &self.scheme) {
            (Form::Refined(coarse, fine), Scheme::Refined(refined)) => {
                let (coarse_code, fine_code) = refined.split(code);
                let closed = |coarse: &&Query| {
                    !refined.is_open(coarse, code, refined.coarse.similarity(coarse, coarse_code), refined.tau)
                };
                match coarse.as_deref().filter(closed) {
                    Some(coarse) => refined.coarse.error_bound(coarse, coarse_code),
                    None => refined.fallback.error_bound(fine, fine_code),
                }
            }
            // Each bit differs with probability angle / pi, so the angle's deviation is at most pi / (2 sqrt(bits)).
            (Form::Signs(_), Scheme::Grid(grid)) => {
                to_metric * query.length * self.length(grid, code) * 1.9 * PI / (2.0 * (grid.width as f32).sqrt())
            }
            // Rounding the query is lost beside one bit's error, which spares decoding.
            (_, Scheme::Grid(grid)) if grid.bits == 1 => {
                to_metric * grid.error_share() * query.length * grid.error(code)
            }
            _ => self.bound_from_values(query, code, to_metric),
        }
    }

    fn bound_from_values(&self, query: &Query, code: &[u8], to_metric: f32) -> f32 {
        let (values, error) = self.values_and_error(code);
        let (length, errors) = (norm(&values), error + query.error);
        // What f32 arithmetic itself can lose, relative to the size of the terms.
        let arithmetic = 1e-5;
        if self.metric == Metric::L1 {
            return (self.dim as f32).sqrt() * (errors + arithmetic * (length + query.length));
        }
        let squares = if self.metric == Metric::L2 { (length + query.length).powi(2) } else { length * query.length };
        if self.metric == Metric::L2 && !self.stores_square() {
            return errors * (2.0 * (length + query.length) + errors) + arithmetic * squares;
        }
        let share = self.grid().map_or(1.0, Grid::error_share);
        let rounding = match &query.form {
            // Each coordinate is off by half a unit at most; the errors cancel as the codes' own do.
            Form::Bytes(bytes) => bytes.unit() / 2.0 * (values.len() as f32).sqrt() * length,
            _ => 0.0,
        };
        let coding = (query.length + query.error) * error + query.error * length;
        to_metric * (share * (coding + rounding) + query.error * error) + arithmetic * squares
    }

    fn refined_query(&self, precision: Precision, coarse: impl FnOnce() -> Query, fine: Query) -> Query {
        let coarse = (precision == Precision::Fast).then(|| Box::new(coarse()));
        Query { length: fine.length, error: fine.error, stamp: self.stamp, form: Form::Refined(coarse, Box::new(fine)) }
    }
}
