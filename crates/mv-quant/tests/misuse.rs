//! Wrong input, other encoders' queries, and stored encoders: old ones and damaged ones.

use mv_quant::*;

const DIM: usize = 12;

fn vectors(count: usize) -> Vec<f32> {
    (0..count * DIM).map(|at| (at as f32).powf(1.3).sin()).collect()
}

fn fit(encoding: Encoding, options: EncoderOptions) -> Encoder {
    Encoder::fit(encoding, DIM, &vectors(40), &options).unwrap()
}

#[test]
fn impossible_encoders_are_refused() {
    let refusal = |encoding, dim, sample: &[f32], options| Encoder::fit(encoding, dim, sample, &options).unwrap_err();
    let plain = |encoding, dim, sample: &[f32]| refusal(encoding, dim, sample, EncoderOptions::default());
    assert!(matches!(plain(Encoding::Scalar(3), 2, &[]), Error::UnknownEncoding { name, .. } if name == "sq3"));
    assert!(matches!(plain(Encoding::Residual(2), 2, &[]), Error::NoSample { option: "codebook", .. }));
    assert!(matches!(plain(Encoding::F32, 2, &[0.0, 0.0, 0.0, f32::NAN]), Error::NotFinite { vector: 1, .. }));
    assert_eq!(plain(Encoding::F32, 2, &[0.0]), Error::PartialVector { numbers: 1, dim: 2 });
    assert_eq!(plain(Encoding::F32, 0, &[]), Error::Dimension(0));
    assert_eq!(plain(Encoding::RaBitQ(1), usize::MAX, &[]), Error::Dimension(usize::MAX));
    let l1 = EncoderOptions { metric: Metric::L1, ..Default::default() };
    assert!(matches!(refusal(Encoding::RaBitQ(1), 2, &[], l1), Error::UnsupportedMetric { .. }));
}

#[test]
fn wrong_vectors_and_codes_are_errors() {
    let (encoder, vector) = (fit(Encoding::RaBitQ(4), Default::default()), vectors(1));
    let (query, code) = (encoder.try_prepare(&vector).unwrap(), encoder.try_encode(&vector).unwrap());
    assert_eq!(encoder.try_similarity(&query, &code), Ok(encoder.similarity(&query, &code)));
    assert_eq!(encoder.try_prepare(&vector[1..]).unwrap_err(), Error::WrongDimension { expected: DIM, found: DIM - 1 });
    assert_eq!(encoder.try_encode(&vector[1..]), Err(Error::PartialVector { numbers: DIM - 1, dim: DIM }));
    assert_eq!(encoder.try_encode(&[f32::INFINITY; DIM]), Err(Error::NotFinite { vector: 0, value: f32::INFINITY }));
    let short = Err(Error::CodeLength { expected: code.len(), found: code.len() - 1 });
    assert_eq!(encoder.try_similarity(&query, &code[1..]), short);
    assert_eq!(encoder.try_error_bound(&query, &code[1..]), short);
    assert_eq!(encoder.try_maxsim(&encoder.try_prepare_many(&vector, Precision::Fast).unwrap(), &code[1..]), short);
}

#[test]
fn a_query_serves_only_its_own_encoder_and_copies_of_it() {
    let mut encoders: Vec<Encoder> = Encoding::all().map(|encoding| fit(encoding, Default::default())).collect();
    encoders.extend([
        fit(Encoding::RaBitQ(4), EncoderOptions { seed: 1, ..Default::default() }),
        fit(Encoding::Refined, EncoderOptions { seed: 1, ..Default::default() }),
        fit(Encoding::Refined, EncoderOptions { fallback: Fallback::F16, ..Default::default() }),
        fit(Encoding::F32, EncoderOptions { metric: Metric::Cosine, ..Default::default() }),
    ]);
    for (at, encoder) in encoders.iter().enumerate() {
        let copy: Encoder = postcard::from_bytes(&postcard::to_stdvec(encoder).unwrap()).unwrap();
        let code = copy.encode(&vectors(1));
        for (other_at, other) in encoders.iter().enumerate() {
            let (one, many) = (other.prepare(&vectors(1)), other.prepare_many(&vectors(2), Precision::Fine));
            let expected = (at != other_at).then_some(Error::ForeignQuery);
            assert_eq!(copy.try_similarity(&one, &code).err(), expected);
            assert_eq!(copy.try_error_bound(&one, &code).err(), expected);
            assert_eq!(copy.try_maxsim(&many, &code).err(), expected);
        }
    }
}

#[test]
#[should_panic = "prepared by another encoder"]
fn another_rotation_never_gives_a_score() {
    let [own, other] = [0, 1].map(|seed| fit(Encoding::RaBitQ(4), EncoderOptions { seed, ..Default::default() }));
    own.similarity(&other.prepare(&vectors(1)), &own.encode(&vectors(1)));
}

/// A query, and encoders with some codes and their scores. Release 0.1.0 wrote these files: never make them again.
type Fixture = (Vec<f32>, Vec<(Encoder, Vec<u8>, Vec<f32>)>);
const POSTCARD: &[u8] = include_bytes!("fixtures/encoders-0.1.0.postcard");
const JSON: &[u8] = include_bytes!("fixtures/encoders-0.1.0.json");

#[test]
fn encoders_of_the_first_release_load_and_score_as_they_did() {
    let binary: Fixture = postcard::from_bytes(POSTCARD).unwrap();
    assert_eq!(postcard::to_stdvec(&binary).unwrap(), POSTCARD);
    for (query, cases) in [binary, serde_json::from_slice(JSON).unwrap()] {
        for (encoder, codes, scores) in cases {
            for (code, score) in codes.chunks(encoder.code_len()).zip(scores) {
                let found = encoder.similarity(&encoder.prepare(&query), code);
                assert!((found - score).abs() < 0.01, "{}: {found} for {score}", encoder.encoding());
            }
        }
    }
}

#[test]
fn a_damaged_encoder_is_refused_or_safe_to_use() {
    let mut refused = 0;
    for (encoder, ..) in postcard::from_bytes::<Fixture>(POSTCARD).unwrap().1 {
        let stored = postcard::to_stdvec(&encoder).unwrap();
        for (at, byte) in (0..stored.len().min(500)).flat_map(|at| [0, 1, 3, 64, 255].map(|byte| (at, byte))) {
            let mut damaged = stored.clone();
            damaged[at] = byte;
            let Ok(encoder) = postcard::from_bytes::<Encoder>(&damaged) else {
                refused += 1;
                continue;
            };
            let vector = vec![0.5; encoder.dim()];
            let code = encoder.encode(&vector);
            assert!(encoder.try_similarity(&encoder.prepare(&vector), &code).is_ok());
            assert_eq!(encoder.decode(&code).len(), encoder.dim());
        }
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn encoders_cannot_be_nested_without_end() {
    let stored = postcard::to_stdvec(&fit(Encoding::Refined, Default::default())).unwrap();
    let up_to_the_coarse_encoder = &stored[..5];
    assert!(postcard::from_bytes::<Encoder>(&up_to_the_coarse_encoder.repeat(1_000_000)).is_err());
}
