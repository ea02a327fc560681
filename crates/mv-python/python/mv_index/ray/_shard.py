"""The actor that serves one shard. All its state is in its folder, so a restarted one just opens it again."""

import os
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
        found = self._index.search_batch(queries.rows, doclens=queries.lengths, subset=subset, **options)
        return PackedHits.of(found)

    def add(self, pieces: list[Any], pool_factor: int) -> None:
        """One commit of all the pieces: files, or references to objects. They are fetched one at a time."""
        loaded = (PackedDocuments.load(piece) if isinstance(piece, Path) else ray.get(piece) for piece in pieces)
        self._index.add_batches((documents.as_batch() for documents in loaded), pool_factor=pool_factor)

    def delete(self, ids: list[str]) -> int:
        return self._index.delete(ids)

    def compact(self) -> None:
        self._index.compact()

    def maintain(self) -> None:
        self._index.maintain()
