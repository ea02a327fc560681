import numpy as np
import pytest
from serving import ids, packed, unpacked

TEXTS = {"bread": "😀 Yeast and sugar.", "tides": "The moon and the sea.", "trees": "The leaves turn red."}


@pytest.fixture
def texts(server):
    server.ok("PUT /indexes/t", model="tiny")
    server.ok("POST /indexes/t/documents", documents=[{"id": id, "text": text} for id, text in TEXTS.items()])
    return server


def test_scores_are_those_of_numpy(server):
    rng = np.random.default_rng(0)
    documents, query, weights = rng.standard_normal((30, 5, 8)), rng.standard_normal((3, 8)), [1, 0.5, 2]
    server.ok("PUT /indexes/r", dim=8)
    server.ok(
        "POST /indexes/r/documents", documents=[{"id": str(n), "vectors": packed(documents[n])} for n in range(30)]
    )
    similarities = np.sort(query @ documents.transpose(0, 2, 1))
    cases = [
        ({}, similarities[..., -1].sum(1)),
        ({"weights": weights, "gamma": 2}, similarities[..., -2:].mean(2) @ weights),
    ]
    for options, scores in cases:
        best = np.argsort(-scores)
        reranked = server.ok("POST /indexes/r/rerank", query=packed(query), ids=list(map(str, range(30))), **options)
        for hits in [server.search("r", query.tolist(), k=30, **options), reranked["hits"]]:
            assert ids(hits) == list(map(str, best))
            assert [hit["score"] for hit in hits] == pytest.approx(scores[best], abs=1e-4)
    matches = server.ok("POST /indexes/r/explain", query=packed(query), id="7")["matches"]
    assert [match["position"] for match in matches] == list((query @ documents[7].T).argmax(1))


def test_filters_subsets_and_reports(plane):
    assert ids(plane.search("p", [[1, 0]], filter="year > ?", params=[2020], k=1.0)) == ["both"]
    assert ids(plane.search("p", [[1, 0]], subset=["north", "missing"])) == ["north"]
    assert plane.ok("POST /indexes/p/search", query=[[1, 0]], time_budget=9)["report"]["outcome"] == "scanned"
    assert "year" in plane.ok("POST /indexes/p/search", query=[[1, 0]], filter="yaer > 1")["warnings"][0]
    broken = {"query": [[1, 0]], "filter": "year >"}
    assert plane.call("POST /indexes/p/search", broken).is_refusal(422, "invalid_filter", "column 7")


def test_a_batch_answers_as_single_searches_do(texts):
    searches = [{"query": "moon", "k": 1}, {"query": [1] * 16, "subset": ["bread"]}, {"query": "red", "report": True}]
    singles = [texts.ok("POST /indexes/t/search", **search) for search in searches]
    assert texts.ok("POST /indexes/t/search/batch", searches=searches)["results"] == singles
    failing = {"searches": [*searches, {"query": [1]}]}
    assert texts.call("POST /indexes/t/search/batch", failing).is_refusal(422, "invalid", "search 3")


def test_highlights_count_as_javascript_does(texts):
    (hit,) = texts.search("t", "sugar", k=1, highlights=True)
    assert (hit["id"], hit["text"]) == ("bread", TEXTS["bread"])
    assert hit["highlights"] == [{"start": 13, "end": 18, "text": "sugar"}]


def test_an_index_brings_its_own_model(texts, serve):
    hits = texts.search("t", "the moon")
    other = serve()
    assert other.search("t", "the moon") == hits
    assert other.ok("GET /indexes/t")["model"] == "tiny-colbert"
    assert other.ok("GET /models") == {"models": []}


def test_encoded_vectors_search_as_their_texts_do(texts):
    (query,) = texts.ok("POST /encode", texts=["red leaves"], kind="query", vectors="base64")["vectors"]
    assert unpacked(query).shape == (32, 16)
    assert texts.search("t", query) == texts.search("t", "red leaves")

    encoded = texts.ok("POST /encode", texts=list(TEXTS.values()), kind="document")["vectors"]
    texts.ok("PUT /indexes/v", dim=16)
    texts.ok(
        "POST /indexes/v/documents", documents=[{"id": id, "vectors": v} for id, v in zip(TEXTS, encoded, strict=True)]
    )
    assert ids(texts.search("v", "red leaves", model="tiny")) == ids(texts.search("t", "red leaves"))


def test_pages_and_groups(plane):
    pages = [plane.search("p", [0.3, 0.1], k=1)]
    while pages[-1]:
        pages.append(plane.search("p", [0.3, 0.1], k=1, after=pages[-1][-1]))
    assert list(map(ids, pages)) == [["east"], ["both"], ["north"], []]
    assert ids(plane.search("p", [0.3, 0.1], group_by="axis")) == ["east", "north"]
    assert "axis" in plane.ok("POST /indexes/p/search", query=[1, 0], group_by="axes")["warnings"][0]


def test_keywords_alone_and_with_a_query(plane, texts):
    documents = [{"id": "pump", "vectors": [0, 1], "text": "It stops with E4012."}]
    assert plane.ok("POST /indexes/p/search", keywords="e4012")["warnings"]
    plane.ok("POST /indexes/p/documents", documents=documents)
    (hit,) = plane.search("p", None, keywords="e4012", highlights=True)
    assert (hit["text"], hit["metadata"], hit["highlights"][0]["text"]) == (documents[0]["text"], {}, "E4012")
    for weight, best in [(0, "east"), (100, "pump")]:
        assert ids(plane.search("p", [1, 0], k=1, keywords="e4012", keyword_weight=weight)) == [best]
    assert texts.search("t", "moon", keywords=True) == texts.search("t", "moon", keywords="moon")
    for unclear in [{}, {"query": [1, 0], "keywords": True}]:
        assert plane.call("POST /indexes/p/search", unclear).is_refusal(422, "invalid", "keywords")


def test_a_map_has_the_rows_that_were_added_before_pooling(plane):
    page = {"id": "page", "vectors": [[1, 0], [1, 0], [0, 1], [0, 1]]}
    plane.ok("POST /indexes/p/documents", documents=[page], pool_factor=2)
    assert len(plane.ok("POST /indexes/p/get", ids=["page"], vectors="lists")["documents"][0]["vectors"]) == 2
    found = plane.ok("POST /indexes/p/similarity-map", query=[[1, 0], [0, 2]], id="page")
    assert found["similarities"] == [[1, 1, 0, 0], [0, 0, 2, 2]]


def test_similar_documents(plane):
    hits = plane.ok("POST /indexes/p/similar", id="north")["hits"]
    assert [(hit["id"], hit["score"]) for hit in hits] == [("both", pytest.approx(0.5625)), ("east", 0)]
    assert ids(plane.ok("POST /indexes/p/similar", id="north", filter="year < 2021")["hits"]) == ["east"]
    assert plane.call("POST /indexes/p/similar", {"id": "west"}).is_refusal(404, "unknown_id")
