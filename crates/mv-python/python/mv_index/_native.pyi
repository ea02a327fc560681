import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, final, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from ._batch import Chunk
from ._inputs import After, Ids, Vectors
from ._keywords import Keywords
from ._results import Item, Reported, Result
from ._text import Location

MAX_DOCUMENT_VECTORS: int
VERSION: str

@final
class Hit:
    """A document or a text that a search found. `dict(hit)` and `hit.to_dict()` give its fields as plain values."""

    def __new__(
        cls,
        id: str,
        score: float,
        normalized_score: float,
        metadata: dict[str, Any] | None = None,
        passage: int = 0,
        text: str = "",
        highlights: list[tuple[int, int]] = ...,
        snippet: tuple[int, int] = (0, 0),
        location: Location | None = None,
    ) -> Self: ...
    @property
    def id(self) -> str: ...
    @property
    def score(self) -> float:
        """Its MaxSim (or USim) with the query, and any bonus for keywords; or its BM25 alone. Higher is better."""
    @property
    def normalized_score(self) -> float:
        """The score over the query's total weight, which compares across queries."""
    @property
    def metadata(self) -> dict[str, Any] | Any:
        """Without any, None from a search by vectors alone, and otherwise empty."""
    @property
    def passage(self) -> int:
        """The passage's place among its text's passages, from 0."""
    @property
    def text(self) -> str:
        """The passage, or the text that the vectors were added with. Empty if there is neither."""
    @property
    def highlights(self) -> list[tuple[int, int]]:
        """The words that a question or keywords matched, as `text[start:end]`, in order."""
    @property
    def snippet(self) -> tuple[int, int]:
        """A short stretch around the best of them, likewise."""
    @property
    def location(self) -> Location | None:
        """For a text from a file."""
    def to_dict(self) -> dict[str, Any]:
        """All its fields, as values that `json.dumps` takes."""
    def keys(self) -> list[str]: ...
    def __getitem__(self, name: str, /) -> Any: ...

class Reader:
    def __new__(cls, path: str | os.PathLike[str]) -> Self: ...
    @property
    def path(self) -> Path: ...
    @property
    def dim(self) -> int: ...
    @property
    def metric(self) -> str: ...
    @property
    def model(self) -> str | None: ...
    def __len__(self) -> int: ...
    def __contains__(self, id: object, /) -> bool: ...
    def check(self) -> None:
        """Reads and checks every file. CorruptIndexError names a damaged one."""
    @overload
    def search(
        self,
        query: object,
        k: int = 10,
        ef: int | None = None,
        filter: str | None = None,
        subset: Ids | None = None,
        weights: Vectors | None = None,
        gamma: int = 1,
        exact: bool = False,
        *,
        params: Iterable[object] | None = None,
        keywords: Keywords = None,
        keyword_weight: float | None = None,
        group_by: str | None = None,
        after: After = None,
        time_budget: None = None,
        report: Literal[False] = False,
    ) -> list[Hit]:
        """The best `k` documents for vectors or a question, for keywords, or for both; best first."""
    @overload
    def search(
        self,
        query: object,
        k: int = 10,
        ef: int | None = None,
        filter: str | None = None,
        subset: Ids | None = None,
        weights: Vectors | None = None,
        gamma: int = 1,
        exact: bool = False,
        *,
        params: Iterable[object] | None = None,
        keywords: Keywords = None,
        keyword_weight: float | None = None,
        group_by: str | None = None,
        after: After = None,
        time_budget: float | None = None,
        report: bool = False,
    ) -> Reported[Hit]:
        """With a time budget in seconds, or with `report`, the list also tells what the search did."""
    def rerank(self, query: Vectors | str, ids: Ids, *, weights: Vectors | None = None, gamma: int = 1) -> list[Hit]:
        """The documents with these ids, each once, best first."""
    def _document_ids(self) -> list[str]: ...
    def _keyword_statistics(self, queries: Chunk, request: Request, words: Words) -> list[str]: ...
    def _search_batch(
        self, chunks: Iterable[Chunk], request: Request, words: Words | None = None
    ) -> list[list[Hit]]: ...
    def _explain(self, query: Vectors | str, id: str) -> list[tuple[int, float]]: ...
    def _similarity_map(self, query: Vectors | str, id: str, passage: int) -> NDArray[np.float32]: ...
    def _get(self, id: str) -> tuple[NDArray[np.float32], dict[str, Any] | None, str | None] | None: ...
    def _measure_recall(self, queries: Chunk, k: int, ef: int | None) -> dict[str, Any]: ...
    def _info(self) -> dict[str, Any]: ...

@final
class Writer:
    def __new__(cls, reader: Reader, has_texts: bool) -> Self: ...
    def add(
        self, ids: list[str], chunk: Chunk, fields: list[tuple[str | None, str | None]], pool_factor: int, total: int
    ) -> None: ...
    def compact(self) -> None: ...
    def tune(self, queries: Chunk, target_recall: float | None) -> None: ...
    def commit(self) -> None: ...
    def close(self) -> None: ...

@final
class Condition:
    def __new__(cls, filter: str | None, params: Iterable[object] | None) -> Self: ...
    def warn(self, reader: Reader) -> None: ...
    def count(self, reader: Reader) -> int: ...
    def ids(self, reader: Reader) -> list[str]: ...
    def items(self, reader: Reader, after: str | None, limit: int | None) -> list[Item]: ...
    def update(self, writer: Writer, updates: list[tuple[list[str] | None, str]]) -> int: ...
    def delete(self, writer: Writer, ids: list[str] | None) -> int: ...
    def require_choice(self, has_ids: bool) -> None: ...

@final
class Request:
    def __new__(
        cls,
        k: int,
        ef: int | None,
        filter: str | None,
        subset: Ids | None,
        weights: Vectors | None,
        gamma: int,
        exact: bool,
        params: Iterable[object] | None,
        time_budget: float | None = None,
        report: bool = False,
        group_by: str | None = None,
        after: After = None,
    ) -> Self: ...
    def with_report(self, results: list[Result]) -> list[Result]: ...

@final
class Words:
    def __new__(cls, texts: list[str], weight: float | None, statistics: list[list[str]] = ...) -> Self: ...

@final
class Model:
    def __new__(cls, name_or_folder: str | os.PathLike[str], precision: str | None) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def identity(self) -> str: ...
    @property
    def precision(self) -> str: ...
    @property
    def dim(self) -> int: ...
    @property
    def max_tokens(self) -> int: ...
    @property
    def passage_tokens(self) -> int: ...
    def encode_queries(self, texts: list[str]) -> list[NDArray[np.float32]]: ...
    def encode_documents(
        self, texts: list[str], passage_tokens: int | None, truncate: int | None
    ) -> list[NDArray[np.float32]]: ...
    def rerank(
        self, question: str, texts: list[str], k: int | None, passage_tokens: int | None, truncate: int | None
    ) -> list[tuple[int, float, float, int, str]]: ...

@final
class TextIndex:
    def __new__(cls, reader: Reader, model: Model | None) -> Self: ...
    def add(
        self,
        writer: Writer,
        texts: list[tuple[str, str, str | None]],
        passage_tokens: int | None,
        truncate: int | None,
        pool_factor: int,
    ) -> int: ...
    def encode_query(self, question: str) -> NDArray[np.float32]: ...
    def search(self, questions: list[str], request: Request, words: Words | None) -> list[list[Hit]]: ...

def sync(
    reader: Reader, loaded: TextIndex | None, folder: str | os.PathLike[str], arguments: dict[str, Any]
) -> tuple[dict[str, Any], TextIndex | None]: ...
def create(
    path: str | os.PathLike[str],
    dim: int,
    metric: str,
    mode: str,
    preset: str,
    encoder: str | None,
    target_recall: float | None,
    seed: int,
    model: tuple[str, str] | None,
) -> None: ...
def check_changes(json: str) -> None: ...
def group_values(field: str, objects: list[str]) -> tuple[str, list[list[Any]]]: ...
def similar(reader: Reader, id: str, has_texts: bool, request: Request) -> list[Hit]: ...
def similar_to(reader: Reader, vectors: Vectors, request: Request) -> list[Hit]: ...
def maintain(reader: Reader) -> None: ...
def backup(reader: Reader, path: str | os.PathLike[str]) -> None: ...
def is_maintaining(reader: Reader) -> bool: ...
def wind_down(reader: Reader) -> None: ...
def usim(
    query: Vectors, chunks: Iterable[Chunk], dim: int, metric: str, weights: Vectors | None, gamma: int
) -> NDArray[np.float32]: ...
def edge_weight(u: Vectors, v: Vectors, *, metric: str = "dot", shortlist: int | None = None) -> float:
    """The weight of a graph edge between two documents: `(usim(u, v) / len(u) + usim(v, u) / len(v)) / 2`."""
