"""Checking documents and dealing them out to shards, before any shard is written to."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

from numpy.typing import NDArray

from .. import _native
from .._batch import Chunk
from .._index import Index
from ._layout import Layout
from ._packed import PackedDocuments, PackedVectors, unstack

_HELD_BYTES = 1 << 27
_DOCUMENT_OVERHEAD = 256

Emit = Callable[[int, PackedDocuments], object]


class _Dealer:
    """Stands in for a native writer. It has a real one try each chunk, so it refuses just what a shard would."""

    def __init__(self, layout: Layout, scratch: Index, emit: Emit) -> None:
        self._layout, self._scratch, self._emit = layout, scratch, emit
        self._held: dict[int, list[tuple[str, NDArray[Any], str | None, str | None]]] = {}
        self._bytes = 0

    def add(
        self, ids: list[str], chunk: Chunk, fields: list[tuple[str | None, str | None]], pool_factor: int, total: int
    ) -> None:
        with closing(_native.Writer(self._scratch, has_texts=False)) as never_committed:
            never_committed.add(ids, chunk, fields, min(pool_factor, 1), 0)  # the shards do the pooling
        for id, vectors, (json, text) in zip(ids, unstack(chunk), fields, strict=True):
            # Copied, because a generator of batches may use its buffer again.
            self._held.setdefault(self._layout.shard_of(id), []).append((str(id), vectors.copy(), json, text))
            self._bytes += vectors.nbytes + len(id) + len(json or "") + len(text or "") + _DOCUMENT_OVERHEAD
        if self._bytes >= _HELD_BYTES:
            self.flush()

    def flush(self) -> None:
        while self._held:
            shard, documents = self._held.popitem()
            ids, vectors, metadata, texts = zip(*documents, strict=True)
            self._emit(shard, PackedDocuments(list(ids), PackedVectors.of(vectors), list(metadata), list(texts)))
        self._bytes = 0


@contextmanager
def splitting(layout: Layout, pool_factor: int, emit: Emit) -> Iterator[Callable[..., None]]:
    """Yields a function of `(ids, vectors, doclens, metadata, texts)`, whose documents reach `emit` by shard."""
    with tempfile.TemporaryDirectory(prefix="mv-index-", ignore_cleanup_errors=True) as folder:
        scratch = Index.create(folder, layout.dim, metric=layout.metric)
        dealer = _Dealer(layout, scratch, emit)
        writer = cast(_native.Writer, dealer)
        yield lambda ids, vectors, doclens, metadata, texts: scratch._add(
            writer, ids, vectors, doclens, metadata, texts, pool_factor, is_all=False
        )
        dealer.flush()
