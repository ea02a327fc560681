//! What can go wrong.

/// The most coordinates of a vector, and the most projections of a sketch.
pub const MAX_DIM: usize = 1 << 20;

/// Why an encoder could not be made or read, or refused its input.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Error {
    /// No encoding has this `name`. The `known` ones do.
    #[error("unknown encoder {name:?}; choose from {}", known.join(", "))]
    UnknownEncoding { name: String, known: Vec<String> },
    /// The dimension is zero, or above [`MAX_DIM`].
    #[error("vectors have 1 to 1,048,576 dimensions, not {0}")]
    Dimension(usize),
    /// A slice of `numbers` does not divide into rows of `dim`.
    #[error("{numbers} numbers are not whole vectors of dimension {dim}")]
    PartialVector { numbers: usize, dim: usize },
    /// A vector has another dimension than the encoder.
    #[error("the vector has {found} dimensions, but the encoder has {expected}")]
    WrongDimension { expected: usize, found: usize },
    /// The row numbered `vector` holds an infinite `value`, or NaN.
    #[error("vector {vector} holds {value}")]
    NotFinite { vector: usize, value: f32 },
    /// The bytes `found` are not one code, or not whole codes where several are taken.
    #[error("this encoder's codes have {expected} bytes each, but {found} were given")]
    CodeLength { expected: usize, found: usize },
    /// The query was prepared for another encoding, dimension, metric or rotation.
    #[error("the query was prepared by another encoder")]
    ForeignQuery,
    /// L1 was asked of codes that do not keep the vectors' axes.
    #[error("L1 needs floats or unrotated scalar codes, which this {encoding} is not")]
    UnsupportedMetric { encoding: String },
    /// The `encoding` learns from a sample, and got neither one nor the `option` that would replace it.
    #[error("{encoding} needs a sample or a {option}")]
    NoSample { encoding: String, option: &'static str },
    /// The option `range` is of no use.
    #[error("the range {low} to {high} is empty or infinite")]
    Range { low: f32, high: f32 },
    /// The option `projections` is zero, or above [`MAX_DIM`].
    #[error("a sketch has 1 to 1,048,576 projections, not {0}")]
    Projections(usize),
    /// The option `codebook` has too many `centroids`, or a `dim` that is not the `expected` one.
    #[error("the codebook has {centroids} centroids of dimension {dim}; at most 65536 of {expected} fit")]
    Codebook { centroids: usize, dim: usize, expected: usize },
    /// A stored value contradicts itself, in the way that the text says.
    #[error("the stored encoder is damaged: {0}")]
    Damaged(&'static str),
}

/// For the calls whose `try_` twins return the error.
#[inline]
#[track_caller]
pub(crate) fn or_panic<T>(outcome: Result<T, Error>) -> T {
    match outcome {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// Whether `vectors` divide into finite rows of `dim` numbers.
pub(crate) fn check_rows(vectors: &[f32], dim: usize) -> Result<(), Error> {
    if !vectors.len().is_multiple_of(dim) {
        return Err(Error::PartialVector { numbers: vectors.len(), dim });
    }
    // A pass without an early exit vectorizes.
    if vectors.iter().fold(true, |all, x| all & x.is_finite()) {
        return Ok(());
    }
    let at = vectors.iter().take_while(|x| x.is_finite()).count();
    Err(Error::NotFinite { vector: at / dim, value: vectors[at] })
}
