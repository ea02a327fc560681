//! The encoders' names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A kind of code, with its bits per coordinate. It parses from, and prints as, the names in the crate's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Encoding {
    /// `f32`
    F32,
    /// `f16`
    F16,
    /// `sq2`, `sq4`, `sq8`
    Scalar(u8),
    /// `sq2-global`, `sq4-global`, `sq8-global`
    GlobalScalar(u8),
    /// `sketch1`, `sketch2`, `sketch4`, `sketch8`
    Sketch(u8),
    /// `rabitq1` to `rabitq8`
    RaBitQ(u8),
    /// `rabitq-refined`
    Refined,
    /// `residual2` to `residual8`
    Residual(u8),
}

impl Encoding {
    /// Every encoding there is.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::F32, Self::F16]
            .into_iter()
            .chain([2, 4, 8].map(Self::Scalar))
            .chain([2, 4, 8].map(Self::GlobalScalar))
            .chain([1, 2, 4, 8].map(Self::Sketch))
            .chain((1..=8).map(Self::RaBitQ))
            .chain([Self::Refined])
            .chain((2..=8).map(Self::Residual))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::F32 => write!(out, "f32"),
            Self::F16 => write!(out, "f16"),
            Self::Scalar(bits) => write!(out, "sq{bits}"),
            Self::GlobalScalar(bits) => write!(out, "sq{bits}-global"),
            Self::Sketch(bits) => write!(out, "sketch{bits}"),
            Self::RaBitQ(bits) => write!(out, "rabitq{bits}"),
            Self::Refined => write!(out, "rabitq-refined"),
            Self::Residual(bits) => write!(out, "residual{bits}"),
        }
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let names = || Self::all().map(|encoding| encoding.to_string());
        let found = Self::all().find(|encoding| encoding.to_string() == name);
        found.ok_or_else(|| Error::UnknownEncoding { name: name.to_owned(), known: names().collect() })
    }
}
