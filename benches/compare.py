"""Compares mv_index with the public peers that are installed, on a folder of vectors and on one thread.

The folder holds vectors.npy (rows, dim), doclens.npy and queries.npy (queries, tokens, dim), and may hold truth.npy
with truth_scores.npy. Tachiom also needs token_ids.npy, and f16 vectors.

    pip install . matplotlib tachiom maxsim-cpu
    python benches/compare.py FOLDER --plot recall.svg
"""

import os

# The libraries size their thread pools as they load.
os.environ.update(RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Search = Callable[[Array], Sequence[int] | Array]
K = 10
TARGETS = (0.90, 0.95, 0.99)
TIE = 4e-5  # A document within this share of the k-th best score is as right as the k-th.


class Point(TypedDict):
    setting: str
    recall: float
    ms: float


class Data:
    def __init__(self, folder: Path, queries: int) -> None:
        self.folder = folder
        self.vectors = np.load(folder / "vectors.npy", mmap_mode="r")
        self.doclens = np.load(folder / "doclens.npy")
        self.bounds = np.append(0, self.doclens.cumsum())
        self.queries = np.ascontiguousarray(np.load(folder / "queries.npy")[:queries], np.float32)

    @cached_property
    def floats(self) -> Array:
        return np.array(self.vectors, np.float32)

    def document(self, position: int) -> Array:
        return self.floats[self.bounds[position] : self.bounds[position + 1]]

    def numpy_scores(self, query: Array, count: int) -> Array:
        """MaxSim of the first documents, in blocks whose products stay in the cache."""
        scores = np.empty(count, np.float32)
        for first in range(0, count, 32):
            bounds = self.bounds[first : min(first + 32, count) + 1]
            products = query @ self.floats[bounds[0] : bounds[-1]].T
            scores[first : first + 32] = np.maximum.reduceat(products, bounds[:-1] - bounds[0], axis=1).sum(axis=0)
        return scores

    @cached_property
    def right(self) -> list[set[int]]:
        """Each query's true best documents, with ties."""
        if (self.folder / "truth.npy").exists():
            rankings = zip(np.load(self.folder / "truth.npy"), np.load(self.folder / "truth_scores.npy"), strict=True)
        else:
            count = len(self.doclens)
            scored = (self.numpy_scores(query, count) for query in self.queries)
            rankings = zip([np.arange(count)] * len(self.queries), scored, strict=True)
        right = []
        for positions, scores in rankings:
            kth = np.sort(scores)[-K:][0]
            right.append(set(positions[scores >= kth - TIE * abs(kth)].tolist()))
        return right[: len(self.queries)]


def open_mv(data: Data, path: Path) -> Any:
    import mv_index

    if not path.exists():
        ids = [str(position) for position in range(len(data.doclens))]
        mv_index.Index.create(path, dim=data.vectors.shape[1]).add(ids, data.vectors, doclens=data.doclens)
    return mv_index.Index.open(path)


def mv_settings(data: Data, path: Path) -> Iterator[tuple[str, Search]]:
    index = open_mv(data, path)

    def search(ef: int, query: Array) -> list[int]:
        return [int(hit.id) for hit in index.search(query, K, ef=ef)]

    for step in range(14):
        ef = round(K * 2 ** (step / 2))
        yield f"ef={ef}", partial(search, ef)


def tachiom_settings(data: Data, path: Path, rerank: bool = False) -> Iterator[tuple[str, Search]]:
    """With `rerank`, twice as many hits are rescored from the raw vectors, which lifts the best recall."""
    from tachiom import Tachiom

    if not path.exists():
        inputs = (str(data.folder / f"{name}.npy") for name in ("vectors", "token_ids", "doclens"))
        # A sample far below the default trains the quantizer much sooner.
        Tachiom.build(*inputs, pq_sample_size=300_000).save(str(path))
    index = Tachiom.load(str(path))

    def search(probes: int, scored: int, query: Array) -> list[int]:
        effort = {"k_centroids": probes, "k_docs_to_score": scored, "ef_search": probes + probes // 2, "alpha": None}
        scores, positions = index.search(query, 2 * K if rerank else K, **effort)
        found: list[int] = positions[np.isfinite(scores)].tolist()
        if rerank:
            found.sort(key=lambda position: -(query @ data.document(position).T).max(axis=1).sum())
        return found[:K]

    for probes, scored in ((5, 40), (8, 70), (10, 100), (15, 150), (20, 200), (30, 400), (50, 800), (80, 1600)):
        yield f"probes={probes} scored={scored}", partial(search, probes, scored)


def timed(work: Callable[[Array], Any], queries: Array) -> tuple[list[Any], float]:
    """The results, and the mean milliseconds of the quicker of two passes."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        results = [work(query) for query in queries]
        seconds.append(time.perf_counter() - start)
    return results, 1e3 * min(seconds) / len(queries)


def sweep(data: Data, settings: Iterator[tuple[str, Search]]) -> list[Point]:
    points: list[Point] = []
    for setting, search in settings:
        results, ms = timed(search, data.queries)
        shares = [
            len(set(found) & right) / min(K, len(right)) for found, right in zip(results, data.right, strict=True)
        ]
        points.append({"setting": setting, "recall": float(np.mean(shares)), "ms": ms})
        print(points[-1], file=sys.stderr)
        if points[-1]["recall"] >= TARGETS[-1]:
            break
    return points


def compare_indexes(data: Data, indexes: Path) -> dict[str, list[Point]]:
    def place(engine: str) -> Path:
        (indexes / engine).mkdir(parents=True, exist_ok=True)
        return indexes / engine / "index"

    curves = {"mv": sweep(data, mv_settings(data, place("mv")))}
    if find_spec("tachiom") and (data.folder / "token_ids.npy").exists():
        curves["tachiom"] = sweep(data, tachiom_settings(data, place("tachiom")))
        curves["tachiom-rerank"] = sweep(data, tachiom_settings(data, place("tachiom"), rerank=True))
    else:
        print("Tachiom is left out: it needs its package and token_ids.npy", file=sys.stderr)
    return curves


def swapped(score: Callable[[Array, list[Array]], Array], documents: list[Array], query: Array) -> Array:
    return score(query, documents)


def compare_exact(data: Data, index: Any) -> None:
    import mv_index

    print("\n| Exact scoring | Documents | ms | Times the quickest |\n|---|---|---|---|")
    total = len(data.doclens)
    for count in sorted({min(1000, total), total}):
        documents = [data.document(position) for position in range(count)]
        scorers: dict[str, Callable[[Array], Any]] = {
            "NumPy": partial(data.numpy_scores, count=count),
            "mv_index.maxsim": partial(mv_index.maxsim, documents=documents),
        }
        if find_spec("maxsim_cpu"):
            from maxsim_cpu import maxsim_scores_variable

            scorers["maxsim-cpu"] = partial(swapped, maxsim_scores_variable, documents)
        if count == total:
            scorers["Index.search(exact=True), on stored codes"] = partial(index.search, exact=True)
        queries = data.queries[: max(2, 30_000 // count)]
        times = {name: timed(score, queries)[1] for name, score in scorers.items()}
        for name, ms in times.items():
            print(f"| {name} | {count} | {ms:.4g} | {ms / min(times.values()):.2f} |")


def frontier(points: list[Point]) -> list[Point]:
    """The points that no other beats on both counts, by rising recall."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: (point["ms"], -point["recall"])):
        if not kept or point["recall"] > kept[-1]["recall"]:
            kept.append(point)
    return kept


def ms_at(points: list[Point], recall: float) -> float | None:
    """Interpolated on the frontier. None if the recall is never reached."""
    best = frontier(points)
    if best and best[0]["recall"] >= recall:
        return best[0]["ms"]
    for low, high in pairwise(best):
        if high["recall"] >= recall:
            return float(np.interp(recall, [low["recall"], high["recall"]], [low["ms"], high["ms"]]))
    return None


def print_latencies(curves: dict[str, list[Point]]) -> None:
    print("| Engine |", *(f"ms at recall {target:.2f} |" for target in TARGETS), "Best recall |")
    print("|---" * (len(TARGETS) + 2) + "|")
    for engine, points in curves.items():
        times = (ms_at(points, target) for target in TARGETS)
        name = "".join(letter if letter.isalnum() or letter in " -." else f"&#{ord(letter)};" for letter in engine)
        cells = [name, *("-" if ms is None else f"{ms:.3g}" for ms in times), f"{frontier(points)[-1]['recall']:.3f}"]
        print("|", " | ".join(cells), "|")


def plot(curves: dict[str, list[Point]], path: Path) -> None:
    from matplotlib import rc_context, ticker
    from matplotlib.figure import Figure

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "mv", "text.parse_math": False}):
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for engine, points in curves.items():
            best = frontier(points)
            axes.plot([point["ms"] for point in best], [point["recall"] for point in best], "o-", ms=4, label=engine)
        axes.set(xscale="log", xlabel="Milliseconds a query, one thread", ylabel="Recall", ylim=(0.75, 1.005))
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", nargs="?", type=Path, help="the vectors to measure on")
    source.add_argument("--points", type=Path, help="measure nothing, and show the points of this JSON file")
    parser.add_argument("--queries", type=int, default=200, help="how many queries to time (default: 200)")
    parser.add_argument("--indexes", type=Path, help="keep the indexes of these vectors here, and reuse them")
    parser.add_argument("--only", choices=["indexes", "exact"], help="run one of the two comparisons")
    parser.add_argument("--json", type=Path, help="write the points here, for --points")
    parser.add_argument("--plot", type=Path, help="draw recall against latency in this SVG file")
    args = parser.parse_args()
    if args.queries < 1:
        parser.error("--queries must be at least 1")
    if args.plot and not find_spec("matplotlib"):
        parser.error("--plot needs matplotlib")

    def show(curves: dict[str, list[Point]]) -> None:
        print_latencies(curves)
        if args.json:
            args.json.write_text(json.dumps({engine: {"points": points} for engine, points in curves.items()}))
        if args.plot:
            plot(curves, args.plot)

    if args.points:
        return show({engine: result["points"] for engine, result in json.loads(args.points.read_bytes()).items()})
    data = Data(args.folder, args.queries)
    with tempfile.TemporaryDirectory() as scratch:
        indexes = args.indexes or Path(scratch)
        if args.only != "exact":
            show(compare_indexes(data, indexes))
        if args.only != "indexes":
            compare_exact(data, open_mv(data, indexes / "mv/index"))


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
