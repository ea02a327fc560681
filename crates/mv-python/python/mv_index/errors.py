"""The exceptions. Each is an `Error`, and also the built-in exception that fits it."""


class Error(Exception):
    """The base of this package's exceptions. A call that fails leaves the index whole."""


class InvalidInputError(Error, ValueError):
    """A document, query or setting is not usable."""


class InputTypeError(InvalidInputError, TypeError):
    """Ids are not strings, vectors are not numbers, or metadata is not JSON-like."""


class FilterError(InvalidInputError):
    """A filter does not parse."""


class ModelError(InvalidInputError):
    """The text model cannot be fetched or loaded, or refuses a text."""


class InputWarning(UserWarning):
    """A call went through, but perhaps not as it was meant: an id repeats, a query was cut, a filter cannot match."""


class UnknownIdError(Error, KeyError):
    """No document has the id `args[0]`."""

    def __str__(self) -> str:
        return f"no document has the id {super().__str__()}"


class NestedWriteError(Error, RuntimeError):
    """A write began inside another write to the same index, which it would wait for forever."""


class StorageError(Error, OSError):
    """The index's files cannot be read or written."""


class IndexExistsError(StorageError, FileExistsError):
    """Something is already at the path of a new index."""


class IndexNotFoundError(StorageError, FileNotFoundError):
    """There is no index at the path."""


class CorruptIndexError(StorageError):
    """A file of the index is damaged."""


class NewerFormatError(StorageError):
    """A later release wrote the index."""
