//! The shapes of JSON that several routes share.

mod hit;
mod list;
mod numbers;
mod reports;
mod vectors;

pub(crate) use hit::{Cursor, Hit, Showing};
pub(crate) use list::List;
use mv_index::Filter;
use mv_index::text::Length;
pub(crate) use numbers::{floats, whole};
pub(crate) use reports::{IndexInfo, Recall, Report};
use serde_json::Value;
pub(crate) use vectors::{Layout, Matrix, Query, Vectors};

use crate::limits::MAX_K;
use crate::problem::{Cause, Result, require};

/// Fields of any JSON values.
pub(crate) type Fields = serde_json::Map<String, Value>;

const USUAL_K: usize = 10;

pub(crate) fn k(given: Option<usize>) -> Result<usize> {
    let k = given.unwrap_or(USUAL_K);
    require!(k <= MAX_K, Malformed, "k is {k}, and the limit is {MAX_K}");
    Ok(k)
}

pub(crate) fn filter(text: &Option<String>, params: &Option<Vec<Value>>) -> Result<Option<Filter>> {
    let params = params.as_deref().unwrap_or_default();
    require!(text.is_some() || params.is_empty(), Invalid, "there are params but no filter");
    Ok(text.as_ref().map(|text| Filter::parse(text, params)).transpose().map_err(mv_index::Error::from)?)
}

pub(crate) fn length(passage_tokens: Option<usize>, truncate: Option<usize>) -> Result<Length> {
    match (passage_tokens, truncate) {
        (None, None) => Ok(Length::Split),
        (Some(tokens), None) => Ok(Length::SplitAt(tokens)),
        (None, Some(tokens)) => Ok(Length::Truncate(tokens)),
        (Some(_), Some(_)) => Err(Cause::Invalid.because("give passage_tokens or truncate, not both")),
    }
}

pub(crate) fn slices<T: std::ops::Deref>(owned: &[T]) -> Vec<&T::Target> {
    owned.iter().map(T::deref).collect()
}
