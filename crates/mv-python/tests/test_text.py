"""Texts, and folders of them."""

import pickle
import shutil

import numpy as np
import pytest

import mv_index


def test_sync(texts, tmp_path):
    (tmp_path / "sky.md").write_text("Café.\n\nThe moon.\n", "utf-8")
    (tmp_path / "pets.py").write_text("cat = dog")
    (tmp_path / "old.txt").write_bytes(b"caf\xe9")
    skipped = [mv_index.Skipped("old.txt", "not UTF-8")]
    assert texts.sync(tmp_path) == mv_index.Synced(2, 0, 0, 0, 0, skipped)

    (tmp_path / "sky.md").rename(tmp_path / "night.md")
    reopened = mv_index.Index.open(texts.path)
    synced = reopened.sync(tmp_path, exclude="*.py")
    assert (synced.renamed, synced.removed, reopened._loaded) == (1, 1, None)
    (hit,) = reopened.search("moon")
    ((start, end),) = hit.location.highlights
    assert (hit.id, hit.metadata, hit.location.line) == ("night.md", {}, 3)
    assert hit.location.path.read_bytes()[start:end] == b"moon"
    assert [hit.text[start:end] for start, end in hit.highlights] == ["moon"]

    with pytest.raises(OSError, match="missing"):
        texts.sync(tmp_path / "missing")
    assert texts.ids() == ["night.md"]


def test_an_empty_text_is_kept_and_matches_nothing(texts):
    texts.add_texts(["empty", "blank", "sky"], ["", " \n", "The moon."])
    assert (len(texts), [hit.id for hit in texts.search("water")]) == (3, ["sky"])
    assert texts.search(texts.encode_query("water"))[0].id == "sky"


def test_half_a_surrogate_pair_is_named(texts):
    for call, name in [
        (lambda: texts.add_texts(["good", "pdf"], ["Tea.", "Tea \ud83d"]), "text 'pdf'"),
        (lambda: texts.add_texts("\udc80", "Tea."), "the id"),
        (lambda: texts.search("\ud83d"), "query 0"),
        (lambda: texts.get("\udc80"), "the id"),
        (lambda: texts.search("tea", filter="x = '\ud83d'"), "the filter"),
        (lambda: texts.rerank("\ud83d", []), "the query"),
    ]:
        with pytest.raises(mv_index.InvalidInputError, match=f"{name}.*surrogate"):
            call()
    assert len(texts) == 0


def test_a_long_question_is_cut_with_a_warning(texts):
    texts.add_texts(["sky", "pets"], ["The moon.", "The cat."])
    with pytest.warns(mv_index.InputWarning, match="1 of 2 queries"):
        assert [hits[0].id for hits in texts.search_batch(["moon " * 600, "cat"])] == ["sky", "pets"]


def test_texts_can_be_pooled(texts):
    texts.add_texts("a", "The cat and the dog play in the water.", pool_factor=3)
    assert len(texts["a"].vectors) == 4


def test_a_model_encodes_and_reranks_alone(texts):
    model = mv_index.Model(texts.model)
    documents = ["The cat and the dog.", "The moon."]
    (query,) = model.encode_queries("moon")
    assert np.array_equal(query, texts.encode_query("moon"))
    scores = mv_index.maxsim(query, model.encode_documents(documents))
    assert model.rerank("moon", documents, k=1) == [
        mv_index.Ranked(1, pytest.approx(scores[1]), pytest.approx(scores[1] / 32), 0, "The moon.")
    ]
    assert (model.encode_documents([]), model.rerank("moon", [])) == ([], [])
    assert model.encode_queries([""])[0].shape == (0, model.dim)
    assert len(model.encode_documents("sea " * 600)[0]) > 600
    assert len(model.encode_documents("sea " * 600, truncate=20)[0]) == 20
    with pytest.raises(mv_index.InvalidInputError, match="int8"):
        mv_index.Model(texts.model, precision="int4")


def test_a_given_model_goes_where_the_index_goes(texts, tmp_path):
    index = mv_index.Index.create(tmp_path / "index", model=shutil.copytree(texts.model, tmp_path / "model"))
    index.add_texts(["sky"], ["The moon."])
    shutil.rmtree(tmp_path / "model")
    opened = mv_index.Index.open(index.path, model=mv_index.Model(texts.model, precision="f32"))
    sent = pickle.loads(pickle.dumps(opened))
    assert sent.search("moon") == opened.search("moon") != []
