"""The actor that serves one shard. All its state is in its folder, so a restarted one just opens it again."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import ray
from numpy.typing import NDArray

from .._items import Update
from .._native import Condition, Request, Words, similar, similar_to
from .._results import Document, Item
from ._packed import PackedDocuments, PackedHits, PackedVectors
from ._tickets import TicketedIndex

Where: TypeAlias = tuple[str | None, list[Any] | None]
"""A filter and its parameters."""
SharedWords: TypeAlias = tuple[list[str], float | None, list[list[str]]]
"""The arguments of a native `Words`, with every shard's statistics."""


class Shard:
    """Runs one write at a time, and reads on other threads."""

    def __init__(self, folder: Path, threads: int) -> None:
        os.environ["RAYON_NUM_THREADS"] = str(min(threads, os.cpu_count() or 1))
        self._folder = folder

    # Not in __init__: Ray never restarts an actor whose constructor raised.
    @cached_property
    def _index(self) -> TicketedIndex:
        return TicketedIndex(self._folder)

    def ping(self) -> None:
        pass

    def length(self) -> int:
        return len(self._index)

    def count(self, where: Where) -> int:
        return Condition(*where).count(self._index)

    def ids(self, where: Where) -> list[str]:
        return Condition(*where).ids(self._index)

    def items(self, where: Where, after: str | None, limit: int | None) -> list[Item]:
        return Condition(*where).items(self._index, after, limit)

    def get(self, id: str) -> object:
        return self._index.get(id)

    def similarity_map(self, query: NDArray[Any], id: str) -> NDArray[Any] | None:
        return self._index.similarity_map(query, id) if id in self._index else None

    def keyword_statistics(self, queries: PackedVectors, options: dict[str, Any], keywords: list[str]) -> list[str]:
        return self._index._keyword_statistics(queries.unpack(), Request(subset=None, **options), Words(keywords, None))

    def search(
        self, queries: PackedVectors, options: dict[str, Any], subset: list[str] | None, shared: SharedWords | None
    ) -> PackedHits:
        batch, words = self._index._queries(queries.rows, queries.lengths), None if shared is None else Words(*shared)
        return PackedHits.of(self._index._search_batch(batch, Request(subset=subset, **options), words))

    def similar(self, document: Document, options: dict[str, Any], subset: list[str] | None) -> PackedHits:
        request = Request(subset=subset, **options)
        if document.id in self._index:
            return PackedHits.of([similar(self._index, document.id, False, request)])
        return PackedHits.of([similar_to(self._index, document.vectors, request)])

    def add(self, ticket: Path, pieces: list[Any], pool_factor: int) -> None:
        """One commit of all the pieces: files, or references to objects. They are fetched one at a time."""
        loaded = (PackedDocuments.load(piece) if isinstance(piece, Path) else ray.get(piece) for piece in pieces)
        self._index.under(ticket).add_batches((documents.as_batch() for documents in loaded), pool_factor=pool_factor)

    def update(self, ticket: Path, updates: list[Update], where: Where) -> int:
        with self._index.under(ticket)._writing() as writer:
            return Condition(*where).update(writer, updates)

    def delete(self, ticket: Path, ids: list[str] | None, where: Where) -> int:
        with self._index.under(ticket)._writing() as writer:
            return Condition(*where).delete(writer, ids)

    def compact(self, ticket: Path) -> None:
        self._index.under(ticket).compact()

    def maintain(self, _ticket: Path) -> None:
        self._index.maintain()
