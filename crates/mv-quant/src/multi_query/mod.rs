//! Many query vectors, made ready for MaxSim.

mod scoring;

use mv_kernels::{ByteLanes, FloatLanes, LANES, Measure, Scores, active};

use crate::encoder::{Scheme, Stamp};
use crate::grid::Scratch;
use crate::{Encoder, Metric, Precision, Query};

/// Several query vectors made ready for the [`Encoder`] that prepared them.
#[derive(Clone, Debug)]
pub struct MultiQuery {
    lanes: Lanes,
    count: usize,
    /// Each vector's squared length.
    squares: Vec<Scores>,
    pub(crate) stamp: Stamp,
}

#[derive(Clone, Debug)]
enum Lanes {
    Bytes(ByteLanes),
    Floats(FloatLanes),
    /// For a lone vector, and for comparisons that have no lane kernel.
    Each(Vec<Query>),
    /// For the fallback of refined codes alone.
    Fallback(Box<MultiQuery>),
}

impl MultiQuery {
    /// How many blocks of [`LANES`] the vectors fill.
    #[doc(hidden)]
    pub fn blocks(&self) -> usize {
        self.count.div_ceil(LANES)
    }
}

impl Encoder {
    /// Prepares the rows of `vectors` as one raw query.
    pub fn prepare_many(&self, vectors: &[f32], precision: Precision) -> MultiQuery {
        let (vectors, count) = (self.metric.normalized(vectors, self.dim), vectors.len() / self.dim);
        let rows = vectors.chunks_exact(self.dim);
        match &self.scheme {
            Scheme::Refined(refined) if precision == Precision::Fine => {
                self.query_of(Lanes::Fallback(Box::new(refined.fallback.prepare_many(&vectors, precision))), count)
            }
            _ if self.goes_singly(count) => {
                self.query_of(Lanes::Each(rows.map(|row| self.prepare_at(row, precision)).collect()), count)
            }
            _ => self.lay_out(&self.project(&vectors), precision, rows.map(|row| active().dot(row, row))),
        }
    }

    /// Prepares consecutive codes as one query, for symmetric comparisons.
    pub fn prepare_many_codes(&self, codes: &[u8], precision: Precision) -> MultiQuery {
        let (codes, count) = (codes.chunks_exact(self.code_len()), codes.len() / self.code_len());
        if self.goes_singly(count) || self.grid().is_some_and(|grid| grid.bits == 1) {
            return self.query_of(Lanes::Each(codes.map(|code| self.prepare_code(code, precision)).collect()), count);
        }
        let (mut projected, mut scratch) = (vec![0.0; count * self.width()], Scratch::default());
        for (code, values) in codes.clone().zip(projected.chunks_exact_mut(self.width())) {
            self.decode_projected(code, values, &mut scratch);
        }
        self.lay_out(&projected, precision, codes.map(|code| self.square(code)))
    }

    fn query_of(&self, lanes: Lanes, count: usize) -> MultiQuery {
        MultiQuery { lanes, count, squares: Vec::new(), stamp: self.stamp }
    }

    fn goes_singly(&self, count: usize) -> bool {
        count == 1 || self.metric == Metric::L1 || matches!(self.scheme, Scheme::Refined(_))
    }

    fn lay_out(&self, projected: &[f32], precision: Precision, squares: impl Iterator<Item = f32>) -> MultiQuery {
        let measure = if self.metric == Metric::L2 && !self.stores_square() { Measure::L2 } else { Measure::Dot };
        let lanes = match self.rounding_bits(precision) {
            Some(bits) => Lanes::Bytes(ByteLanes::new(projected, self.width(), bits)),
            None => Lanes::Floats(FloatLanes::new(projected, self.width(), measure)),
        };
        let mut query = self.query_of(lanes, projected.len() / self.width());
        if self.stores_square() {
            query.squares.resize(query.blocks(), [0.0; LANES]);
            query.squares.as_flattened_mut().iter_mut().zip(squares).for_each(|(slot, square)| *slot = square);
        }
        query
    }
}
