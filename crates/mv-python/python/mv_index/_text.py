"""Texts in and passages out."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._inputs import Ids, Metadata, as_new_ids, as_strings, metadata_json, metadata_list
from ._json import require_whole_characters
from ._model import Model, checked_texts, require_text_feature
from ._writes import Writable
from .errors import InvalidInputError

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True)
class Location:
    """Where a passage is in its file, as that was when it was last synced. Offsets are bytes of the file."""

    path: Path
    line: int
    """The line of the best match, from 1."""
    start: int
    end: int
    highlights: list[tuple[int, int]]

    def to_dict(self) -> dict[str, Any]:
        """Its fields, with the path as a string."""
        return {**asdict(self), "path": str(self.path)}


class Skipped(NamedTuple):
    """A file or folder that a sync left out."""

    path: str
    """Within the folder."""
    reason: str


@dataclass(frozen=True)
class Synced:
    """What a sync did, in files. Only those added and updated were encoded."""

    added: int
    updated: int
    renamed: int
    removed: int
    unchanged: int
    skipped: list[Skipped]


class TextCalls(Writable):
    """The calls of `Index` that need a model."""

    _given_model: Model | None = None
    """Only if the index would not load the same by itself."""

    def add_texts(
        self,
        ids: Ids,
        texts: str | Iterable[str],
        metadata: Iterable[Metadata] | Metadata = None,
        *,
        passage_tokens: int | None = None,
        truncate: int | None = None,
        pool_factor: int = 1,
    ) -> int:
        """Encodes and adds texts, replacing any with the same ids, and says how many passages they made.

        Each passage is one document of the index.

        passage_tokens: the most tokens in a passage; by default the length that the model was trained for.
        truncate: keeps only this many tokens of each text, in place of splitting it.
        pool_factor: clusters each passage's vectors, and keeps about one in this many.
        """
        ids, texts = as_new_ids(ids), as_strings(texts, "texts")
        if len(ids) != len(texts):
            raise InvalidInputError(f"there are {len(ids)} ids but {len(texts)} texts")
        for id, text in zip(ids, texts, strict=True):
            require_whole_characters(text, f"text {id!r}")
        json = map(metadata_json, metadata_list(metadata, len(ids)), ids)
        rows, model = list(zip(ids, texts, json, strict=True)), self._texts()
        with self._writing() as writer:
            return model.add(writer, rows, passage_tokens, truncate, pool_factor)

    def sync(
        self,
        folder: str | os.PathLike[str],
        *,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        gitignore: bool = True,
        follow_links: bool = False,
        max_file_bytes: int | None = None,
        passage_tokens: int | None = None,
    ) -> Synced:
        """Makes the index agree with the text files in a folder, and touches no other text.

        Only new and edited files are encoded. A long run commits as it goes, and the next one goes on from there.

        include, exclude: patterns as in `.gitignore`, such as "*.md". A file that no longer counts is removed.
        gitignore: whether `.gitignore` and `.ignore` files apply.
        follow_links: follows symbolic links, even out of the folder.
        max_file_bytes: larger files are skipped; by default 16 MiB.
        passage_tokens: the most tokens in a passage; by default as before, or the model's own length.
        """
        require_text_feature()
        arguments = {
            "include": as_strings(include, "include"),
            "exclude": as_strings(exclude, "exclude"),
            "gitignore": gitignore,
            "follow_links": follow_links,
            "max_file_bytes": max_file_bytes,
            "passage_tokens": passage_tokens,
        }
        with self._sole_write():
            report, self._loaded = _native.sync(self, self._loaded, folder, arguments)
        return Synced(**{**report, "skipped": [Skipped(**fields) for fields in report["skipped"]]})

    def encode_query(self, text: str) -> NDArray[np.float32]:
        """The vectors that the index's model makes of a query."""
        require_whole_characters(text, "the query")
        return self._texts().encode_query(text).reshape(-1, self.dim)

    def _using(self, model: Model | None) -> "Self":
        if model is not None:
            self._loaded = _native.TextIndex(self, model._native)
            self._given_model = None if (model.name, model._asked_precision) == (self.model, None) else model
        return self

    def _texts(self) -> "_native.TextIndex":
        if self._loaded is None:
            require_text_feature()
            self._loaded = _native.TextIndex(self, None)
        return self._loaded

    def _search_texts(
        self, questions: list[str], request: _native.Request, words: _native.Words | None
    ) -> list[list[_native.Hit]]:
        questions = checked_texts(questions, "query")
        return self._texts().search(questions, request, words)
