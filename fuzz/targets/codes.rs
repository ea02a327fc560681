//! Every encoder on any finite vectors, whose scores must be sound, and on any bytes, which must not panic.
//! Nor must an encoder that was stored with damage and still loads.
#![no_main]

use mv_fuzz::{Result, Unstructured, bytes, damaged, numbers, similarity};
use mv_quant::{Encoder, EncoderOptions, Encoding, Metric, Precision, RotationKind};

fn score_every_way(encoder: &Encoder, query: &[f32], codes: &[u8], precision: Precision) -> Vec<f32> {
    let first = &codes[..encoder.code_len()];
    let mut scores = encoder.decode(codes);
    for prepared in [encoder.prepare_at(&query[..encoder.dim()], precision), encoder.prepare_code(first, precision)] {
        for code in codes.chunks(encoder.code_len()) {
            scores.push(encoder.similarity(&prepared, code));
            let _ = (encoder.error_bound(&prepared, code), encoder.code_error(code));
        }
    }
    for prepared in [encoder.prepare_many(query, precision), encoder.prepare_many_codes(codes, precision)] {
        scores.push(encoder.maxsim(&prepared, codes));
        scores.extend(encoder.similarity_lists(&prepared, codes).concat());
    }
    scores
}

fn run(input: &mut Unstructured) -> Result<()> {
    let encoding = *input.choose(&Encoding::all().collect::<Vec<_>>())?;
    let metric = *input.choose(&[Metric::Dot, Metric::L2, Metric::Cosine])?;
    let rotation = *input.choose(&[None, Some(RotationKind::Hadamard)])?;
    let precision = *input.choose(&[Precision::Fine, Precision::Fast])?;
    let (dim, rows, lanes) = (input.int_in_range(1..=140)?, input.int_in_range(1..=20)?, input.int_in_range(1..=18)?);
    let scale = 10f32.powi(input.int_in_range(-12..=12)?);
    let vectors: Vec<f32> = numbers(input, rows * dim)?.into_iter().map(|x| x * scale).collect();
    let query = numbers(input, lanes * dim)?;
    let options = EncoderOptions { metric, rotation, ..EncoderOptions::default() };
    let encoder = Encoder::fit(encoding, dim, &vectors, &options).unwrap();

    let codes = encoder.encode(&vectors);
    assert_eq!(codes.len(), rows * encoder.code_len());
    let scores = score_every_way(&encoder, &query, &codes, precision);
    assert!(scores.iter().all(|score| score.is_finite()), "{encoding}, {metric:?}, dimension {dim}, scale {scale}");
    let is_guaranteed = matches!(encoding, Encoding::F32 | Encoding::Scalar(_) | Encoding::GlobalScalar(_));
    if is_guaranteed && metric == Metric::Dot {
        let (query, prepared) = (&query[..dim], encoder.prepare_at(&query[..dim], precision));
        for (vector, code) in vectors.chunks(dim).zip(codes.chunks(encoder.code_len())) {
            let error = (encoder.similarity(&prepared, code) - similarity(query, vector, false)).abs();
            let bound = encoder.error_bound(&prepared, code);
            assert!(error <= bound + 1e-5 * scale * dim as f32, "{encoding}: {error} is over {bound}");
        }
    }

    // Starting one byte in, so that the codes are not aligned either.
    score_every_way(&encoder, &query, &bytes(input, 1 + codes.len())?[1..], precision);

    if let Ok(loaded) = postcard::from_bytes::<Encoder>(&damaged(input, &postcard::to_stdvec(&encoder).unwrap())?) {
        let vectors = numbers(input, 2 * loaded.dim())?;
        score_every_way(&loaded, &vectors, &loaded.encode(&vectors), precision);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = run(&mut Unstructured::new(data));
});
