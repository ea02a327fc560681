"""What crosses between processes: a few large arrays, since many small objects are slow to pickle."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._batch import Chunk
from .._native import Hit


def unstack(chunk: Chunk) -> list[NDArray[Any]]:
    """One 2-D array for each document or query."""
    return list(chunk[0]) if chunk[0].ndim == 3 else chunk


class PackedVectors(NamedTuple):
    rows: NDArray[Any]
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, arrays: Sequence[NDArray[Any]]) -> "PackedVectors":
        return cls(np.concatenate(arrays), np.array([len(array) for array in arrays]))

    def unpack(self) -> list[NDArray[Any]]:
        return np.split(self.rows, np.cumsum(self.lengths)[:-1])


class PackedDocuments(NamedTuple):
    ids: list[str]
    vectors: PackedVectors
    metadata: list[str | None]
    """As JSON."""
    texts: list[str | None]

    def as_batch(self) -> tuple[list[str], list[NDArray[Any]], list[Any], list[str | None]]:
        return self.ids, self.vectors.unpack(), [entry and json.loads(entry) for entry in self.metadata], self.texts

    def save(self, file: Path) -> None:
        fields = json.dumps([self.ids, self.metadata, self.texts]).encode()
        with file.open("wb") as out:
            for array in (*self.vectors, np.frombuffer(fields, np.uint8)):
                np.save(out, array)

    @classmethod
    def load(cls, file: Path) -> "PackedDocuments":
        with file.open("rb") as source:
            rows, lengths, fields = (np.load(source) for _ in range(3))
        ids, metadata, texts = json.loads(fields.tobytes())
        return cls(ids, PackedVectors(rows, lengths), metadata, texts)


class PackedHits(NamedTuple):
    """One shard's hits for a batch, one query's after another's."""

    counts: NDArray[np.int64]
    ids: list[str]
    scores: NDArray[np.float32]
    """The score and the normalized score."""
    rest: list[tuple[Any, ...]]
    """The other arguments of each `Hit`."""

    @classmethod
    def of(cls, lists: list[list[Hit]]) -> "PackedHits":
        hits = [hit for found in lists for hit in found]
        scores = np.array([[hit.score for hit in hits], [hit.normalized_score for hit in hits]], np.float32)
        counts = np.array([len(found) for found in lists])
        return cls(counts, [hit.id for hit in hits], scores, list(map(_rest_of, hits)))


def _rest_of(hit: Hit) -> tuple[Any, ...]:
    return (hit.metadata, hit.passage, hit.text, hit.highlights, hit.snippet) if hit.text else (hit.metadata,)


def merge(answers: Sequence[PackedHits], k: int) -> list[list[Hit]]:
    """Each query's best `k` of all shards. A score means the same in each: all share the keywords' statistics."""
    counts = np.array([answer.counts for answer in answers])
    queries = np.concatenate([np.repeat(np.arange(len(row)), row) for row in counts])
    scores = np.concatenate([answer.scores for answer in answers], axis=1)
    ids = [id for answer in answers for id in answer.ids]
    rest = [fields for answer in answers for fields in answer.rest]
    by_id = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.intp)
    order = by_id[np.lexsort((-scores[0][by_id], queries[by_id]))].tolist()
    plain, normalized = scores.tolist()
    return [
        [Hit(ids[at], plain[at], normalized[at], *rest[at]) for at in order[start : min(end, start + k)]]
        for start, end in pairwise([0, *np.cumsum(counts.sum(axis=0)).tolist()])
    ]
