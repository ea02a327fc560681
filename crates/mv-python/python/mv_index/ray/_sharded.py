"""The handle that users hold."""

import math
import os
import shutil
import uuid
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np
import ray
from numpy.typing import NDArray

from .._batch import Batch
from .._inputs import After, Ids, Metadata, Vectors, as_array, as_ids, as_strings
from .._keywords import Keywords, Texts, checked_keywords, no_queries, of_one_query
from .._native import Hit, Request, Words
from .._results import Document
from ..errors import InputTypeError, InvalidInputError, UnknownIdError
from ._actors import Actors
from ._dataset import Columns, stage
from ._items import ShardedItems, as_where
from ._layout import Layout
from ._packed import PackedVectors, merge, unstack
from ._pages import Options, first_of_each_group, page
from ._shard import SharedWords
from ._split import splitting

_QUERIES_AT_ONCE = 1024
_TIMEOUT = 60.0


def _check_serving(threads: int | None, timeout: float) -> None:
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise InvalidInputError(f"threads must be an integer of at least 1, not {threads!r}")
    if not 0 < timeout < math.inf:
        raise InvalidInputError(f"timeout must be a positive number of seconds, not {timeout}")


def _options(
    k: int,
    ef: int | None,
    filter: str | None,
    weights: Vectors | None,
    gamma: int,
    exact: bool,
    params: Iterable[object] | None,
    group_by: str | None,
) -> Options:
    options: Options = {"k": k, "ef": ef, "gamma": gamma, "exact": exact, "group_by": group_by}
    options["filter"], options["params"] = as_where(filter, params)
    options["weights"] = None if weights is None else as_array(weights, "weights")
    Request(subset=None, **options)  # refuses bad options here
    return options


class ShardedIndex(ShardedItems):
    """Ordinary indexes in a folder that every node sees at one path, each served by a Ray actor of this handle.

    A hash of its id picks a document's shard. A write is all or nothing within each shard, and durable on return.
    A call that fails on any shard raises ShardError.
    """

    def __init__(self, layout: Layout, threads: int | None, timeout: float) -> None:
        self._layout, self._actors = layout, Actors(layout, threads, timeout)
        self.path, self.dim, self.metric, self.shards = layout.path, layout.dim, layout.metric, layout.shards

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        dim: int,
        shards: int,
        *,
        threads: int | None = None,
        timeout: float = _TIMEOUT,
        **settings: Any,
    ) -> "ShardedIndex":
        """Makes `shards` empty indexes in a folder that is missing or empty. `settings` go to `Index.create`."""
        _check_serving(threads, timeout)
        return cls(Layout.create(Path(path).absolute(), dim, shards, settings), threads, timeout)

    @classmethod
    def open(
        cls, path: str | os.PathLike[str], *, threads: int | None = None, timeout: float = _TIMEOUT
    ) -> "ShardedIndex":
        """Starts an actor for each shard.

        threads: for each actor; by default the cluster's CPUs over the number of shards.
        timeout: seconds that a shard has for a read (of up to 1,024 queries), or to show life during a write.
        """
        _check_serving(threads, timeout)
        return cls(Layout.read(Path(path).absolute()), threads, timeout)

    def add(
        self,
        ids: Ids,
        vectors: Vectors,
        doclens: Vectors | None = None,
        metadata: Iterable[Metadata] | Metadata = None,
        *,
        texts: Texts = None,
        pool_factor: int = 1,
    ) -> None:
        """As `Index.add`. All documents are checked before any shard is written to."""
        pieces: dict[int, list[Any]] = {}
        with splitting(
            self._layout, pool_factor, lambda shard, documents: pieces.setdefault(shard, []).append(ray.put(documents))
        ) as add:
            add(ids, vectors, doclens, metadata, texts)
        self._commit(pieces, pool_factor)

    def add_dataset(
        self,
        dataset: "ray.data.Dataset",
        *,
        id_column: str = "id",
        vectors_column: str = "vectors",
        text_column: str | None = None,
        metadata_columns: str | Sequence[str] = (),
        pool_factor: int = 1,
    ) -> None:
        """Adds a document for each row, in one commit for each shard, and without passing them through this process.

        All rows are checked first, and wait in the index's folder. Of rows with the same id, any one is kept.
        """
        if not hasattr(dataset, "map_batches"):
            raise InputTypeError(f"a Ray Dataset is expected, not a {type(dataset).__name__}")
        columns = Columns(id_column, vectors_column, text_column, as_strings(metadata_columns, "metadata_columns"))
        folder = self.path / f"staging-{uuid.uuid4().hex}"
        folder.mkdir()
        try:
            self._commit(stage(dataset, self._layout, folder, columns, pool_factor), pool_factor)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def compact(self) -> None:
        """Compacts every shard."""
        self._actors.write("compact", self._actors.to_all())

    def maintain(self) -> None:
        """Does the upkeep that is due on every shard, which `close` would leave to the next writes."""
        self._actors.write("maintain", self._actors.to_all())

    def search(
        self,
        query: Vectors,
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
    ) -> list[Hit]:
        """As `Index.search`. Every shard finds its best `k`, with the effort `ef`."""
        options = _options(k, ef, filter, weights, gamma, exact, params, group_by)
        keywords = of_one_query(keywords)
        query = no_queries(keywords, self.dim)[0] if query is None else as_array(query, "the query")
        (chunk,) = Batch([query], None, self.dim, self.metric, "query {}".format)
        packed, subsets = PackedVectors.of(unstack(chunk)), self._subsets(subset)
        words = self._shared(packed, options, checked_keywords(keywords, keyword_weight, 1), keyword_weight)
        return page(lambda options: self._ask("search", packed, options, subsets, words)[0], options, after)

    def search_batch(
        self,
        queries: Vectors,
        k: int = 10,
        ef: int | None = None,
        filter: str | None = None,
        subset: Ids | None = None,
        weights: Vectors | None = None,
        gamma: int = 1,
        exact: bool = False,
        *,
        params: Iterable[object] | None = None,
        doclens: Vectors | None = None,
        keywords: Keywords = None,
        keyword_weight: float | None = None,
        group_by: str | None = None,
    ) -> list[list[Hit]]:
        """As `Index.search_batch`, and much quicker than a `search` for each."""
        options, subsets = _options(k, ef, filter, weights, gamma, exact, params, group_by), self._subsets(subset)
        if queries is None:
            queries, keywords = no_queries(keywords, self.dim)
        batch = Batch(queries, doclens, self.dim, self.metric, "query {}".format)
        texts = checked_keywords(keywords, keyword_weight, len(batch))
        arrays = (query for chunk in batch for query in unstack(chunk))
        found: list[list[Hit]] = []
        while part := list(islice(arrays, _QUERIES_AT_ONCE)):
            # One query is quickest inside the message, and many as one object that all shards share.
            packed = PackedVectors.of(part) if len(part) == 1 else ray.put(PackedVectors.of(part))
            words = self._shared(packed, options, texts and texts[len(found) : len(found) + len(part)], keyword_weight)
            found += self._ask("search", packed, options, subsets, words)
        return found

    def similar(
        self,
        id: str,
        k: int = 10,
        ef: int | None = None,
        filter: str | None = None,
        subset: Ids | None = None,
        exact: bool = False,
        *,
        params: Iterable[object] | None = None,
        group_by: str | None = None,
        after: After = None,
    ) -> list[Hit]:
        """As `Index.similar`."""
        options, subsets = _options(k, ef, filter, None, 1, exact, params, group_by), self._subsets(subset)
        if (document := self.get(id)) is None:
            raise UnknownIdError(id)
        return page(lambda options: self._ask("similar", document, options, subsets)[0], options, after)

    def similarity_map(self, query: Vectors, id: str) -> NDArray[np.float32]:
        """As `Index.similarity_map`."""
        (shard,) = self._layout.group(as_ids([id]))
        ((vectors,),) = Batch([as_array(query, "the query")], None, self.dim, self.metric, "query {}".format)
        (found,) = self._actors.read("similarity_map", {shard: (vectors, id)})
        if found is None:
            raise UnknownIdError(id)
        return cast(NDArray[np.float32], found)

    def get(self, id: str) -> Document | None:
        """The document with this id, or None."""
        (shard,) = self._layout.group(as_ids([id]))
        return cast(Document | None, self._actors.read("get", {shard: (id,)})[0])

    def close(self) -> None:
        """Stops the actors, as dropping the handle does. Ray keeps running."""
        self._actors.stop()

    def __len__(self) -> int:
        return sum(self._actors.read("length", self._actors.to_all()))

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and self.get(id) is not None

    def __enter__(self) -> "ShardedIndex":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"ShardedIndex({str(self.path)!r}, shards={self.shards})"

    def _subsets(self, subset: Ids | None) -> list[list[str] | None]:
        groups = None if subset is None else self._layout.group(as_ids(subset))
        return [None if groups is None else groups.get(shard, []) for shard in range(self.shards)]

    def _shared(
        self, queries: object, options: Options, keywords: list[str] | None, weight: float | None
    ) -> SharedWords | None:
        """Gathers the shards' statistics, so that all score as one index would."""
        if keywords is None:
            return None
        Words(keywords, weight)  # refuses bad ones here
        by_shard = self._actors.read("keyword_statistics", self._actors.to_all(queries, options, keywords))
        return keywords, weight, [list(of_query) for of_query in zip(*by_shard, strict=True)]

    def _ask(
        self, method: str, asked: object, options: Options, subsets: list[list[str] | None], *more: object
    ) -> list[list[Hit]]:
        answers = self._actors.read(method, {shard: (asked, options, ids, *more) for shard, ids in enumerate(subsets)})
        k, field = int(options["k"]), options["group_by"]
        if field is None:
            return merge(answers, k)
        return [first_of_each_group(hits, field)[:k] for hits in merge(answers, k * self.shards)]

    def _commit(self, pieces: dict[int, list[Any]], pool_factor: int) -> None:
        self._actors.write("add", {shard: (listed, pool_factor) for shard, listed in pieces.items()})
