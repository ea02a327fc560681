"""Measures keyword and hybrid search on a labelled corpus in BEIR's layout.

The index is built if it is missing: from a folder of the corpus's vectors, as for compare.py, or with a model.

    pip install . bm25s PyStemmer
    python benches/keywords.py INDEX corpus.jsonl queries.jsonl qrels.tsv --vectors FOLDER
    python benches/keywords.py INDEX corpus.jsonl queries.jsonl qrels.tsv --model colbert-ir/colbertv2.0
"""

import argparse
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
import Stemmer

import mv_index

K = 10
DISCOUNTS = 1 / np.log2(np.arange(2, K + 2))
REPEATS = 5
UNIQUE_TOKENS = 40
TRUNCATE = 300  # As in BEIR's published results.
WORD = re.compile(r"\w+(?:(?<=\d)\.(?=\d)\w+)*")

Search = Callable[[int], list[mv_index.Hit]]


def read_texts(path: Path) -> dict[str, str]:
    rows = map(json.loads, path.read_text("utf-8").rstrip("\n").split("\n"))
    return {row["_id"]: f"{row.get('title', '')} {row['text']}".strip() for row in rows}


def read_labels(path: Path) -> dict[str, dict[str, int]]:
    labels: dict[str, dict[str, int]] = defaultdict(dict)
    for query, document, grade in map(str.split, path.read_text("utf-8").splitlines()[1:]):
        labels[query][document] = int(grade)
    return labels


def build(arguments: argparse.Namespace) -> None:
    corpus = read_texts(arguments.corpus)
    if arguments.vectors is None:
        index = mv_index.Index.create(arguments.index, model=arguments.model)
        index.add_texts(corpus, corpus.values(), truncate=TRUNCATE)
        return
    vectors = np.load(arguments.vectors / "vectors.npy", mmap_mode="r")
    index = mv_index.Index.create(arguments.index, vectors.shape[1])
    index.add(corpus, vectors, np.load(arguments.vectors / "doclens.npy"), texts=corpus.values())


def ndcg(hits: list[mv_index.Hit], grades: dict[str, int]) -> float:
    gains, ideal = [grades.get(hit.id, 0) for hit in hits], sorted(grades.values(), reverse=True)[:K]
    return float(gains @ DISCOUNTS[: len(gains)] / (ideal @ DISCOUNTS[: len(ideal)]))


def milliseconds(searches: dict[str, Search], count: int) -> dict[str, float]:
    """The mean over queries of each one's least CPU time. The searches take turns, so that a busy spell hits all."""
    times = np.empty((REPEATS, len(searches), count))
    for repeat, kind in np.ndindex(REPEATS, len(searches)):
        search = list(searches.values())[kind]
        for at in range(count):
            start = time.thread_time()
            search(at)
            times[repeat, kind, at] = time.thread_time() - start
    return dict(zip(searches, 1e3 * times.min(axis=0).mean(axis=1), strict=True))


def report_quality(index: mv_index.Index, vectors: Any, questions: list[str], labels: list[dict[str, int]]) -> None:
    def hybrid(**options: Any) -> Search:
        return lambda at: index.search(vectors[at], K, keywords=questions[at], **options)

    def vectors_alone(**options: Any) -> Search:
        return lambda at: index.search(vectors[at], K, **options)

    searches = {
        "MaxSim": vectors_alone(),
        "BM25": lambda at: index.search(None, K, keywords=questions[at]),
        "Hybrid": hybrid(),
        "Hybrid, weight 0.05": hybrid(keyword_weight=0.05),
        "Hybrid, weight 0.2": hybrid(keyword_weight=0.2),
    }
    times = milliseconds(searches, len(questions))
    print("| Search | nDCG@10 | Gain over MaxSim, with its standard error | ms |\n|---|---|---|---|")
    quality = {
        name: np.array([ndcg(find(at), own) for at, own in enumerate(labels)]) for name, find in searches.items()
    }
    for name, values in quality.items():
        gains = values - quality["MaxSim"]
        error = gains.std() / np.sqrt(len(gains))
        print(f"| {name} | {values.mean():.4f} | {gains.mean():+.4f} ({error:.4f}) | {times[name]:.3f} |")
    print()
    for name, kind in [("MaxSim", vectors_alone), ("Hybrid", hybrid)]:
        sample = range(0, len(questions), 5)
        shared = [len({hit.id for hit in kind()(at)} & {hit.id for hit in kind(exact=True)(at)}) for at in sample]
        print(f"{name} finds {np.mean(shared) / K:.3f} of a scan's hits.")


def report_unique_tokens(index: mv_index.Index, texts: dict[str, str], vectors: Any) -> None:
    holders = Counter(word for text in texts.values() for word in set(WORD.findall(text.lower())))
    numbers = [(word, id) for id, text in texts.items() for word in re.findall(r"(?<= )\w*\d\w*(?= )", text)]
    unique = [(word, id) for word, id in numbers if holders[word.lower()] == 1]
    chosen = unique[:: max(1, len(unique) // UNIQUE_TOKENS)][:UNIQUE_TOKENS]
    for name, queries in [("alone", [None] * len(chosen)), ("beside an unrelated query", vectors)]:
        found = [index.search(query, K, keywords=word) for (word, _), query in zip(chosen, queries, strict=False)]
        first = sum(hits[0].id == id for hits, (_, id) in zip(found, chosen, strict=True))
        anywhere = sum(id in {hit.id for hit in hits} for hits, (_, id) in zip(found, chosen, strict=True))
        print(f"Keywords {name} find {anywhere} of {len(chosen)} unique tokens, {first} of them first.")


def report_agreement(index: mv_index.Index, texts: dict[str, str], questions: list[str]) -> None:
    """Both get the same words, and stem them on their own. In capitals, stop words count like any other."""
    stem = Stemmer.Stemmer("english").stemWord

    def terms(text: str) -> list[str]:
        return [stem(word) if word.isalpha() else word for word in WORD.findall(text.lower())]

    reference = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    reference.index([terms(text) for text in texts.values()], show_progress=False)
    places = {id: at for at, id in enumerate(texts)}
    errors, shared = [], []
    for question in questions:
        words = [word for word in WORD.findall(question) if len(word) > 1]
        scores = reference.get_scores(terms(" ".join(words)))
        hits = index.search(None, K, keywords=" ".join(words).upper())
        errors += [abs(hit.score - scores[places[hit.id]]) / hit.score for hit in hits]
        shared += [scores[places[hit.id]] >= np.sort(scores)[-K] for hit in hits]
    median, worst = np.percentile(errors, [50, 95])
    print(f"Against bm25s, scores differ by {median:.4%} at the median and {worst:.4%} at the 95th percentile.")
    print(f"Of the hits, {np.mean(shared):.3f} are among its best {K}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("index", "corpus", "queries", "qrels"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--vectors", type=Path, help="a folder with vectors.npy, doclens.npy and queries.npy")
    parser.add_argument("--model", help="a ColBERT checkpoint")
    arguments = parser.parse_args()
    if not arguments.index.exists():
        build(arguments)
    index = mv_index.Index.open(arguments.index, model=arguments.model)
    queries, labels = read_texts(arguments.queries), read_labels(arguments.qrels)
    if arguments.vectors is None:
        vectors = {id: index.encode_query(text) for id, text in queries.items() if id in labels}
    else:
        rows = np.load(arguments.vectors / "queries.npy")
        vectors = {id: query for id, query in zip(queries, rows, strict=True) if id in labels}
    questions = [queries[id] for id in vectors]
    texts = {id: index[id].text or "" for id in sorted(index.ids())}
    print(f"{len(texts)} texts and {len(questions)} queries\n")
    report_quality(index, list(vectors.values()), questions, [labels[id] for id in vectors])
    report_unique_tokens(index, texts, list(vectors.values()))
    report_agreement(index, texts, questions)


if __name__ == "__main__":
    main()
