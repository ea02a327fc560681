//! Vectors, as lists of numbers or in base64.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurposeConfig};
use half::f16;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::limits::MAX_QUERY_VECTORS;
use crate::problem::{Cause, Result, require};

fn base64() -> impl Engine {
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return base64::engine::Simd::standard(config);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    return base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, config);
}

/// Vectors in a request.
pub(crate) enum Vectors {
    Listed(Listed),
    Packed(Packed<Option<Dtype>>),
}

/// A text, or vectors.
pub(crate) enum Query {
    Text(String),
    Vectors(Vectors),
}

#[derive(Default)]
pub(crate) struct Listed {
    numbers: Vec<f32>,
    /// The least and the most numbers in a row; none without rows.
    widths: Option<(usize, usize)>,
}

/// The bytes of a matrix, row after row and little-endian, in base64.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Packed<D> {
    base64: String,
    /// How many vectors there are, and their dimension.
    #[serde(deserialize_with = "super::numbers::whole_pair")]
    shape: [usize; 2],
    dtype: D,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dtype {
    #[default]
    Float32,
    Float16,
}

impl Vectors {
    /// One vector after another.
    pub fn into_numbers(self, dim: usize) -> Result<Vec<f32>> {
        let widths = match &self {
            Self::Listed(listed) => listed.widths.unwrap_or((dim, dim)),
            Self::Packed(packed) => (packed.shape[1], packed.shape[1]),
        };
        for width in [widths.0, widths.1] {
            require!(width == dim, Invalid, "a vector has {width} numbers, but the index has dimension {dim}");
        }
        match self {
            Self::Listed(listed) => Ok(listed.numbers),
            Self::Packed(packed) => packed.unpack(),
        }
    }

    pub fn into_query(self, dim: usize) -> Result<Vec<f32>> {
        let numbers = self.into_numbers(dim).map_err(|problem| problem.about("the query"))?;
        let rows = numbers.len() / dim;
        require!(
            rows <= MAX_QUERY_VECTORS,
            Invalid,
            "the query has {rows} vectors, and the limit is {MAX_QUERY_VECTORS}"
        );
        Ok(numbers)
    }
}

impl Packed<Option<Dtype>> {
    fn unpack(self) -> Result<Vec<f32>> {
        let bytes =
            base64().decode(&self.base64).map_err(|error| Cause::Invalid.because(format!("bad base64: {error}")))?;
        let (numbers, size): (Vec<f32>, usize) = match self.dtype.unwrap_or_default() {
            Dtype::Float32 => (bytes.as_chunks().0.iter().map(|four| f32::from_le_bytes(*four)).collect(), 4),
            Dtype::Float16 => (bytes.as_chunks().0.iter().map(|two| f16::from_le_bytes(*two).to_f32()).collect(), 2),
        };
        let [rows, dim] = self.shape;
        let needed = rows.saturating_mul(dim).saturating_mul(size);
        require!(
            bytes.len() == needed,
            Invalid,
            "the base64 holds {} bytes, but {rows} by {dim} numbers of {size} bytes take {needed}",
            bytes.len()
        );
        Ok(numbers)
    }
}

/// How an answer gives vectors.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layout {
    #[default]
    Lists,
    Base64,
}

/// Rows of numbers in an answer, in a form that a request can send back.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Matrix {
    Lists(Vec<Vec<f32>>),
    Base64(Packed<Dtype>),
}

impl Matrix {
    pub fn new(numbers: &[f32], width: usize, layout: Layout) -> Self {
        match layout {
            Layout::Lists => Self::Lists(numbers.chunks(width).map(<[f32]>::to_vec).collect()),
            Layout::Base64 => Self::Base64(Packed {
                base64: base64().encode(bytemuck::cast_slice::<f32, u8>(numbers)),
                shape: [numbers.len() / width, width],
                dtype: Dtype::Float32,
            }),
        }
    }
}

/// Takes an item of the outer list, which is a row or one number of a lone vector, and says which.
struct Item<'a>(&'a mut Vec<f32>);

enum Taken {
    Row(usize),
    Number,
}

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = Taken;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Taken, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Item<'_> {
    type Value = Taken;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut row: A) -> Result<Taken, A::Error> {
        let before = self.0.len();
        while let Some(number) = row.next_element::<f64>()? {
            self.0.push(number as f32);
        }
        Ok(Taken::Row(self.0.len() - before))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Taken, E> {
        self.0.push(number as f32);
        Ok(Taken::Number)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Taken, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Taken, E> {
        self.visit_f64(number as f64)
    }
}

const VECTOR_FORMS: &str = r#"a list of vectors, or {"base64": ..., "shape": [vectors, dim]}"#;

struct QueryVisitor;

impl<'de> Visitor<'de> for QueryVisitor {
    type Value = Query;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(VECTOR_FORMS)
    }

    fn visit_str<E>(self, text: &str) -> Result<Query, E> {
        Ok(Query::Text(text.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Query, A::Error> {
        Ok(Query::Vectors(Vectors::Packed(Packed::deserialize(MapAccessDeserializer::new(fields))?)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Query, A::Error> {
        let (mut listed, mut loose) = (Listed::default(), 0);
        while let Some(taken) = items.next_element_seed(Item(&mut listed.numbers))? {
            match taken {
                Taken::Number => loose += 1,
                Taken::Row(width) => {
                    let (least, most) = listed.widths.unwrap_or((width, width));
                    listed.widths = Some((least.min(width), most.max(width)));
                }
            }
        }
        if loose > 0 && listed.widths.replace((loose, loose)).is_some() {
            return Err(A::Error::custom("the list holds both numbers and vectors"));
        }
        Ok(Query::Vectors(Vectors::Listed(listed)))
    }
}

impl<'de> Deserialize<'de> for Query {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(QueryVisitor)
    }
}

impl<'de> Deserialize<'de> for Vectors {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Query::deserialize(deserializer)? {
            Query::Vectors(vectors) => Ok(vectors),
            Query::Text(_) => Err(D::Error::custom(format_args!("expected {VECTOR_FORMS}, not a string"))),
        }
    }
}

impl JsonSchema for Vectors {
    fn schema_name() -> Cow<'static, str> {
        "Vectors".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A list of vectors, one vector, or a matrix in base64.",
            "anyOf": [
                generator.subschema_for::<Vec<Vec<f32>>>(),
                generator.subschema_for::<Vec<f32>>(),
                generator.subschema_for::<Packed<Option<Dtype>>>(),
            ],
        })
    }
}

impl JsonSchema for Query {
    fn schema_name() -> Cow<'static, str> {
        "Query".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A text for the index's model to encode, or vectors.",
            "anyOf": [generator.subschema_for::<String>(), generator.subschema_for::<Vectors>()],
        })
    }
}
