//! Kernels on two vectors. Each panics if the lengths differ.

use bytemuck::{Pod, must_cast};

use crate::backend::dispatch;
use crate::isa::Simd;
use crate::{Backend, LANES, Measure, Scores};

/// How the numbers of a vector are stored as bytes, in the machine's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatKind {
    /// Single precision.
    F32,
    /// Half precision.
    F16,
}

#[derive(Clone, Copy)]
enum Term {
    Product,
    SquaredGap,
    Gap,
}

impl Backend {
    /// The dot product.
    #[inline]
    pub fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        dispatch!(self, |simd| sum_terms(simd, a, b, Term::Product))
    }

    /// The squared L2 distance.
    #[inline]
    pub fn squared_l2(self, a: &[f32], b: &[f32]) -> f32 {
        dispatch!(self, |simd| sum_terms(simd, a, b, Term::SquaredGap))
    }

    /// The L1 distance.
    #[inline]
    pub fn l1(self, a: &[f32], b: &[f32]) -> f32 {
        dispatch!(self, |simd| sum_terms(simd, a, b, Term::Gap))
    }

    /// Sets each `out[i]` to the score of `query` and the vector that `row(i)` starts with, which may lie anywhere.
    pub fn score_each<'a>(
        self,
        query: &[f32],
        measure: Measure,
        kind: FloatKind,
        row: &dyn Fn(usize) -> &'a [u8],
        out: &mut [f32],
    ) {
        dispatch!(self, |simd| match kind {
            FloatKind::F32 => score_rows::<_, 4>(simd, query, measure, row, out),
            FloatKind::F16 => score_rows::<_, 2>(simd, query, measure, row, out),
        })
    }

    /// How many bits differ.
    #[inline]
    pub fn hamming(self, a: &[u8], b: &[u8]) -> u32 {
        assert_eq!(a.len(), b.len(), "the vectors' lengths differ");
        dispatch!(self, enter_counting, |simd| count_differences(a, &b[..a.len()]))
    }
}

/// The compiler vectorizes this, and best if the counts are as wide as the words.
#[inline(always)]
fn count_differences(a: &[u8], b: &[u8]) -> u32 {
    let ((a_words, a_rest), (b_words, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut count = 0;
    for (a, b) in a_words.iter().zip(b_words) {
        count += u64::from((u64::from_ne_bytes(*a) ^ u64::from_ne_bytes(*b)).count_ones());
    }
    count as u32 + a_rest.iter().zip(b_rest).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>()
}

/// A stored number.
trait Number: Pod {
    fn load<S: Simd>(simd: S, numbers: &[Self; LANES]) -> S::Floats;
}

impl Number for f32 {
    #[inline(always)]
    fn load<S: Simd>(simd: S, numbers: &Scores) -> S::Floats {
        simd.load(numbers)
    }
}

impl Number for [u8; 4] {
    #[inline(always)]
    fn load<S: Simd>(simd: S, numbers: &[Self; LANES]) -> S::Floats {
        simd.load(&must_cast(*numbers))
    }
}

impl Number for [u8; 2] {
    #[inline(always)]
    fn load<S: Simd>(simd: S, numbers: &[Self; LANES]) -> S::Floats {
        simd.widen(&must_cast(*numbers))
    }
}

#[inline(always)]
fn score_rows<'a, S: Simd, const BYTES: usize>(
    simd: S,
    query: &[f32],
    measure: Measure,
    row: &dyn Fn(usize) -> &'a [u8],
    out: &mut [f32],
) where
    [u8; BYTES]: Number,
{
    for (at, out) in out.iter_mut().enumerate() {
        let numbers = &row(at).as_chunks::<BYTES>().0[..query.len()];
        *out = match measure {
            Measure::Dot => sum_terms(simd, query, numbers, Term::Product),
            Measure::L2 => -sum_terms(simd, query, numbers, Term::SquaredGap),
        };
    }
}

#[inline(always)]
fn add_term<S: Simd>(simd: S, sum: S::Floats, a: S::Floats, b: S::Floats, term: Term) -> S::Floats {
    match term {
        Term::Product => simd.mul_add(a, b, sum),
        Term::SquaredGap => simd.mul_add(simd.sub(a, b), simd.sub(a, b), sum),
        Term::Gap => simd.add(sum, simd.max(simd.sub(a, b), simd.sub(b, a))),
    }
}

/// The numbers after the last whole register's, among zeros.
#[inline(always)]
fn load_rest<S: Simd, N: Number>(simd: S, numbers: &[N]) -> S::Floats {
    const FROM_THE_END: Scores = [15., 14., 13., 12., 11., 10., 9., 8., 7., 6., 5., 4., 3., 2., 1., 0.];
    let Some(last) = numbers.last_chunk() else {
        let mut padded = [N::zeroed(); LANES];
        padded[..numbers.len()].copy_from_slice(numbers);
        return N::load(simd, &padded);
    };
    // Reading some again and masking them is much faster than a copy.
    let rest = simd.splat((numbers.len() % LANES) as f32);
    simd.select_greater(rest, simd.load(&FROM_THE_END), N::load(simd, last), simd.splat(0.0))
}

#[inline(always)]
fn sum_terms<S: Simd, N: Number>(simd: S, a: &[f32], b: &[N], term: Term) -> f32 {
    assert_eq!(a.len(), b.len(), "the vectors' lengths differ");
    // Two sums in turn hide the latency of the addition.
    let (mut sum, mut other) = (simd.splat(0.0), simd.splat(0.0));
    for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        (sum, other) = (other, add_term(simd, sum, simd.load(a), N::load(simd, b), term));
    }
    if !a.len().is_multiple_of(LANES) {
        sum = add_term(simd, sum, load_rest(simd, a), load_rest(simd, b), term);
    }
    let [a, b, c, d]: [wide::f32x4; 4] = must_cast(simd.add(sum, other));
    ((a + c) + (b + d)).reduce_add()
}
