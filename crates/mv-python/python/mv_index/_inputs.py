"""Single arguments, in the forms that the native module reads."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import InputTypeError, InvalidInputError

Vectors: TypeAlias = Any
"""A NumPy array, a torch tensor or nested lists; or, for many documents, a list of those."""
Ids: TypeAlias = str | Iterable[str]
Metadata: TypeAlias = Mapping[str, Any] | None

_NATIVE_TYPES = (np.dtype(np.float32), np.dtype(np.float16))


def as_array(values: Vectors, what: str) -> NDArray[Any]:
    """Aligned f32 or f16 in C order, copied only if it is not that already. `what` names it in errors."""
    array = values if type(values) is np.ndarray and values.dtype.kind != "O" else _to_numpy(values, what)
    if array.dtype in _NATIVE_TYPES:
        flags = array.flags
        return array if flags.c_contiguous and flags.aligned else array.copy(order="C")
    if array.dtype.kind in "SU":
        raise InputTypeError(f"{what} must hold numbers; texts go to add_texts, and several questions to search_batch")
    if not np.can_cast(array.dtype, np.float32, "same_kind"):
        raise InputTypeError(f"{what} must hold real numbers, not {array.dtype.name}")
    # What overflows becomes infinity, which is refused with the name of its document.
    with np.errstate(over="ignore"):
        return array.astype(np.float32, order="C")


def _to_numpy(values: Vectors, what: str) -> NDArray[Any]:
    if hasattr(values, "detach"):  # a torch tensor; NumPy has no bf16
        return np.asarray(values.detach().cpu().float())
    if isinstance(values, np.ndarray) and values.dtype.kind == "O":  # how pandas holds nested lists
        values = values.tolist()
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [_to_numpy(row, what) for row in values]
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InvalidInputError(f"{what} has rows of different lengths: {error}") from None


def is_listing(values: object) -> bool:
    """Whether it iterates over items, and not over characters or keys."""
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)


def as_strings(values: str | Iterable[str], what: str) -> list[str]:
    """A bare string is one string, not its characters. A dict gives its keys."""
    listed: list[Any] = list(values) if is_listing(values) or isinstance(values, Mapping) else [values]
    for value in listed:
        if not isinstance(value, str):
            raise InputTypeError(f"{what} must be strings, but {value!r:.60} is of type {type(value).__name__}")
    return listed


def as_ids(ids: Ids) -> list[str]:
    return as_strings(ids, "ids")


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist") and not isinstance(value, np.datetime64 | np.timedelta64):
        return value.tolist()
    raise TypeError(f"a value of type {type(value).__name__} is not JSON-like")


_ENCODER = json.JSONEncoder(allow_nan=False, default=_plain)


def _to_json(value: object, what: str) -> str:
    try:
        return _ENCODER.encode(value)
    except TypeError as error:
        raise InputTypeError(f"{what}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{what}: {error}") from None


def metadata_json(metadata: Metadata, id: str) -> str | None:
    return None if metadata is None else _to_json(metadata, f"the metadata of document {id!r}")


def metadata_list(metadata: Iterable[Metadata] | Metadata, count: int) -> list[Metadata]:
    """One entry for each of `count` documents. A bare dict is one entry."""
    if metadata is None:
        return [None] * count
    listed: list[Any] = list(metadata) if is_listing(metadata) else [metadata]
    for entry in listed:
        if entry is not None and not isinstance(entry, Mapping):
            raise InputTypeError(f"metadata must be a dict or None for each document, not {entry!r:.60}")
    if len(listed) != count:
        raise InvalidInputError(f"there are {count} ids but {len(listed)} entries of metadata")
    return listed


def params_json(params: Iterable[object]) -> str:
    if not is_listing(params):
        raise InputTypeError(f"params must be a list with one value for each ?, not of type {type(params).__name__}")
    return _to_json([list(param) if isinstance(param, set | frozenset) else param for param in params], "params")
