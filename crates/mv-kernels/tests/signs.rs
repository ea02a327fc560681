//! The scan of one-bit codes and the taking of its best, on every back end of this processor, against naive oracles.

use mv_kernels::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Scales and offsets are multiples of a quarter, which they keep exactly.
fn check_signs(dim: usize, query: &[f32], values: &[f32]) {
    let (count, lines) = (values.len() / dim, sign_block_lines(dim));
    let factors = |at: usize| (0.25 * (1 + at % 7) as f32, 0.25 * (at % 5) as f32 - 0.5);
    let mut blocks = vec![[0; 64]; count.div_ceil(LANES) * lines];
    for (at, values) in values.chunks(dim).enumerate() {
        write_signs(&mut blocks[at / LANES * lines..][..lines], at % LANES, values, factors(at).0, factors(at).1);
    }
    let bytes = ByteVector::new(query, 4);
    let terms = SignTerms { base: 0.5, weight: -2.0, slack: 0.125 };
    let largest_four = query.chunks(4).map(|four| four.iter().map(|x| x.abs()).sum::<f32>()).fold(0.0, f32::max);
    let step = largest_four / (32_767 / (padded(dim) / 4)).min(63) as f32;
    // Three deviations of the sum of the roundings, each of which is at most half a step.
    let rounding = 1.5 * (step * (dim as f32 / 4.0).sqrt() + bytes.unit() * (dim as f32).sqrt()) + 1e-3;
    for simd in Backend::available() {
        let mut scores = vec![[7.0; LANES]];
        simd.score_signs(&SignTables::new(&bytes), &blocks, terms, &mut scores);
        assert_eq!(scores[0], [7.0; LANES]);
        let (coded, empty) = scores[1..].as_flattened().split_at(count);
        assert!(empty.len() < LANES && empty.iter().all(|score| *score == f32::NEG_INFINITY));
        for (at, (score, values)) in coded.iter().zip(values.chunks(dim)).enumerate() {
            let dot: f32 = query.iter().zip(values).map(|(q, x)| if *x > 0.0 { *q } else { -q }).sum();
            let (scale, offset) = factors(at);
            let expected = terms.base + terms.weight * offset + scale * (terms.slack + dot);
            assert!((score - expected).abs() <= scale * rounding, "{}: {score} for {expected}", simd.name());
        }
    }
}

#[test]
fn the_largest_sums_of_signs_do_not_overflow() {
    for dim in [2048, 4096, 65_536] {
        check_signs(dim, &vec![1.0; dim], &[vec![1.0; dim], vec![-1.0; dim]].concat());
    }
}

fn score() -> impl Strategy<Value = f32> {
    prop_oneof![20 => -1f32..1.0, 2 => Just(0.5), 2 => Just(f32::NEG_INFINITY), 1 => -1e30f32..1e30]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn signs_score_as_their_formula_says(
        (dim, query, values) in (1..200usize, 1..40usize)
            .prop_flat_map(|(dim, count)| (Just(dim), vec(-1f32..1.0, dim), vec(-1f32..1.0, dim * count)))
    ) {
        check_signs(dim, &query, &values);
    }

    #[test]
    fn the_best_are_taken_and_the_rest_left(
        scores in vec(proptest::array::uniform16(score()), 0..300),
        count in 1..300usize,
        floor in prop_oneof![Just(f32::NEG_INFINITY), -1f32..1.2],
    ) {
        let all = scores.as_flattened();
        let reaching = all.iter().filter(|score| score.is_finite() && **score >= floor).count();
        for simd in Backend::available() {
            let (mut left, mut taken) = (scores.clone(), Vec::new());
            simd.take_best(&mut left, count, floor, &mut taken);
            prop_assert!((reaching.min(count).min(MOST_TAKEN)..=reaching).contains(&taken.len()));
            let least = taken.iter().map(|place| all[*place as usize]).fold(f32::INFINITY, f32::min);
            let expected: Vec<u32> = (0..all.len() as u32).filter(|place| all[*place as usize] >= least).collect();
            prop_assert_eq!(taken, expected);
            let kept = all.iter().map(|score| if *score >= least { f32::NEG_INFINITY } else { *score });
            prop_assert!(left.as_flattened().iter().copied().eq(kept));
        }
    }
}
