//! Every kernel, on every back end of this processor, against a naive oracle.

use bytemuck::cast_slice;
use half::f16;
use mv_kernels::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn sum_of(a: &[f32], b: &[f32], term: impl Fn(f64, f64) -> f64) -> f32 {
    a.iter().zip(b).map(|(a, b)| term(f64::from(*a), f64::from(*b))).sum::<f64>() as f32
}

fn close(found: f32, expected: f32, slack: f32) -> bool {
    (found - expected).abs() <= slack + 1e-4 * (1.0 + expected.abs())
}

fn matrices() -> impl Strategy<Value = (usize, Vec<f32>, Vec<f32>)> {
    (prop_oneof![1..40usize, 120..170usize, Just(320)], 1..40usize, 1..40usize)
        .prop_flat_map(|(dim, lanes, rows)| (Just(dim), vec(-1f32..1.0, dim * lanes), vec(-1f32..1.0, dim * rows)))
}

/// Checks both integer kernels on `levels`, rows of `padded(dim)`. Rounding the query is the only error allowed.
fn check_levels(dim: usize, query: &[f32], levels: &[u8], bits: u8) {
    let count = levels.len() / padded(dim);
    let row =
        |at: usize| LevelRow { levels: &levels[at * padded(dim)..][..padded(dim)], scale: 0.02, shift: 0.1, bias: 0.5 };
    let value = |level: &u8| 0.02 * (f32::from(*level) - ((1 << bits) - 1) as f32 / 2.0) + 0.1;
    let expect = |vector: &[f32], unit: f32, at: usize| {
        let values: Vec<f32> = row(at).levels.iter().map(value).collect();
        // A coordinate within a hair of a tie may round either way.
        let ties = sum_of(vector, &values, |q, x| {
            let unit = f64::from(unit);
            if ((q / unit).abs().fract() - 0.5).abs() < 1e-3 { unit * x.abs() } else { 0.0 }
        });
        (sum_of(vector, &values, |q, x| (q / f64::from(unit)).round() * f64::from(unit) * x) + 0.5, ties + 1e-3)
    };
    let lanes = ByteLanes::new(query, dim, bits);
    let mut packed = vec![0; count * packed_len(dim, bits)];
    pack(levels, bits, &mut packed);
    for simd in Backend::available() {
        let mut unpacked = vec![0; levels.len()];
        simd.unpack(&packed, bits, &mut unpacked);
        assert_eq!(unpacked, levels, "{}", simd.name());

        let mut scores = vec![[0.0; LANES]; lanes.blocks() * count];
        simd.score_levels(&lanes, bits, count, row, &mut scores);
        let packed_row = |at| LevelRow { levels: packed.chunks(packed_len(dim, bits)).nth(at).unwrap(), ..row(at) };
        let (mut from_packed, mut best) = (scores.clone(), vec![[f32::MIN; LANES]; lanes.blocks()]);
        from_packed.fill([0.0; LANES]);
        simd.score_packed(&lanes, bits, count, packed_row, &mut from_packed);
        simd.raise_packed(&lanes, bits, count, packed_row, &mut best);
        assert_eq!(from_packed, scores);
        if lanes.blocks() == 1 {
            let mut table = vec![[0; LANES]; count];
            simd.tabulate_levels(&lanes, bits, row, [&[-1.0; LANES], &[64.0; LANES]], &mut table);
            let rounded = |scores: &Scores| scores.map(|score| ((score + 1.0) * 64.0).round_ties_even() as u8);
            assert_eq!(table, scores.iter().map(rounded).collect::<Vec<_>>());
        }
        let raised = best.as_flattened();
        let winners = simd.best_levels(&lanes, bits, count, row);
        for (lane, vector) in query.chunks(dim).enumerate() {
            let found: Vec<f32> = (0..count).map(|at| scores[lane / LANES * count + at][lane % LANES]).collect();
            let single = ByteVector::new(vector, bits);
            let mut direct = vec![0.0; count];
            simd.dot_packed(&single, bits, packed_row, &mut direct);
            let mut spread = vec![0.0; count];
            simd.dot_levels(&single, bits, row, &mut spread);
            assert_eq!(spread, direct);
            for at in 0..count {
                for (found, unit) in [(found[at], lanes.unit(lane)), (direct[at], single.unit())] {
                    let (expected, slack) = expect(vector, unit, at);
                    assert!(close(found, expected, slack), "{}: {found} for {expected}", simd.name());
                    assert!(unit < 0.1);
                }
            }
            let best = found.iter().copied().fold(f32::MIN, f32::max);
            assert_eq!(raised[lane], best);
            assert_eq!(winners[lane], (found.iter().position(|score| *score == best).unwrap() as u32, best));
        }
        assert_eq!(simd.maxsim_levels(&lanes, bits, count, row), winners.iter().map(|winner| winner.1).sum::<f32>());
    }
}

#[test]
fn extreme_levels_do_not_overflow() {
    for bits in 1..=8 {
        for sign in [1.0, -1.0] {
            check_levels(256, &[sign; 256], &[u8::MAX >> (8 - bits); 256], bits);
        }
    }
}

#[test]
fn an_unknown_back_end_is_refused_with_the_choices() {
    assert!(Backend::named("mmx").unwrap_err().to_string().contains("portable"));
    assert_eq!(Backend::named("portable").unwrap().name(), "portable");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn pairs((dim, a, b) in matrices()) {
        let (a, b) = (&a[..dim], &b[..dim]);
        let [a_bits, b_bits] = [a, b].map(|v| v.iter().map(|x| x.to_bits() as u8).collect::<Vec<_>>());
        for simd in Backend::available() {
            prop_assert!(close(simd.dot(a, b), sum_of(a, b, |a, b| a * b), 0.0));
            prop_assert!(close(simd.squared_l2(a, b), sum_of(a, b, |a, b| (a - b).powi(2)), 0.0));
            prop_assert!(close(simd.l1(a, b), sum_of(a, b, |a, b| (a - b).abs()), 0.0));
            let differing = (0..8 * dim).filter(|bit| (a_bits[bit / 8] ^ b_bits[bit / 8]) >> (bit % 8) & 1 == 1);
            prop_assert_eq!(simd.hamming(&a_bits, &b_bits) as usize, differing.count());
        }
    }

    #[test]
    fn float_lanes((dim, query, rows) in matrices(), l2: bool) {
        let halves: Vec<f16> = rows.iter().map(|x| f16::from_f32(*x)).collect();
        let rows: Vec<f32> = halves.iter().map(|x| x.to_f32()).collect();
        let score = |q, x| sum_of(q, x, |q, x| if l2 { -(q - x).powi(2) } else { q * x });
        let expected: f32 = query.chunks(dim).map(|q| rows.chunks(dim).map(|x| score(q, x)).fold(f32::MIN, f32::max)).sum();
        let measure = if l2 { Measure::L2 } else { Measure::Dot };
        let lanes = FloatLanes::new(&query, dim, measure);
        let count = rows.len() / dim;
        for simd in Backend::available() {
            prop_assert!(close(simd.maxsim(&lanes, &rows), expected, 0.0));
            prop_assert!(close(simd.maxsim_f16(&lanes, &halves), expected, 0.0));
            for (kind, bytes) in [(FloatKind::F32, cast_slice(&rows)), (FloatKind::F16, cast_slice(&halves))] {
                let (unaligned, mut each) = ([&[0u8], bytes].concat(), vec![0.0; count]);
                simd.score_each(&query[..dim], measure, kind, &|at| &unaligned[1 + at * bytes.len() / count..], &mut each);
                prop_assert!(each.iter().zip(rows.chunks(dim)).all(|(found, x)| close(*found, score(&query[..dim], x), 0.0)));
            }
            let mut scores = vec![[0.0; LANES]; lanes.blocks() * count];
            simd.score_floats(&lanes, &rows, &mut scores);
            for (lane, q) in query.chunks(dim).enumerate() {
                for (at, x) in rows.chunks(dim).enumerate() {
                    prop_assert!(close(scores[lane / LANES * count + at][lane % LANES], score(q, x), 0.0));
                }
            }
        }
    }

    #[test]
    fn levels((dim, query, rows) in matrices(), bits in 1..=8u8) {
        let count = rows.len() / dim * padded(dim);
        let levels: Vec<u8> = rows.iter().cycle().take(count).map(|x| ((x + 1.0) * 128.0) as u8 >> (8 - bits)).collect();
        check_levels(dim, &query, &levels, bits);
    }

    #[test]
    fn hadamard(values in (0..9u32).prop_flat_map(|log| vec(-1f32..1.0, 1 << log))) {
        for simd in Backend::available() {
            let mut found = values.clone();
            simd.hadamard(&mut found);
            for (i, found) in found.iter().enumerate() {
                let signs: Vec<f32> = (0..values.len()).map(|j| (-1f32).powi((i & j).count_ones() as i32)).collect();
                prop_assert!(close(*found, sum_of(&values, &signs, |a, b| a * b), 0.0));
            }
        }
    }

    #[test]
    fn hadamard_rounds(values in (4..9u32).prop_flat_map(|log| vec(-1f32..1.0, 3 << log))) {
        let (values, factors) = values.split_at(values.len() / 3);
        for simd in Backend::available() {
            let (mut found, mut expected) = (values.to_vec(), values.to_vec());
            simd.hadamard_rounds(&mut found, factors);
            for factors in factors.chunks(values.len()) {
                expected.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
                simd.hadamard(&mut expected);
            }
            prop_assert_eq!(found, expected);
        }
    }

    #[test]
    fn both_ways(blocks in 1..4usize, rows in 1..20usize, numbers in vec(-1f32..1.0, 3 * 20 * LANES)) {
        let (offsets, scores) = numbers.as_chunks::<LANES>().0[..blocks * (1 + rows)].split_at(blocks);
        let score = |lane: usize, row: usize| scores[lane / LANES * rows + row][lane % LANES];
        let lifted = |row: usize| (0..blocks * LANES).map(move |lane| score(lane, row) + offsets.as_flattened()[lane]);
        let expected: f32 = (0..rows).map(|row| lifted(row).fold(f32::MIN, f32::max)).sum();
        for simd in Backend::available() {
            let mut best = vec![[0.0; LANES]; blocks];
            prop_assert_eq!(simd.raise_both_ways(scores, offsets, &mut best), expected);
            for (lane, best) in best.as_flattened().iter().enumerate() {
                prop_assert_eq!(*best, (0..rows).map(|row| score(lane, row)).fold(0.0, f32::max));
            }
        }
    }

    #[test]
    fn tables(rows in vec(any::<TableRow>(), 1..600), slots in vec(0..650u16, 32), ids in vec(0..55u16, 0..150), rank in 1..700u32) {
        let wrapped = &rows[..1 << rows.len().ilog2()];
        let table = Table::new(&slots, wrapped);
        let row_of = |id: &u16| wrapped[usize::from(slots[usize::from(*id) % 32]) % wrapped.len()];
        let best = table.maximum(&ids);
        let floor = |best: TableRow| best.map(|best| best.saturating_sub(rank as u8 % 8));
        let exceeds = |id: &u16| row_of(id).into_iter().zip(floor(best)).any(|(score, floor)| score > floor);
        let expected: Vec<u32> = (0..).zip(&ids).filter(|(_, id)| exceeds(id)).map(|(at, _)| at).collect();
        for simd in Backend::available() {
            let mut near = Vec::new();
            simd.near_maximum(table, &ids, floor, &mut near);
            prop_assert_eq!(&near, &expected);
            let mut exceeding = Vec::new();
            simd.exceeding(&Vec::from_iter(ids.iter().map(row_of)), &floor(best), &mut exceeding);
            prop_assert_eq!(&exceeding, &expected);
        }
        let nth = nth_largest(&rows, &[rank; LANES]);
        for lane in 0..LANES {
            let reached = ids.iter().map(row_of);
            prop_assert_eq!(best[lane], reached.map(|row| row[lane]).max().unwrap_or(0));
            let mut column: Vec<u8> = rows.iter().map(|row| row[lane]).collect();
            column.sort_by(|a, b| b.cmp(a));
            prop_assert_eq!(nth[lane], column.get(rank as usize - 1).copied().unwrap_or(0));
            prop_assert_eq!(lanes_at_least(&rows[0], &best) >> lane & 1 == 1, rows[0][lane] >= best[lane]);
        }
        prop_assert_eq!(Table::weigh(best, &[3; LANES]), best.iter().map(|x| 3 * i32::from(*x)).sum::<i32>());
    }
}
