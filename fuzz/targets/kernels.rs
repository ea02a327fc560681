//! The kernels of every back end of this processor against naive oracles.
#![no_main]

use mv_fuzz::{Result, Unstructured, assert_close, bytes, maxsim, numbers, similarity};
use mv_kernels::{Backend, ByteLanes, ByteVector, FloatLanes, LANES, LevelRow, Measure, pack, packed_len, padded};

fn check_floats(query: &[f32], rows: &[f32], dim: usize) {
    let (a, b) = (&query[..dim], &rows[..dim]);
    let original = &rows[..1 << rows.len().min(64).ilog2()];
    for simd in Backend::available() {
        assert_close(simd.dot(a, b), similarity(a, b, false), 0.0);
        assert_close(-simd.squared_l2(a, b), similarity(a, b, true), 0.0);
        assert_close(simd.l1(a, b), a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum(), 0.0);
        for (measure, is_l2) in [(Measure::Dot, false), (Measure::L2, true)] {
            let found = simd.maxsim(&FloatLanes::new(query, dim, measure), rows);
            assert_close(found, maxsim(query, rows, dim, is_l2), 0.0);
        }
        let mut transformed = original.to_vec();
        simd.hadamard(&mut transformed);
        for (i, found) in transformed.into_iter().enumerate() {
            let signed = original.iter().enumerate().map(|(j, x)| if (i & j).count_ones() % 2 == 0 { *x } else { -x });
            assert_close(found, signed.sum(), 0.0);
        }
    }
}

fn check_levels(query: &[f32], levels: &[u8], dim: usize, bits: u8) {
    let (width, packed_width) = (padded(dim), packed_len(dim, bits));
    let count = levels.len() / width;
    let row = |at: usize| LevelRow { levels: &levels[at * width..][..width], scale: 0.02, shift: 0.1, bias: 0.5 };
    let value = |level: &u8| 0.02 * (f32::from(*level) - ((1 << bits) - 1) as f32 / 2.0) + 0.1;
    let values: Vec<f32> = levels.iter().map(value).collect();
    // The only error allowed is that of rounding the query to whole units.
    let check = |found: f32, vector: &[f32], unit: f32, at: usize| {
        let values = &values[at * width..][..dim];
        let slack = unit / 2.0 * values.iter().map(|x| x.abs()).sum::<f32>();
        assert_close(found, similarity(vector, values, false) + 0.5, slack);
    };
    let mut packed = vec![0; count * packed_width];
    pack(levels, bits, &mut packed);
    let (lanes, single) = (ByteLanes::new(query, dim, bits), ByteVector::new(&query[..dim], bits));
    for simd in Backend::available() {
        let mut unpacked = vec![0; levels.len()];
        simd.unpack(&packed, bits, &mut unpacked);
        assert_eq!(unpacked, levels);

        let mut scores = vec![[0.0; LANES]; lanes.blocks() * count];
        simd.score_levels(&lanes, bits, count, row, &mut scores);
        for (lane, vector) in query.chunks(dim).enumerate() {
            (0..count)
                .for_each(|at| check(scores[lane / LANES * count + at][lane % LANES], vector, lanes.unit(lane), at));
        }
        let mut dots = vec![0.0; count];
        let packed_row = |at: usize| LevelRow { levels: &packed[at * packed_width..][..packed_width], ..row(at) };
        simd.dot_packed(&single, bits, packed_row, &mut dots);
        dots.into_iter().enumerate().for_each(|(at, found)| check(found, &query[..dim], single.unit(), at));

        let (a, b) = (&levels[..dim], &levels[levels.len() - dim..]);
        assert_eq!(simd.hamming(a, b), a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>());
    }
}

fn run(input: &mut Unstructured) -> Result<()> {
    let (dim, lanes, rows) = (input.int_in_range(1..=200)?, input.int_in_range(1..=34)?, input.int_in_range(1..=14)?);
    let bits = input.int_in_range(1..=8)?;
    let query = numbers(input, lanes * dim)?;
    check_floats(&query, &numbers(input, rows * dim)?, dim);
    let levels: Vec<u8> = bytes(input, rows * padded(dim))?.into_iter().map(|byte| byte >> (8 - bits)).collect();
    check_levels(&query, &levels, dim, bits);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});
