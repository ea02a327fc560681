//! The library's errors as the exceptions of `mv_index.errors`.

use mv_index::Error;
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;

mod classes {
    use pyo3::import_exception;

    import_exception!(mv_index.errors, CorruptIndexError);
    import_exception!(mv_index.errors, Error);
    import_exception!(mv_index.errors, FilterError);
    import_exception!(mv_index.errors, IndexExistsError);
    import_exception!(mv_index.errors, IndexNotFoundError);
    import_exception!(mv_index.errors, InputTypeError);
    import_exception!(mv_index.errors, InvalidInputError);
    #[cfg(feature = "text")]
    import_exception!(mv_index.errors, ModelError);
    import_exception!(mv_index.errors, NewerFormatError);
    import_exception!(mv_index.errors, StorageError);
    import_exception!(mv_index.errors, UnknownIdError);
}

pub(crate) fn invalid(message: impl ToString) -> PyErr {
    classes::InvalidInputError::new_err(message.to_string())
}

pub(crate) fn wrong_type(message: &'static str) -> PyErr {
    classes::InputTypeError::new_err(message)
}

/// Issues an `InputWarning`, which the user may have turned into an exception.
pub(crate) fn warn(py: Python<'_>, message: &str) -> PyResult<()> {
    py.import("mv_index._inputs")?.call_method1("warn", (message,)).map(drop)
}

pub(crate) fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error {
        Error::Cancelled => crate::signals::interruption().unwrap_or_else(|| classes::Error::new_err(message)),
        Error::Invalid(_) => invalid(message),
        Error::Filter(_) => classes::FilterError::new_err(message),
        Error::UnknownId(id) => classes::UnknownIdError::new_err(id),
        Error::NotFound(_) | Error::Replaced(_) => classes::IndexNotFoundError::new_err(message),
        Error::AlreadyExists(_) => classes::IndexExistsError::new_err(message),
        Error::Corrupt { .. } => classes::CorruptIndexError::new_err(message),
        Error::NewerFormat { .. } => classes::NewerFormatError::new_err(message),
        Error::Io { path, cause } => match cause.raw_os_error() {
            Some(errno) => classes::StorageError::new_err((errno, cause.kind().to_string(), path.into_os_string())),
            None => classes::StorageError::new_err(message),
        },
        #[cfg(feature = "text")]
        Error::Model(_) => classes::ModelError::new_err(message),
        _ => classes::Error::new_err(message),
    }
}

/// Corrects "document 3: ..." from a call on the part of the user's input that starts at `first`.
pub(crate) fn counting_from(first: usize) -> impl Fn(Error) -> Error {
    let renumber = move |message: &str| {
        let (subject, problem) = message.split_once(": ")?;
        let (noun, number) = subject.split_once(' ')?;
        Some(format!("{noun} {}: {problem}", first + number.parse::<usize>().ok()?))
    };
    move |error| match error {
        Error::Invalid(message) => Error::Invalid(renumber(&message).unwrap_or(message)),
        other => other,
    }
}

/// Extracts an integer argument, without the `OverflowError` that a huge one would get.
pub(crate) fn in_range<'py, T>(value: &Bound<'py, PyAny>) -> PyResult<T>
where
    T: for<'a> FromPyObject<'a, 'py, Error = PyErr>,
{
    value.extract().map_err(|error: PyErr| match error.is_instance_of::<PyOverflowError>(value.py()) {
        true => invalid(format_args!("the number {value} is out of range; the limit is {}", i64::MAX)),
        false => error,
    })
}

/// A count, without the `OverflowError` that a negative one would get.
pub(crate) fn count(name: &str, value: i64) -> PyResult<usize> {
    usize::try_from(value).map_err(|_| invalid(format_args!("{name} must not be negative, but is {value}")))
}
