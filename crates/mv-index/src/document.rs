//! Documents and queries as users give them, and checking them.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::error::require;
use crate::limits::{MAX_MAGNITUDE, MAX_METADATA_BYTES, MAX_METADATA_DEPTH};
use crate::storage::record::Record;
use crate::{Error, Metric, Result};

/// A set of vectors under an id.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// Adding an id again replaces the document.
    pub id: String,
    /// The vectors, one after another.
    pub vectors: Vec<f32>,
    /// A JSON object, which hits return and filters test.
    pub metadata: Option<Value>,
}

impl Document {
    /// A document without metadata.
    pub fn new(id: impl Into<String>, vectors: Vec<f32>) -> Self {
        Self { id: id.into(), vectors, metadata: None }
    }

    /// The same document with this JSON object as its metadata.
    pub fn with_metadata(self, metadata: Value) -> Self {
        Self { metadata: Some(metadata), ..self }
    }
}

/// A run of padding: `(vectors before it, rows of padding)`.
pub(crate) type Gap = (u32, u32);

/// Vectors that are checked, free of padding, and of unit length under the cosine.
pub(crate) struct Cleaned<'a> {
    pub(crate) vectors: Cow<'a, [f32]>,
    pub(crate) gaps: Vec<Gap>,
    /// The largest magnitude of a coordinate, as they were given.
    pub(crate) magnitude: f32,
}

pub(crate) fn clean(vectors: &[f32], dim: usize, metric: Metric, most: usize) -> Result<Cleaned<'_>> {
    require!(
        dim > 0 && vectors.len().is_multiple_of(dim),
        "{} numbers are not whole vectors of dimension {dim}",
        vectors.len()
    );
    require!(vectors.len() / dim <= most, "it has {} vectors, and the limit is {most}", vectors.len() / dim);
    let (mut gaps, mut kept) = (Vec::<Gap>::new(), 0);
    let mut magnitude = 0f32;
    for (row, vector) in vectors.chunks_exact(dim).enumerate() {
        // The bits of magnitudes sort as they do, with NaN on top, and an integer maximum vectorizes.
        let largest = f32::from_bits(mv_kernels::active().vectorize(
            #[inline(always)]
            || vector.iter().fold(0, |largest, x| largest.max(x.abs().to_bits())),
        ));
        require!(largest.is_finite(), "vector {row} holds {}", if largest.is_nan() { "NaN" } else { "infinity" });
        require!(
            largest <= MAX_MAGNITUDE,
            "vector {row} holds a value of size {largest:e}, and the limit is {MAX_MAGNITUDE:e}"
        );
        magnitude = magnitude.max(largest);
        match gaps.last_mut() {
            _ if largest > 0.0 || metric == Metric::L2 => kept += 1,
            Some((before, rows)) if *before == kept => *rows += 1,
            _ => gaps.push((kept, 1)),
        }
    }
    let mut vectors = match gaps.iter().all(|(before, _)| *before == kept) {
        true => Cow::Borrowed(&vectors[..kept as usize * dim]),
        false => {
            vectors.chunks_exact(dim).filter(|vector| vector.iter().any(|x| *x != 0.0)).flatten().copied().collect()
        }
    };
    if metric == Metric::Cosine {
        vectors.to_mut().chunks_exact_mut(dim).for_each(mv_quant::normalize);
    }
    Ok(Cleaned { vectors, gaps, magnitude })
}

/// The row that a kept vector had among the padding.
pub(crate) fn given_row(kept: usize, gaps: &[Gap]) -> usize {
    kept + gaps.iter().take_while(|(before, _)| *before as usize <= kept).map(|(_, rows)| *rows as usize).sum::<usize>()
}

/// The metadata in a record, as an object.
pub(crate) fn fields_of(record: &Record) -> Result<Map<String, Value>> {
    let unreadable = |error| Error::Invalid(format!("the metadata of document {:?} is unreadable: {error}", record.id));
    if record.metadata.is_empty() {
        Ok(Map::new())
    } else {
        serde_json::from_slice(record.metadata).map_err(unreadable)
    }
}

/// Metadata as it is stored: compact JSON, or nothing.
pub(crate) fn metadata_bytes(metadata: Option<&Value>) -> Result<Vec<u8>> {
    fn fits(value: &Value, depth: usize) -> bool {
        match value {
            Value::Array(items) => depth > 0 && items.iter().all(|item| fits(item, depth - 1)),
            Value::Object(fields) => depth > 0 && fields.values().all(|field| fits(field, depth - 1)),
            _ => true,
        }
    }
    let Some(metadata) = metadata.filter(|metadata| !metadata.is_null()) else { return Ok(Vec::new()) };
    require!(metadata.is_object(), "its metadata must be a JSON object");
    require!(fits(metadata, MAX_METADATA_DEPTH), "its metadata nests more than {MAX_METADATA_DEPTH} deep");
    let json = metadata.to_string();
    require!(
        json.len() <= MAX_METADATA_BYTES,
        "its metadata takes {} bytes, and the limit is {MAX_METADATA_BYTES}",
        json.len()
    );
    Ok(json.into_bytes())
}
