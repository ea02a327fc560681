"""Single arguments, in the forms that the native module reads."""

import inspect
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._json import require_whole_characters, to_json
from ._native import MAX_DOCUMENT_VECTORS
from .errors import InputTypeError, InputWarning, InvalidInputError

Vectors: TypeAlias = Any
"""A NumPy array, a torch tensor or nested lists; or, for many documents, a list of those."""
Ids: TypeAlias = str | Iterable[str]
Metadata: TypeAlias = Mapping[str, Any] | None
After: TypeAlias = Any
"""A hit, or a dict with its `id`, its `score` and any `passage`."""

_NATIVE_TYPES = (np.dtype(np.float32), np.dtype(np.float16))


def unwrapped(values: Vectors) -> Vectors:
    """The retrieval models of transformers, such as ColPali, give their tensor as a field of a dict."""
    return values["embeddings"] if isinstance(values, Mapping) and "embeddings" in values else values


def as_array(values: Vectors, what: str) -> NDArray[Any]:
    """Aligned f32 or f16 in C order, copied only if it is not that already. `what` names it in errors."""
    values = unwrapped(values)
    shape: tuple[int, ...] = getattr(values, "shape", ())
    # Before the copy, since a broadcast array of any size takes no memory until then.
    if len(shape) > 1 and shape[-2] > MAX_DOCUMENT_VECTORS:
        raise InvalidInputError(f"{what} has {shape[-2]} vectors, and the limit is {MAX_DOCUMENT_VECTORS}")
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
    listed = as_strings(ids, "ids")
    if not all(map(str.isascii, listed)):
        for id in listed:
            require_whole_characters(id, f"the id {id!r}")
    return listed


def as_new_ids(ids: Ids) -> list[str]:
    """The ids of documents that one call adds."""
    listed = as_ids(ids)
    if (repeats := len(listed) - len(set(listed))) > 0:
        ((id, _),) = Counter(listed).most_common(1)
        warn(f"ids such as {id!r} repeat and the last of each wins, so {repeats} of {len(listed)} are not kept")
    return listed


def warn(message: str) -> None:
    """Issues an InputWarning, at the line that called this package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("mv_index."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, InputWarning, stacklevel=level)


def metadata_json(metadata: Metadata, id: str) -> str | None:
    return None if metadata is None else to_json(metadata, f"the metadata of document {id!r}")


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
    return to_json(list(params), "params")


def after_json(hit: After) -> str:
    fields = ("id", "score", "passage")
    if isinstance(hit, Mapping):
        return to_json({name: hit.get(name) for name in fields}, "after")
    if not hasattr(hit, "score"):
        raise InputTypeError(f"after must be the last hit of a page, such as hits[-1], not a {type(hit).__name__}")
    return to_json({name: getattr(hit, name, None) for name in fields}, "after")
