//! The values that a filter compares, in one total order.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use serde_json::Value;

/// Ordered by kind first, so each kind is one run of a sorted dictionary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Scalar {
    Bool(bool),
    Number(Number),
    Text(Box<str>),
}

impl Scalar {
    pub fn from_json(value: &Value) -> Option<Scalar> {
        match value {
            Value::Bool(value) => Some(Scalar::Bool(*value)),
            Value::Number(value) => {
                value.as_i128().map(Number::whole).or(value.as_f64().map(Number::float)).map(Scalar::Number)
            }
            Value::String(value) => Some(Scalar::Text(value.as_str().into())),
            Value::Null | Value::Array(_) | Value::Object(_) => None,
        }
    }

    /// Stands for its kind.
    pub fn any_text() -> Scalar {
        Scalar::Text(Box::default())
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Scalar::Text(text) = self { Some(text) } else { None }
    }

    /// The position of this value's kind in the order.
    pub fn kind(&self) -> u8 {
        match self {
            Scalar::Bool(_) => 0,
            Scalar::Number(_) => 1,
            Scalar::Text(_) => 2,
        }
    }
}

/// A 64-bit integer or a finite float, held as the nearest float and what that rounding left over.
/// Rounding is monotonic, so comparing the pairs is exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub nearest: f64,
    pub remainder: i32,
}

impl Number {
    pub fn whole(value: i128) -> Number {
        let nearest = value as f64;
        Number { nearest, remainder: (value - nearest as i128) as i32 }
    }

    pub fn float(value: f64) -> Number {
        // Adding zero turns -0.0 into 0.0, which `total_cmp` would tell apart.
        Number { nearest: value + 0.0, remainder: 0 }
    }

    /// Reads digits as the JSON parser does: exactly if they fit 64 bits, else as the nearest float.
    pub fn parse(text: &str) -> Option<Number> {
        let whole = text.parse::<i64>().map(i128::from).or(text.parse::<u64>().map(i128::from));
        let float = || text.parse().ok().filter(|value: &f64| value.is_finite()).map(Number::float);
        whole.ok().map(Number::whole).or_else(float)
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.nearest.to_bits(), self.remainder).hash(state);
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        self.nearest.total_cmp(&other.nearest).then(self.remainder.cmp(&other.remainder))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
