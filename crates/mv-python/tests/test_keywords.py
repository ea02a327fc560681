"""Texts for ready-made vectors, keywords, hits as dicts, and similarity maps."""

import json
import pickle
from collections import OrderedDict

import numpy as np
import pytest

import mv_index

AXES = np.eye(8)
TEXTS = ["Die Pumpe stößt auf E4012.", "Raise MAX_FILTER_DEPTH for pumps.", "東京都の水道", None]


def marked(hit):
    return [hit.text[start:end] for start, end in hit.highlights]


@pytest.fixture
def manuals(create):
    index = create()
    index.add(list("abcd"), AXES[:4], metadata=[{"n": 0}, None, {"n": 2}, {"n": 3}], texts=TEXTS)
    return index


def test_keywords_find_whole_identifiers_and_mark_them(manuals):
    for keywords, id, word in [
        ("e4012", "a", "E4012"),
        ("max_filter_depth", "b", "MAX_FILTER_DEPTH"),
        ("京都", "c", "京都"),
    ]:
        (hit,) = manuals.search(None, keywords=keywords)
        assert (hit.id, marked(hit)) == (id, [word])
        hits = manuals.search(AXES[3], keywords=keywords)
        assert [other.id for other in hits[:2]] == [id, "d"]
        assert manuals.search(AXES[3], keywords=keywords, keyword_weight=0)[0].id == "d"
    assert manuals.search(None, keywords="E401 filter 京東") == []
    assert {hit.id for hit in manuals.search(None, keywords=["E4012", "水"])} == {"a", "c"}


def test_texts_stay_apart_from_metadata_and_follow_changes(manuals):
    assert [(manuals[id].text, manuals[id].metadata) for id in "bcd"] == [
        (TEXTS[1], None),
        (TEXTS[2], {"n": 2}),
        (None, {"n": 3}),
    ]
    manuals.update("a", metadata={"n": 7})
    (hit,) = manuals.search(None, keywords="E4012 水道", filter="n = 7")
    assert (hit.text, hit.metadata) == (TEXTS[0], {"n": 7})
    manuals.add_batches([(["a", "e"], AXES[:2], None, ["A valve.", float("nan")])])
    manuals.delete("c")
    assert [hit.id for hit in manuals.search(None, keywords="E4012 水道 valves")] == ["a"]


def test_a_batch_takes_keywords_for_each_or_for_all(manuals):
    words = ["E4012", "", "水道"] * 20
    for queries in (None, AXES[[3] * 60]):
        alone = [manuals.search(None if queries is None else AXES[3], 2, keywords=text) for text in words]
        assert manuals.search_batch(queries, 2, keywords=words) == alone
    assert [hits[0].id for hits in manuals.search_batch(AXES[2:4], keywords="E4012")] == ["a", "a"]
    assert manuals.search_batch([], keywords=True) == []


def test_a_page_goes_on_from_its_hit_after_scores_have_moved(create):
    index = create()
    index.add(list("abcd"), AXES[:4], texts=["pump " * count + "and more words" for count in (4, 3, 2, 1)])
    first = index.search(None, 2, keywords="pump")
    index.add(list("wxyz"), AXES[:4], texts=["The pump of a much longer text about other things."] * 4)
    assert [hit.id for hit in first + index.search(None, 2, keywords="pump", after=first[-1])] == list("abcd")


def test_ready_made_vectors_answer_questions_like_any_text(texts, create):
    model = mv_index.Model(texts.model)
    documents = ["Café, playing dog under a moon.", "The sea. " * 100 + "Playing.", "Tea."]
    ready = mv_index.Index.open(create(model.dim).path, model=model)
    ready.add(list("abc"), model.encode_documents(documents), texts=documents)
    texts.add_texts("a", documents[0])
    assert ready.search("moon play cafe", 1) == texts.search("moon play cafe", 1)
    assert marked(ready.search("play", subset="b")[0]) == ["Playing"]

    # These rows are not the text's tokens, so only the question's own words are marked.
    ready.add("a", model.encode_documents("The play and the moon.")[0], texts=documents[0])
    assert marked(ready.search("moon play cafe", subset="a")[0]) == ["Café", "moon"]


def test_a_question_brings_its_own_keywords_and_each_text_comes_once(texts):
    long = "The cat is on the tree. The cat is in Ωψ. The cat and Ωψ play."
    texts.add_texts(["long", "other"], [long, "The cat is in ΩΦ."], passage_tokens=12)
    assert [hit.id for hit in texts.search("cat ωφ", keywords=True)] == ["other", "long"]
    assert [hits[0].id for hits in texts.search_batch(["cat ωφ", "cat ωψ"], keywords=True)] == ["other", "long"]
    assert marked(texts.search("cat", keywords="ωφ")[0]) == ["cat", "ΩΦ"]
    unloaded = mv_index.Index.open(texts.path)
    (hit,) = unloaded.search(None, keywords="ωψ")
    assert (hit.id, hit.passage > 0, hit.metadata, unloaded._loaded) == ("long", True, {}, None)
    assert texts.similarity_map("cat", "long", passage=hit.passage).shape[1] == len(
        texts[f"long\x1f{hit.passage}"].vectors
    )


def test_hits_of_every_kind_are_alike(manuals, texts, tmp_path):
    (tmp_path / "sky.md").write_text("The sun.\n\nThe moon.")
    texts.sync(tmp_path, passage_tokens=8)
    by_vectors = texts.search(texts.encode_query("moon"))
    hits = [*manuals.search(AXES[3], 2), *manuals.search(None, keywords="E4012"), *texts.search("moon"), *by_vectors]
    for hit in hits:
        fields = hit.to_dict()
        assert isinstance(hit, mv_index.TextHit) and dict(hit) == fields and list(fields) == hits[0].keys()
        assert json.loads(json.dumps(fields))["text"] == hit.text
        assert len({hit, pickle.loads(pickle.dumps(hit))}) == 1
    assert [hit.text for hit in hits] == ["", TEXTS[0], TEXTS[0], "The moon.", "The moon.", "The sun."]
    assert hits[3].to_dict()["location"]["path"] == str(tmp_path.resolve() / "sky.md")
    # Vectors alone see passages as they are stored.
    assert (by_vectors[0].id, by_vectors[0].passage, by_vectors[0].metadata["_text"]) == ("sky.md\x1f1", 1, "The moon.")
    assert texts.search(texts.encode_query("moon"), after=by_vectors[0].to_dict()) == by_vectors[1:]


def test_mistakes_are_named(manuals, create):
    for call, cause in [
        (lambda: manuals.search(None), "give keywords"),
        (lambda: manuals.search(AXES[0], keywords=True), "question"),
        (lambda: manuals.search(AXES[0], keyword_weight=1), "without keywords"),
        (lambda: manuals.search(AXES[0], keywords="a", keyword_weight=-1), "weight"),
        (lambda: manuals.search(None, keywords=4012), "strings"),
        (lambda: manuals.search(None, keywords="\ud83d"), "surrogate"),
        (lambda: manuals.search_batch(AXES[:2], keywords=["a"]), "2 queries but keywords for 1"),
        (lambda: manuals.add(["x", "y"], AXES[:2], texts="ab"), "2 ids but 1 texts"),
        (lambda: manuals.add(["x", "y"], AXES[:2], texts=["a", b"b"]), "'y'.*bytes"),
        (lambda: manuals.add("x", AXES[0], texts="\ud83d"), "'x'.*surrogate"),
        (lambda: manuals.add("x", AXES[0], metadata={"_text_id": 1}, texts="a"), '"x".*reserved'),
    ]:
        with pytest.raises(mv_index.Error, match=cause):
            call()
    assert len(manuals) == 4
    textless = create()
    textless.add("a", AXES[0])
    with pytest.warns(mv_index.InputWarning, match="no document has a text"):
        assert textless.search(None, keywords="a") == []


def test_the_output_of_transformers_is_taken_whole_and_mapped(create):
    rng = np.random.default_rng(0)
    mask = np.array([[0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 1, 0]])[:, :, None]
    pages, queries = rng.standard_normal((2, 2, 6, 8)) * mask  # which leaves negative zeros
    index = create()
    index.add(["left", "right"], OrderedDict(embeddings=pages))
    index.add_batches([(["pooled", "other"], OrderedDict(embeddings=pages))], pool_factor=2)
    query = OrderedDict(embeddings=queries[:1])
    assert index.search_batch(OrderedDict(embeddings=queries))[0] == index.search(query)
    for id, page in zip(["left", "right"], pages, strict=True):
        np.testing.assert_allclose(index.similarity_map(query, id), queries[0] @ page.T, atol=1e-5)
    pooled = index.similarity_map(query, "pooled")
    assert pooled.shape == (6, 6) and pooled[2:, 2:].all() and len(np.unique(pooled[-1, 2:])) == 2
    with pytest.raises(mv_index.UnknownIdError):
        index.similarity_map(query, "missing")
