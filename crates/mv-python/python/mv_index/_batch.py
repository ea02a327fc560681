"""Many documents or queries, in any layout, as chunks small enough to convert one at a time."""

from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._inputs import Vectors, as_array, is_listing, unwrapped
from .errors import InputTypeError, InvalidInputError

Chunk: TypeAlias = list[NDArray[Any]]
"""One 3-D array of documents, or a 2-D array for each."""

_CHUNK_NUMBERS = 1 << 22
# Borrowing many views of one array at once takes the native side quadratic time.
_CHUNK_ARRAYS = 256
_CHUNK_DOCUMENTS = 1 << 14
_MOST_AT_ONCE = 1 << 22


def count_in(chunk: Chunk) -> int:
    return len(chunk[0]) if chunk[0].ndim == 3 else len(chunk)


def _as_lengths(doclens: Vectors) -> list[int]:
    listed = doclens.tolist() if hasattr(doclens, "tolist") else list(doclens) if is_listing(doclens) else doclens
    lengths = np.asarray(listed)
    if lengths.ndim != 1 or (lengths.size and lengths.dtype.kind not in "iu"):
        raise InputTypeError(f"doclens must be a list of integers, not {doclens!r:.60}")
    if (lengths < 0).any():
        raise InvalidInputError(f"doclens must not be negative, but holds {lengths.min()}")
    return list(lengths.tolist())


class Batch:
    """Checks the layout at once, and converts nothing until it is iterated. `name(i)` names a document in errors."""

    def __init__(
        self, vectors: Vectors, doclens: Vectors | None, dim: int, metric: str, name: Callable[[int], str]
    ) -> None:
        self._dim, self._has_padding, self._name = dim, metric != "l2", name
        self._lengths = None if doclens is None else _as_lengths(doclens)
        vectors = unwrapped(vectors)
        shape = tuple(getattr(vectors, "shape", ()))
        self._is_array = len(shape) > 1
        if self._is_array:
            if len(shape) > 3:
                raise InvalidInputError(f"the vectors have the shape {shape}, but 2 or 3 axes are expected")
            if shape[-1] != dim:
                raise InvalidInputError(f"the vectors have dimension {shape[-1]}, but {dim} is expected")
            self.is_flat = len(shape) == 2
            self._source = vectors
        elif is_listing(vectors):
            self._source = list(vectors)
            axes = as_array(self._source[0], "the vectors").ndim if self._source else None
            if axes == 0:
                raise InvalidInputError("the vectors are one flat list of numbers; for one vector, give [vector]")
            self.is_flat = axes == 1
        else:
            raise InputTypeError(f"the vectors must be an array or a list, not of type {type(vectors).__name__}")
        self._check_lengths()

    def _check_lengths(self) -> None:
        if self._lengths is None:
            return
        given = len(self._source)
        if self.is_flat and sum(self._lengths) != given:
            raise InvalidInputError(f"doclens sums to {sum(self._lengths)}, but there are {given} vectors")
        if not self.is_flat and len(self._lengths) != given:
            raise InvalidInputError(f"there are {given} documents but {len(self._lengths)} doclens")

    def __len__(self) -> int:
        return len(self._source if self._lengths is None else self._lengths)

    def __iter__(self) -> Iterator[Chunk]:
        if self._is_array and self._lengths is None:
            yield from self._blocks()
            return
        chunk: Chunk = []
        numbers = 0
        for document in self._documents():
            chunk.append(document)
            numbers += document.size
            if numbers >= _CHUNK_NUMBERS or len(chunk) == _CHUNK_ARRAYS:
                yield chunk
                chunk, numbers = [], 0
        if chunk:
            yield chunk

    def whole(self) -> Chunk:
        if len(self) > _MOST_AT_ONCE:
            raise InvalidInputError(f"there are {len(self)} queries, and the limit is {_MOST_AT_ONCE}")
        return [array for chunk in self for array in chunk]

    def _blocks(self) -> Iterator[Chunk]:
        rows = 1 if self.is_flat else self._source.shape[1]
        step = min(_CHUNK_DOCUMENTS, _CHUNK_NUMBERS // max(1, rows * self._dim) + 1)
        for start in range(0, len(self), step):
            block = as_array(self._source[start : start + step], "the vectors")
            if not self._has_padding and not self.is_flat:
                for at in np.argwhere(~block.any(axis=2))[:1, 0]:
                    raise InvalidInputError(
                        f"{self._name(start + int(at))} has all-zero rows, which under l2 could be padding or points; "
                        "give doclens, or a list of arrays"
                    )
            yield [block.reshape(len(block), rows, self._dim)]

    def _documents(self) -> Iterator[NDArray[Any]]:
        if self._lengths is None:
            return map(self._checked, range(len(self)), self._source)
        if self.is_flat:
            bounds = pairwise(accumulate(self._lengths, initial=0))
            return (self._checked(at, self._source[start:end]) for at, (start, end) in enumerate(bounds))
        return (self._trimmed(at, length) for at, length in enumerate(self._lengths))

    def _checked(self, at: int, document: Vectors) -> NDArray[Any]:
        # The native side borrows these as they are, and converts them itself if their layout needs it.
        if type(document) is np.ndarray and document.dtype.char in "fe" and document.shape[1:] == (self._dim,):
            return document
        array = as_array(document, self._name(at))
        if not 1 <= array.ndim <= 2 and (array.ndim != 3 or len(array) != 1):
            raise InvalidInputError(f"{self._name(at)} has the shape {array.shape}, but (n, {self._dim}) is expected")
        if array.shape[-1] != self._dim and array.shape != (0,):
            raise InvalidInputError(f"{self._name(at)} has dimension {array.shape[-1]}, but {self._dim} is expected")
        return array.reshape(array.size // self._dim, self._dim)

    def _trimmed(self, at: int, length: int) -> NDArray[Any]:
        document = self._checked(at, self._source[at])
        spare = len(document) - length
        if spare < 0:
            raise InvalidInputError(f"{self._name(at)} has {len(document)} rows, but doclens gives it {length}")
        if document[:spare].any() or not document[length:].any():
            return document[:length]
        # Padded on the left. Where the index drops padding itself, it keeps the rows' positions.
        return document if self._has_padding else document[spare:]
