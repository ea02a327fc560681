"""The interface: changes, filters, scores, texts, errors and pickling."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from oracle import axis, corpus, exact

import mv_index
from mv_index import Index

MODEL = Path(__file__).parents[2] / "mv-encode/tests/tiny-colbert"


def test_ids_keep_their_documents(create):
    index = create()
    index.add(list("abc"), np.eye(8)[:3], metadata=[{"n": n} for n in range(3)])
    assert index.delete(["a", "a", "missing"]) == 1
    index = Index.open(index.path)
    with pytest.warns(mv_index.InputWarning):
        index.add(["d", "b", "b"], np.eye(8)[3:6])
    index.compact()
    assert (index.search(axis(2))[0].id, index["c"].metadata) == ("c", {"n": 2})
    assert (len(index), "a" in index, index.get("a")) == (3, False, None)
    assert index["b"].vectors.tolist() == [axis(5).tolist()]


def test_strict_filter(create):
    index, vectors = create(), 0.1 * np.random.default_rng(0).standard_normal((5020, 8)) + axis(0)
    vectors[:20] *= -1
    index.add(map(str, range(5020)), vectors, metadata=[{"rare": at < 20} for at in range(5020)])
    hits = index.search(axis(0), filter="rare = ?", params=[True])
    assert [int(hit.id) for hit in hits] == list(np.argsort(-vectors[:20, 0])[:10])
    assert index.search(axis(0), subset=[]) == []


def test_scores_agree(create):
    index, (ids, documents) = create(), corpus(300)
    index.add(ids, documents)
    query, weights = np.eye(8)[:3], [2.0, 0.0, 1.0]
    best = index.search(query)[0]
    assert index.rerank(query, [best.id]) == [best]
    assert sum(match.score for match in index.explain(query, best.id)) == pytest.approx(best.score)
    assert best.normalized_score == pytest.approx(best.score / 3)
    assert mv_index.maxsim(query, documents) == pytest.approx(exact(query, documents), abs=1e-5)
    expected = [np.sort(query @ document.T)[:, -2:].mean(axis=1) @ weights for document in documents]
    assert mv_index.usim(query, documents, weights=weights, gamma=2) == pytest.approx(expected, abs=1e-5)
    assert index.search(query, weights=weights, gamma=2)[0].score == pytest.approx(max(expected))
    u, v = documents[:2]
    assert mv_index.edge_weight(u, v) == pytest.approx((exact(u, [v])[0] / len(u) + exact(v, [u])[0] / len(v)) / 2)
    recall = pickle.loads(pickle.dumps(index.measure_recall(documents[:5])))
    assert (recall, recall.queries) == (1.0, 5)
    index.tune(documents[:5], target_recall=0.9)
    assert index.info()["target_recall"] == 0.9


def test_pooling_keeps_positions(create):
    index, page = create(), np.repeat(np.eye(8), 8, axis=0)
    index.add("page", page, pool_factor=4)
    assert len(index["page"].vectors) <= 16
    assert [match.position // 8 for match in index.explain(np.eye(8), "page")] == list(range(8))


def test_errors_and_results_pickle(create, tmp_path):
    index = create()
    index.add("a", axis(0), metadata={"tags": ["é"]})
    copy, hits = pickle.loads(pickle.dumps((index, index.search(axis(0)))))
    assert copy.search(axis(0)) == hits
    for kind, call in [
        (FileExistsError, lambda: Index.create(index.path, 8)),
        (FileNotFoundError, lambda: Index.open(tmp_path)),
        (KeyError, lambda: index.rerank(axis(0), ["b"])),
        (ValueError, lambda: index.search(axis(0), filter="a >")),
        (ValueError, lambda: index.search(axis(0), -1)),
        (ValueError, lambda: index.search("no model")),
        (ValueError, lambda: create(metric="near")),
        (TypeError, lambda: index.delete([1])),
        (TypeError, lambda: index.search(axis(0), filter={"tags": "é"})),
    ]:
        with pytest.raises(kind) as caught:
            call()
        assert isinstance(caught.value, mv_index.Error)
        assert repr(pickle.loads(pickle.dumps(caught.value))) == repr(caught.value)


def test_check_names_a_damaged_file(create):
    index = create()
    index.add(*corpus(50))
    index.check()
    largest = max(index.path.iterdir(), key=lambda file: file.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(largest.stat().st_size // 2)
        file.write(b"damage")
    with pytest.raises(mv_index.CorruptIndexError, match=largest.name):
        index.check()


def test_texts(create):
    index = create(None, model=MODEL)
    passages = index.add_texts(
        ["short", "long"], ["é — the water", "one more line. " * 30], [{"n": 1}, None], passage_tokens=20
    )
    assert len(index) == passages > 2
    index = Index.open(index.path)
    hits = index.search("é — the water")
    assert sorted(hit.id for hit in hits) == ["long", "short"]
    assert index.search_batch(["é — the water"]) == [hits]
    (hit,) = index.search("é — the water", filter="n = 1")
    assert (hit.text, hit.metadata) == ("é — the water", {"n": 1})
    marked = {hit.text[start:end] for start, end in hit.highlights}
    assert marked and marked <= set(hit.text.split())
    assert (index.delete("long"), index.ids()) == (1, ["short"])


def test_vectors_replace_all_of_a_text(create):
    index = create(None, model=MODEL)
    assert index.add_texts("cut", "one more line. " * 30, truncate=20) == 1
    assert index.add_texts("long", "one more line. " * 30, passage_tokens=20) > 1
    index.add("long", np.ones(index.dim))
    assert sorted(index) == ["cut", "long"]
