//! NumPy arrays as slices. Contiguous f32 is read in place; `mv_index._inputs` converts what is not f32 or f16.

use std::borrow::Cow;

use half::f16;
use half::slice::HalfFloatSliceExt;
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::errors::invalid;

/// A function of `mv_index._inputs`.
macro_rules! inputs {
    ($py:expr, $name:literal) => {{
        static FUNCTION: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        FUNCTION.import($py, "mv_index._inputs", $name)?
    }};
}
pub(crate) use inputs;

/// An aligned array in C order.
pub(crate) enum Array<'py> {
    Single(PyReadonlyArrayDyn<'py, f32>),
    Half(PyReadonlyArrayDyn<'py, f16>),
}

fn in_place<'py, T: Element>(object: &Bound<'py, PyAny>) -> Option<PyReadonlyArrayDyn<'py, T>> {
    let array = object.cast::<PyArrayDyn<T>>().ok()?;
    (array.is_c_contiguous() && array.is_aligned()).then(|| array.try_readonly().ok())?
}

impl<'py> Array<'py> {
    /// `what` names the object in errors.
    pub(crate) fn new(object: &Bound<'py, PyAny>, what: &str) -> PyResult<Self> {
        let borrow = |object| in_place(object).map(Self::Single).or_else(|| in_place(object).map(Self::Half));
        if let Some(array) = borrow(object) {
            return Ok(array);
        }
        let converted = inputs!(object.py(), "as_array").call1((object, what))?;
        borrow(&converted).ok_or_else(|| invalid(format_args!("{what} is being written to")))
    }

    /// The vectors of one query or document: `(dim,)`, `(n, dim)`, or a batch of one.
    pub(crate) fn vectors(object: &Bound<'py, PyAny>, dim: usize, what: &str) -> PyResult<Self> {
        let array = Self::new(object, what)?;
        match *array.shape() {
            [0] => Ok(array),
            [given] | [_, given] | [1, _, given] if given == dim => Ok(array),
            [given] | [_, given] | [1, _, given] => {
                Err(invalid(format_args!("{what} has dimension {given}, but {dim} is expected")))
            }
            [count, _, _] => Err(invalid(format_args!("{what} is a batch of {count}, but one (n, {dim}) is expected"))),
            ref shape => Err(invalid(format_args!("{what} has the shape {shape:?}, but (n, {dim}) is expected"))),
        }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        match self {
            Self::Single(array) => array.shape(),
            Self::Half(array) => array.shape(),
        }
    }

    pub(crate) fn dim(&self) -> usize {
        self.shape().last().copied().unwrap_or(0)
    }

    pub(crate) fn floats(&self) -> Cow<'_, [f32]> {
        const CHECKED: &str = "the layout was checked";
        match self {
            Self::Single(array) => array.as_slice().expect(CHECKED).into(),
            Self::Half(array) => array.as_slice().expect(CHECKED).to_f32_vec().into(),
        }
    }
}

/// Calls `work` on the documents of one chunk from `mv_index._batch`: a 3-D array holds many, any other one.
pub(crate) fn with_documents<T>(
    chunk: &[Bound<'_, PyAny>],
    work: impl FnOnce(&[&[f32]]) -> PyResult<T>,
) -> PyResult<T> {
    let arrays: Vec<Array> = chunk.iter().map(|block| Array::new(block, "the vectors")).collect::<PyResult<_>>()?;
    let floats: Vec<_> = arrays.iter().map(Array::floats).collect();
    let mut documents = Vec::new();
    for (array, floats) in arrays.iter().zip(&floats) {
        match *array.shape() {
            [count, rows, dim] => documents.extend((0..count).map(|at| &floats[at * rows * dim..][..rows * dim])),
            _ => documents.push(floats),
        }
    }
    work(&documents)
}
