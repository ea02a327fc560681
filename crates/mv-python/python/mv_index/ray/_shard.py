"""The actor that serves one shard. All its state is in its folder, so a restarted one just opens it again."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import ray

from .._index import Index
from ._packed import PackedDocuments, PackedHits, PackedVectors


class Shard:
    """Runs one write at a time, and reads on other threads."""

    def __init__(self, folder: Path, threads: int) -> None:
        os.environ["RAYON_NUM_THREADS"] = str(min(threads, os.cpu_count() or 1))
        self._folder = folder
        self._pool = threading.Condition()
        self._batches, self._is_writing = 0, False

    # Not in __init__: Ray never restarts an actor whose constructor raised.
    @cached_property
    def _index(self) -> Index:
        return Index.open(self._folder)

    def ping(self) -> None:
        pass

    def count(self) -> int:
        return len(self._index)

    def get(self, id: str) -> object:
        return self._index.get(id)

    def search(self, queries: PackedVectors, options: dict[str, Any], subset: list[str] | None) -> PackedHits:
        with self._pool:
            uses_pool = len(queries.lengths) > 1 and not self._is_writing
            self._batches += uses_pool
        if not uses_pool:
            # A write fills the process's thread pool, but a single search runs on its caller's thread.
            return PackedHits.of([self._index.search(query, subset=subset, **options) for query in queries.unpack()])
        try:
            found = self._index.search_batch(queries.rows, doclens=queries.lengths, subset=subset, **options)
        finally:
            with self._pool:
                self._batches -= 1
                self._pool.notify()
        return PackedHits.of(found)

    def add(self, pieces: list[Any], pool_factor: int) -> None:
        """One commit of all the pieces: files, or references to objects. They are fetched one at a time."""
        loaded = (PackedDocuments.load(piece) if isinstance(piece, Path) else ray.get(piece) for piece in pieces)
        with self._writing() as index:
            index.add_batches((documents.as_batch() for documents in loaded), pool_factor=pool_factor)

    def delete(self, ids: list[str]) -> int:
        with self._writing() as index:
            return index.delete(ids)

    def compact(self) -> None:
        with self._writing() as index:
            index.compact()

    @contextmanager
    def _writing(self) -> Iterator[Index]:
        """Lets the batches that are in the thread pool finish first, or their rest would queue behind the write."""
        with self._pool:
            self._is_writing = True
            self._pool.wait_for(lambda: not self._batches)
        try:
            yield self._index
        finally:
            self._is_writing = False
