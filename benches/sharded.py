"""Recall of a sharded index, and its batch throughput on Ray against the same shards in one process.

The folder holds vectors.npy, doclens.npy and queries.npy; and truth.npy and truth_scores.npy, with the positions and
exact scores of each query's best documents.
"""

import argparse
import heapq
import statistics
import tempfile
import time
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from mv_index import Hit, Index
from mv_index.ray import ShardedIndex

K = 10


def recall(found: list[list[Hit]], folder: Path) -> float:
    """A document that ties with the k-th best counts as right."""
    truth, scores = np.load(folder / "truth.npy"), np.load(folder / "truth_scores.npy")
    right = [set(best[exact >= exact[K - 1]].tolist()) for best, exact in zip(truth, scores, strict=True)]
    return statistics.mean(sum(int(hit.id) in ids for hit in hits) / K for hits, ids in zip(found, right, strict=True))


def built(kind: type[Index] | type[ShardedIndex], path: Path, folder: Path, **settings: Any) -> Index | ShardedIndex:
    vectors, doclens = np.load(folder / "vectors.npy", mmap_mode="r"), np.load(folder / "doclens.npy")
    index = kind.open(path) if path.exists() else kind.create(path, vectors.shape[1], **settings)
    if len(index) != len(doclens):
        started = time.perf_counter()
        index.add(map(str, range(len(doclens))), vectors, doclens)
        print(f"built {path.name} in {time.perf_counter() - started:.1f} s")
    return index


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("keep", type=Path, nargs="?", help="a folder in which to keep and reuse the indexes")
    parser.add_argument("--shards", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--single", action="store_true", help="also build one index, for its recall")
    arguments = parser.parse_args()
    folder, queries = arguments.folder, np.load(arguments.folder / "queries.npy")

    with tempfile.TemporaryDirectory() as scratch:
        keep = arguments.keep or Path(scratch)
        if arguments.single:
            found = built(Index, keep / "single", folder).search_batch(queries, K)
            print(f"one index: recall@{K} {recall(found, folder):.4f}")
        sharded = built(ShardedIndex, keep / f"{arguments.shards}-shards", folder, shards=arguments.shards)
        shards = [Index.open(path) for path in sorted(sharded.path.glob("shard-*"))]

        def in_one_process() -> list[list[Hit]]:
            answers = zip(*(shard.search_batch(queries, K) for shard in shards), strict=True)
            return [heapq.nlargest(K, chain(*lists), key=attrgetter("score")) for lists in answers]

        ways = {"on Ray": lambda: sharded.search_batch(queries, K), "in one process": in_one_process}
        recalls = {name: recall(search(), folder) for name, search in ways.items()}  # this warms both up
        rates: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(arguments.rounds):  # in turns, so that a busy machine slows both alike
            for name, search in ways.items():
                started = time.perf_counter()
                search()
                rates[name].append(len(queries) / (time.perf_counter() - started))
        medians = {name: statistics.median(measured) for name, measured in rates.items()}
        for name in ways:
            print(f"{len(shards)} shards {name}: recall@{K} {recalls[name]:.4f}, {medians[name]:,.0f} queries/s")
        print(f"Ray reaches {medians['on Ray'] / medians['in one process']:.0%} of one process")


if __name__ == "__main__":
    main()
