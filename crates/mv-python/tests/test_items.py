"""Counting, listing, updating and deleting by filter; groups and pages."""

import datetime
import pickle

import numpy as np
import pytest

import mv_index
from mv_index import Item

QUERY = np.eye(8)[0]
LONG = "The cat and the dog play. The cat is on the tree. The cat is in the water. Bread, yeast and sugar."


@pytest.fixture
def index(create):
    """Documents a to f, best first for QUERY, in threads of two."""
    index = create()
    metadata = [{"thread": at // 2, "name": name} for at, name in enumerate("abcdef")]
    index.add(list("abcdef"), [[QUERY * (0.9 - at / 10)] for at in range(6)], metadata=metadata)
    return index


def pages(index, query, k, **options):
    hits = []
    while page := index.search(query, k, after=hits[-1] if hits else None, **options):
        hits += page
    return hits


def test_a_filter_counts_lists_updates_and_deletes(index):
    assert (index.count(), index.count("thread > ?", [0])) == (6, 4)
    assert index.ids("name BETWEEN ? AND 'd'", params=["c"]) == ["c", "d"]
    assert index.update(filter="thread = 0", metadata={"name": None, "day": datetime.date(2024, 1, 2)}) == 2
    assert index.update(["b", "c", "missing"], [{"n": 1}, {"n": 2}, {"n": 3}]) == 2
    assert index.update(["a", "c"], {"thread": 9}, filter="n IS NULL") == 1
    assert index.items(limit=2) == [
        Item("a", {"thread": 9, "day": "2024-01-02"}),
        Item("b", {"thread": 0, "day": "2024-01-02", "n": 1}),
    ]
    assert [item.id for item in index.items("n > 0", after="b")] == ["c"]
    assert index.delete([], filter="TRUE") == 0
    assert index.delete(filter="day LIKE ?", params=["2024-%"]) == 2
    assert index.ids() == list("cdef")
    with pytest.warns(mv_index.InputWarning, match='did you mean "thread"'):
        assert index.delete(filter="threads = 1") == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.delete(), "ids or a filter"),
        (lambda index: index.delete(None, filter=None), "ids or a filter"),
        (lambda index: index.delete(filter=""), "field name"),
        (lambda index: index.delete(params=[1]), "without a filter"),
        (lambda index: index.update(metadata={"thread": 1}), "ids or a filter"),
        (lambda index: index.update("a"), "dict of the keys"),
        (lambda index: index.update(["a", "b"], [{"thread": 1}]), "2 ids but 1"),
        (lambda index: index.update(["a", "b"], [{"thread": 1}, {"_text": "x"}]), "reserved"),
        (lambda index: index.items(limit=-1), "negative"),
        (lambda index: index.search(QUERY, after=index.search(QUERY)), r"hits\[-1\]"),
        (lambda index: index.search(QUERY, after={"id": "a"}), "its score"),
    ],
)
def test_a_bad_call_changes_nothing(index, call, message):
    before = index.items()
    with pytest.raises(mv_index.Error, match=message):
        call(index)
    assert index.items() == before


def test_groups_and_pages(index):
    assert pages(index, QUERY, 4) == index.search(QUERY)
    assert [hit.id for hit in pages(index, QUERY, 2, group_by="thread")] == ["a", "c", "e"]
    assert [hit.id for hit in index.search_batch([[-QUERY]], 2, group_by="thread")[0]] == ["f", "d"]
    last = index.search(QUERY, 5)[-1]
    for after in (pickle.loads(pickle.dumps(last)), {"id": last.id, "score": last.score}):
        assert [hit.id for hit in index.search(QUERY, after=after)] == ["f"]
    with pytest.warns(mv_index.InputWarning, match="not grouped"):
        assert len(index.search(QUERY, group_by="threads")) == 6


def test_similar_documents_score_their_edge_weight(create):
    documents = [np.random.default_rng(at).standard_normal((1 + at, 8)) for at in range(9)]
    index = create()
    index.add(map(str, range(9)), documents, metadata=[{"n": at} for at in range(9)])
    expected = {str(at): mv_index.edge_weight(documents[4], documents[at]) for at in (2, 3, 5, 6, 7, 8)}
    hits = index.similar("4", filter="n >= ?", params=[2], report=True)
    assert {hit.id: hit.score for hit in hits} == pytest.approx(expected, abs=1e-5)
    assert (hits.report.outcome, index.similar("4", 2, filter="n >= 2", after=hits[1])) == ("scanned", hits[2:4])
    with pytest.raises(mv_index.UnknownIdError):
        index.similar("missing")


def test_a_text_is_one_item_and_on_one_page(texts):
    metadata = [{"shelf": 1}, {"shelf": 1}, None]
    texts.add_texts(["pets", "moon", "more"], [LONG, "The moon.", LONG], metadata, passage_tokens=12)
    assert (len(texts), texts.count(), texts.ids("_text LIKE '%yeast%'")) == (9, 3, ["more", "pets"])
    assert [hit.id for hit in pages(texts, "cat water", 1)] == ["more", "pets", "moon"]
    assert [hit.id for hit in pages(texts, "cat water", 1, group_by="shelf")] == ["more", "pets"]
    assert [hit.id for hit in texts.similar("pets")] == ["more", "moon"]
    assert texts.update("pets", {"shelf": 2}) == 1
    (pets,) = texts.items("shelf = 2")
    assert (pets.metadata, " ".join(pets.passages)) == ({"shelf": 2}, LONG)
    assert (texts.delete(filter="_text ILIKE 'bread%'"), len(texts)) == (2, 1)
