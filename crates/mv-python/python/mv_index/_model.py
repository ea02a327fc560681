"""Texts to vectors, and a ranking of texts, without an index."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._inputs import as_strings
from ._json import require_whole_characters
from .errors import InputTypeError, ModelError


class Ranked(NamedTuple):
    """A text that `Model.rerank` scored, with its best passage and that passage's score."""

    position: int
    """Its place among the texts that were given, from 0."""
    score: float
    normalized_score: float
    passage: int
    """The passage's place among the text's passages, from 0."""
    text: str
    """The passage."""


def require_text_feature() -> None:
    if not hasattr(_native, "Model"):
        raise ModelError("this build of mv_index reads no text; build it with the cargo feature `text`")


def checked_texts(texts: str | Iterable[str], kind: str) -> list[str]:
    strings = as_strings(texts, f"each {kind}")
    for at, text in enumerate(strings):
        require_whole_characters(text, f"{kind} {at}")
    return strings


class Model:
    """A ColBERT checkpoint on BERT or ModernBERT, named as on the Hugging Face hub or as a folder.

    precision: "int8", "int16", or "f32", which gives the reference library's vectors. By default it is the quickest
        that keeps a mean cosine of 0.999 with those. An index takes any, whichever it was built with.

    Threads and indexes may share one. It pickles as its name.
    """

    def __init__(self, name_or_folder: str | os.PathLike[str], precision: str | None = None) -> None:
        require_text_feature()
        self._native = _native.Model(name_or_folder, precision)
        self._asked_precision = precision

    @property
    def name(self) -> str:
        """What loads it again: `owner/model@commit`, or an absolute folder."""
        return self._native.name

    @property
    def identity(self) -> str:
        """A hash of its weights, vocabulary and settings, by which an index knows it wherever its files lie."""
        return self._native.identity

    @property
    def precision(self) -> str:
        """The numbers that it computes with."""
        return self._native.precision

    @property
    def dim(self) -> int:
        """The vectors' dimension."""
        return self._native.dim

    @property
    def max_tokens(self) -> int:
        """The most tokens in a query or a passage."""
        return self._native.max_tokens

    @property
    def passage_tokens(self) -> int:
        """The length that it was trained for, at which long texts are split."""
        return self._native.passage_tokens

    def encode_queries(self, texts: str | Iterable[str]) -> list[NDArray[np.float32]]:
        """An `(n, dim)` array for each query. A blank one has no rows."""
        return self._as_matrices(self._native.encode_queries(checked_texts(texts, "query")))

    def encode_documents(
        self, texts: str | Iterable[str], *, passage_tokens: int | None = None, truncate: int | None = None
    ) -> list[NDArray[np.float32]]:
        """An `(n, dim)` array for each document. A long one is split, and its passages' rows follow each other.

        passage_tokens: the most tokens in a passage; by default the model's own.
        truncate: keeps only this many tokens of each text, in place of splitting it, as PyLate does.
        """
        return self._as_matrices(self._native.encode_documents(checked_texts(texts, "text"), passage_tokens, truncate))

    def rerank(
        self,
        query: str,
        texts: str | Iterable[str],
        k: int | None = None,
        *,
        passage_tokens: int | None = None,
        truncate: int | None = None,
    ) -> list[Ranked]:
        """All the texts or the best `k`, best first, by the exact MaxSim of each one's best passage."""
        if not isinstance(query, str):
            raise InputTypeError(f"the query must be a string, not {type(query).__name__}")
        require_whole_characters(query, "the query")
        ranked = self._native.rerank(query, checked_texts(texts, "text"), k, passage_tokens, truncate)
        return [Ranked(*fields) for fields in ranked]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self._asked_precision)

    def __repr__(self) -> str:
        return f"Model({self.name!r}, precision={self.precision!r})"

    def _as_matrices(self, flat: list[NDArray[np.float32]]) -> list[NDArray[np.float32]]:
        return [values.reshape(-1, self.dim) for values in flat]


ModelLike = Model | str | os.PathLike[str]


def as_model(model: ModelLike) -> Model:
    return model if isinstance(model, Model) else Model(model)
