//! Encoders, rotations and k-means against exact arithmetic.

use mv_quant::internal::*;
use mv_quant::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Gaussian rows. Skewed ones have uneven spreads, heavy tails and an offset.
fn rows(count: usize, dim: usize, skewed: bool, seed: u64) -> Vec<f32> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let value = |at: usize| {
        let z: f32 = rng.sample(StandardNormal);
        if skewed { (z.powi(3) + 1.0) / (1 + at % dim) as f32 } else { z }
    };
    (0..count * dim).map(value).collect()
}

fn exact(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    let sum = |term: fn(f64, f64) -> f64| a.iter().zip(b).map(|(a, b)| term((*a).into(), (*b).into())).sum::<f64>();
    (match metric {
        Metric::Dot => sum(|a, b| a * b),
        Metric::Cosine => sum(|a, b| a * b) / (sum(|a, _| a * a) * sum(|_, b| b * b)).sqrt(),
        Metric::L2 => -sum(|a, b| (a - b).powi(2)),
        Metric::L1 => -sum(|a, b| (a - b).abs()),
    }) as f32
}

fn fit(name: &str, dim: usize, sample: &[f32], options: EncoderOptions) -> Encoder {
    Encoder::fit(name.parse().unwrap(), dim, sample, &options).unwrap()
}

/// Over many rotations of one pair: the mean error in deviations of that mean, and how often the bound held.
fn bias_and_coverage(name: &str, dim: usize, skewed: bool, symmetric: bool, projections: Option<usize>) -> (f32, f32) {
    const TRIALS: u64 = 1500;
    let x = rows(1, dim, skewed, 1);
    let query: Vec<f32> = rows(1, dim, skewed, 2).iter().zip(&x).map(|(noise, x)| noise + 0.5 * x).collect();
    let (mut sum, mut squares, mut covered) = (0.0, 0.0, 0);
    for seed in 0..TRIALS {
        let encoder = fit(name, dim, &[], EncoderOptions { seed, projections, ..Default::default() });
        let code = encoder.encode(&x);
        let prepared = if symmetric {
            encoder.prepare_code(&encoder.encode(&query), Precision::Fast)
        } else {
            encoder.prepare(&query)
        };
        let error = encoder.similarity(&prepared, &code) - exact(Metric::Dot, &query, &x);
        (sum, squares) = (sum + error, squares + error * error);
        covered += u32::from(error.abs() <= encoder.error_bound(&prepared, &code));
    }
    (sum / squares.sqrt(), covered as f32 / TRIALS as f32)
}

#[test]
fn rabitq_is_unbiased_and_its_bound_covers() {
    for (bits, dim, skewed) in (1..=8).flat_map(|bits| [(bits, 128, false), (bits, 128, true), (bits, 150, true)]) {
        let (bias, coverage) = bias_and_coverage(&format!("rabitq{bits}"), dim, skewed, false, None);
        assert!(bias.abs() < 3.5 && coverage >= 0.93, "{bits} bits, {dim}, {skewed}: {bias}, {coverage}");
    }
}

#[test]
fn sketch_and_code_to_code_bounds_cover() {
    for name in ["sketch1", "sketch2", "sketch4", "sketch8", "rabitq1", "rabitq4"] {
        for (symmetric, projections) in [(false, None), (true, None), (false, Some(32)), (false, Some(256))] {
            let (_, coverage) = bias_and_coverage(name, 96, true, symmetric, projections);
            assert!(coverage >= 0.93, "{name}, {symmetric}, {projections:?}: {coverage}");
        }
    }
}

fn squared_error(encoder: &Encoder, vectors: &[f32]) -> f32 {
    exact(Metric::L2, &encoder.decode(&encoder.encode(vectors)), vectors) / -exact(Metric::Dot, vectors, vectors)
}

#[test]
fn a_trellis_beats_plain_rounding_and_decodes_to_what_it_chose() {
    for dim in [7, 32, 100, 128] {
        let vectors = rows(300, dim, false, 3);
        let codebook = Some(Codebook::train(&vectors, dim, 1, 0));
        for bits in [2, 3] {
            let trellis = fit(
                &format!("residual{bits}"),
                dim,
                &vectors,
                EncoderOptions { codebook: codebook.clone(), ..Default::default() },
            );
            for (vector, code) in vectors.chunks(dim).zip(trellis.encode(&vectors).chunks(trellis.code_len())) {
                let error = vector.iter().zip(trellis.decode(code)).map(|(x, y)| (x - y).powi(2)).sum::<f32>().sqrt();
                assert!((0.99..=1.001).contains(&(error / trellis.code_error(code))));
            }
            let plain = fit(&format!("rabitq{bits}"), dim, &vectors, Default::default());
            let gain = squared_error(&trellis, &vectors) / squared_error(&plain, &vectors);
            assert!(dim % 32 != 0 || gain < 0.72, "{dim} dimensions, {bits} bits: {gain}");
        }
    }
}

#[test]
fn each_bit_cuts_the_error() {
    let vectors = rows(300, 64, false, 3);
    // Residuals of up to three bits are trellis-coded, which gives them a start over the wider ones.
    for (family, widths, cut) in
        [("rabitq", 1..=8, 2.8), ("residual", 2..=3, 2.8), ("residual", 3..=4, 1.8), ("residual", 4..=8, 2.8)]
    {
        let error = |bits| squared_error(&fit(&format!("{family}{bits}"), 64, &vectors, Default::default()), &vectors);
        let errors: Vec<f32> = widths.map(error).collect();
        assert!(errors[0] < 0.7 && errors.windows(2).all(|pair| pair[1] < pair[0] / cut), "{family}: {errors:?}");
    }
}

#[test]
fn calibration_and_rotation_help_a_global_range() {
    let vectors = rows(500, 64, true, 4);
    let error = |options| squared_error(&fit("sq4-global", 64, &vectors, options), &vectors);
    let extremes = vectors.iter().fold((0f32, 0f32), |(low, high), x| (low.min(*x), high.max(*x)));
    let calibrated = error(Default::default());
    assert!(calibrated < error(EncoderOptions { range: Some(extremes), ..Default::default() }));
    assert!(error(EncoderOptions { rotation: Some(RotationKind::Hadamard), ..Default::default() }) < calibrated / 2.0);
}

#[test]
fn refined_codes_rescore_what_is_near() {
    let (dim, vectors) = (64, rows(400, 64, false, 5));
    for fallback in [Fallback::F32, Fallback::F16, Fallback::Byte] {
        let rescored = |tau| {
            let encoder = fit("rabitq-refined", dim, &vectors, EncoderOptions { fallback, tau, ..Default::default() });
            let (query, codes) = (encoder.prepare(&vectors[..dim]), encoder.encode(&vectors));
            codes.chunks(encoder.code_len()).map(|code| encoder.error_bound(&query, code) < 2.0).collect::<Vec<_>>()
        };
        assert!(rescored(Some(f32::INFINITY)).iter().all(|rescored| *rescored));
        let sampled = rescored(None);
        assert!(sampled[0] && sampled.iter().filter(|rescored| **rescored).count() < 300);
    }
}

#[test]
fn a_codebook_finds_planted_clusters() {
    let (dim, centres) = (24, rows(20, 24, false, 6));
    let noise = rows(2000, dim, false, 7);
    let vectors: Vec<f32> =
        noise.iter().zip(centres.iter().cycle()).map(|(noise, centre)| centre + 0.05 * noise).collect();
    let (codebook, flat) = (Codebook::train(&vectors, dim, 200, 0), kmeans(&vectors, dim, 120, 8, 0));
    for (centroids, ids) in [(codebook.centroids(), codebook.assign(&vectors)), (&flat, flat.assign(&vectors))] {
        let mut centroid = vec![0.0; dim];
        for (vector, id) in vectors.chunks(dim).zip(ids) {
            centroids.decode(id as usize, &mut centroid);
            assert!(exact(Metric::L2, vector, &centroid) > -0.5);
        }
    }
}

fn one_of<T: Clone + std::fmt::Debug + 'static>(values: impl IntoIterator<Item = T>) -> impl Strategy<Value = T> {
    proptest::sample::select(values.into_iter().collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn guaranteed_bounds_always_hold(
        name in one_of(["f32", "f16", "sq2", "sq4", "sq8", "sq2-global", "sq4-global", "sq8-global", "residual2", "residual8"]),
        metric in one_of([Metric::Dot, Metric::Cosine, Metric::L2, Metric::L1]),
        rotation in one_of([None, Some(RotationKind::Qr), Some(RotationKind::Hadamard)]),
        dim in 1..80usize, skewed: bool, seed: u64, size in one_of([1e-4f32, 1.0, 1e3]),
    ) {
        // The range is fitted on other vectors, so some of these are clipped.
        let vectors: Vec<f32> = rows(12, dim, skewed, seed).iter().map(|x| x * size).collect();
        let options = EncoderOptions { metric, rotation, seed, ..Default::default() };
        let Ok(encoder) = Encoder::fit(name.parse().unwrap(), dim, &vectors[..2 * dim], &options) else {
            prop_assert_eq!(metric, Metric::L1);
            return Ok(());
        };
        let (codes, query) = (encoder.encode(&vectors), &vectors[11 * dim..]);
        let own_code = encoder.prepare_code(&encoder.encode(query), Precision::Fast);
        for prepared in [encoder.prepare(query), encoder.prepare_at(query, Precision::Fine), own_code] {
            for (vector, code) in vectors.chunks(dim).zip(codes.chunks(encoder.code_len())) {
                let error = (encoder.similarity(&prepared, code) - exact(metric, query, vector)).abs();
                prop_assert!(error <= encoder.error_bound(&prepared, code), "{error} > {}", encoder.error_bound(&prepared, code));
            }
        }
    }

    #[test]
    fn many_vectors_score_as_each_does(
        encoding in one_of(Encoding::all()), metric in one_of([Metric::Dot, Metric::Cosine, Metric::L2]),
        precision in one_of([Precision::Fast, Precision::Fine]),
        dim in 1..140usize, lanes in 1..35usize, count in 1..60usize, symmetric: bool, seed: u64,
    ) {
        let (vectors, query) = (rows(count, dim, false, seed), rows(lanes, dim, false, !seed));
        let options = EncoderOptions { metric, tau: Some(f32::INFINITY), ..Default::default() };
        let stored = postcard::to_stdvec(&Encoder::fit(encoding, dim, &vectors, &options).unwrap()).unwrap();
        let encoder: Encoder = postcard::from_bytes(&stored).unwrap();
        let codes = encoder.encode(&vectors);
        let many = match symmetric {
            true => encoder.prepare_many_codes(&encoder.encode(&query), precision),
            false => encoder.prepare_many(&query, precision),
        };
        let lists = encoder.similarity_lists(&many, &codes);
        let size = if metric == Metric::Cosine { 1.0 } else { dim as f32 + 8.0 };
        for (query, list) in query.chunks(dim).zip(&lists) {
            let one = if symmetric { encoder.prepare_code(&encoder.encode(query), precision) } else { encoder.prepare(query) };
            for (code, score) in codes.chunks(encoder.code_len()).zip(list) {
                prop_assert!((encoder.similarity(&one, code) - score).abs() < 0.04 * size);
                prop_assert!(!symmetric || (encoder.compare_codes(&encoder.encode(query), code) - score).abs() < 0.04 * size);
            }
        }
        let expected: f32 = lists.iter().map(|list| list.iter().copied().fold(f32::MIN, f32::max)).sum();
        let slack = if encoding == Encoding::Refined { 0.1 } else { 1e-5 };
        prop_assert!((encoder.maxsim(&many, &codes) - expected).abs() <= slack * size * lanes as f32);
    }

    #[test]
    fn rotations_keep_dot_products_and_invert(kind in one_of([RotationKind::Qr, RotationKind::Hadamard]), dim in 1..100usize, seed: u64) {
        let (rotation, original) = (Rotation::new(kind, dim, seed), rows(2, dim, false, seed));
        let mut turned = original.clone();
        turned.chunks_mut(dim).for_each(|vector| rotation.apply(vector));
        let dot = |pair: &[f32]| exact(Metric::Dot, &pair[..dim], &pair[dim..]);
        prop_assert!((dot(&turned) - dot(&original)).abs() < 1e-3);
        turned.chunks_mut(dim).for_each(|vector| rotation.invert(vector));
        prop_assert!(exact(Metric::L2, &turned, &original) > -1e-8);
    }
}

#[test]
fn an_encoder_comes_back_from_its_parts_and_not_from_fewer() {
    let sample = rows(300, 20, true, 1);
    for encoding in Encoding::all() {
        let encoder = fit(&encoding.to_string(), 20, &sample, EncoderOptions { seed: 7, ..Default::default() });
        let parts = encoder.to_parts().unwrap();
        let restored = Encoder::from_parts(parts.clone()).unwrap();
        assert!(restored.try_similarity(&encoder.prepare(&sample[..20]), &encoder.encode(&sample[..20])).is_ok());
        assert_eq!(postcard::to_stdvec(&restored), postcard::to_stdvec(&encoder), "{encoding}");
        let learns_nothing = matches!(encoding, Encoding::F32 | Encoding::F16 | Encoding::Scalar(_));
        let bare = EncoderParts { rotation: None, range: None, codebook: None, ..parts };
        assert_eq!(Encoder::from_parts(bare).is_ok(), learns_nothing, "{encoding}");
    }
    let dense = EncoderOptions { rotation: Some(RotationKind::Qr), ..Default::default() };
    assert!(fit("rabitq4", 20, &[], dense).to_parts().is_none());
}
