"""Naive scores, and seeded data."""

import numpy as np
import pytest


def axis(at, dim=8):
    return np.eye(dim, dtype=np.float32)[at]


def corpus(count, dim=8, seed=0, longest=6):
    rng = np.random.default_rng(seed)
    documents = [rng.standard_normal((rng.integers(1, longest + 1), dim), dtype=np.float32) for _ in range(count)]
    return [str(at) for at in range(count)], documents


def exact(query, documents):
    return np.array([(np.float64(query) @ np.float64(document).T).max(axis=1).sum() for document in documents])


def pairs(hits):
    return [(hit.id, hit.score) for hit in hits]


def assert_exact(index, query, documents, k=10):
    scores = exact(query, documents)
    best = np.argsort(-scores)[:k]
    hits = index.search(query, k)
    assert [int(hit.id) for hit in hits] == list(best)
    assert [hit.score for hit in hits] == pytest.approx(scores[best], rel=1e-3, abs=0)
