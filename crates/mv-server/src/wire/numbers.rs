//! Reading numbers as JSON Schema means them, and as JavaScript has them: `10.0` is an integer, and none is too large.
//!
//! One that is past its type's range becomes the largest or infinity, which the limit on that field then refuses.

use serde::de::{Deserialize, Deserializer, Error, IntoDeserializer};
use serde_json::Number;

fn to_whole<'de, T: Deserialize<'de>, E: Error>(number: Number) -> Result<T, E> {
    let rounded = || number.as_f64().filter(|float| *float >= 0.0 && float.fract() == 0.0).map(|float| float as u64);
    match number.as_u64().or_else(rounded) {
        Some(whole) => T::deserialize(whole.into_deserializer()),
        None => Err(E::custom(format_args!("expected a whole number that is not negative, not {number}"))),
    }
}

pub(crate) fn whole<'de, T: Deserialize<'de>, D: Deserializer<'de>>(json: D) -> Result<Option<T>, D::Error> {
    Option::<Number>::deserialize(json)?.map(to_whole).transpose()
}

pub(super) fn whole_pair<'de, D: Deserializer<'de>>(json: D) -> Result<[usize; 2], D::Error> {
    let [first, second] = <[Number; 2]>::deserialize(json)?;
    Ok([to_whole(first)?, to_whole(second)?])
}

pub(crate) fn floats<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Vec<f32>>, D::Error> {
    Ok(Option::<Vec<f64>>::deserialize(json)?.map(|wide| wide.into_iter().map(|number| number as f32).collect()))
}
