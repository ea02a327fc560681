//! Kernels on two vectors. Each panics if the lengths differ.

use crate::backend::dispatch;
use crate::isa::Simd;
use crate::{Backend, LANES};

#[derive(Clone, Copy)]
enum Term {
    Product,
    SquaredGap,
    Gap,
}

impl Backend {
    /// The dot product.
    pub fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        dispatch!(self, |simd| sum_terms(simd, a, b, Term::Product))
    }

    /// The squared L2 distance.
    pub fn squared_l2(self, a: &[f32], b: &[f32]) -> f32 {
        dispatch!(self, |simd| sum_terms(simd, a, b, Term::SquaredGap))
    }

    /// The L1 distance.
    pub fn l1(self, a: &[f32], b: &[f32]) -> f32 {
        dispatch!(self, |simd| sum_terms(simd, a, b, Term::Gap))
    }

    /// How many bits differ.
    pub fn hamming(self, a: &[u8], b: &[u8]) -> u32 {
        assert_eq!(a.len(), b.len(), "the vectors' lengths differ");
        let ((a_words, a_rest), (b_words, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
        dispatch!(self, |simd| {
            let mut count = 0;
            for (a, b) in a_words.iter().zip(b_words) {
                count += (u64::from_ne_bytes(*a) ^ u64::from_ne_bytes(*b)).count_ones();
            }
            count + a_rest.iter().zip(b_rest).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>()
        })
    }
}

#[inline(always)]
fn add_term<S: Simd>(simd: S, sum: S::Floats, a: &[f32; LANES], b: &[f32; LANES], term: Term) -> S::Floats {
    let (a, b) = (simd.load(a), simd.load(b));
    match term {
        Term::Product => simd.mul_add(a, b, sum),
        Term::SquaredGap => simd.mul_add(simd.sub(a, b), simd.sub(a, b), sum),
        Term::Gap => simd.add(sum, simd.max(simd.sub(a, b), simd.sub(b, a))),
    }
}

#[inline(always)]
fn sum_terms<S: Simd>(simd: S, a: &[f32], b: &[f32], term: Term) -> f32 {
    assert_eq!(a.len(), b.len(), "the vectors' lengths differ");
    let ((a_whole, a_rest), (b_whole, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    // Two sums in turn hide the latency of the addition.
    let (mut sum, mut other) = (simd.splat(0.0), simd.splat(0.0));
    for (a, b) in a_whole.iter().zip(b_whole) {
        (sum, other) = (other, add_term(simd, sum, a, b, term));
    }
    if !a_rest.is_empty() {
        let (mut a, mut b) = ([0.0; LANES], [0.0; LANES]);
        a[..a_rest.len()].copy_from_slice(a_rest);
        b[..b_rest.len()].copy_from_slice(b_rest);
        sum = add_term(simd, sum, &a, &b, term);
    }
    let [a, b, c, d]: [wide::f32x4; 4] = bytemuck::must_cast(simd.add(sum, other));
    ((a + c) + (b + d)).reduce_add()
}
