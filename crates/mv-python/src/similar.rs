//! The documents nearest to a given one.

use mv_index::SearchOptions;
use mv_index::passages::{self, Per};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::errors::raise;
use crate::hit::{Hit, hits};
use crate::reader::Reader;
use crate::request::Request;

/// With `has_texts`, each text comes once.
#[pyfunction]
pub(crate) fn similar(
    py: Python<'_>,
    reader: &Reader,
    id: &str,
    has_texts: bool,
    request: &Request,
) -> PyResult<Vec<Hit>> {
    let index = &reader.index;
    let find = |options: &SearchOptions| {
        if !has_texts {
            return index.similar(id, options).map(hits);
        }
        let texts = passages::similar(index, id, options, Per::Text)?;
        Ok(texts.into_iter().map(|hit| Hit::of_text(hit, None, None)).collect())
    };
    let found = py.detach(|| request.with_options(find)).map_err(raise)?;
    request.advise(py, index, std::slice::from_ref(&found))?;
    Ok(found)
}

/// For a document of another shard.
#[pyfunction]
pub(crate) fn similar_to(reader: &Reader, vectors: &Bound<'_, PyAny>, request: &Request) -> PyResult<Vec<Hit>> {
    let array = Array::vectors(vectors, reader.dim, "the document")?;
    let floats = array.floats();
    let find = || request.with_options(|options| reader.index.similar_to(&floats, options));
    vectors.py().detach(find).map(hits).map_err(raise)
}
