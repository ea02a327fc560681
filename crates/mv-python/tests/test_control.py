"""What a search reports, and its time budget."""

import numpy as np
import pytest

import mv_index


@pytest.fixture
def index(create):
    index = create(16)
    index.add(map(str, range(2000)), np.random.default_rng(0).standard_normal((2000, 16, 16), dtype=np.float32))
    return index


QUERY = np.random.default_rng(1).standard_normal((64, 16), dtype=np.float32)


def test_a_report_comes_with_the_same_hits(index):
    hits = index.search(QUERY, exact=True, report=True)
    assert hits == index.search(QUERY, exact=True)
    assert (hits.report.outcome, hits.report.rescored) == ("scanned", 2000)
    quick = index.search(QUERY, ef=10, report=True).report
    assert quick.outcome == "settled"
    assert 10 <= quick.rescored <= quick.refined <= quick.estimated
    assert index.search_batch([QUERY] * 3, exact=True, report=True).report.rescored == 6000


def test_a_search_that_is_cut_short_says_so(index):
    hits = index.search(QUERY, exact=True, time_budget=0)
    assert (len(hits), hits.report.outcome) == (10, "out_of_time")
    assert index.search(QUERY, exact=True, time_budget=3600).report.outcome == "scanned"
    for budget in [-1, float("nan")]:
        with pytest.raises(mv_index.InvalidInputError, match="time budget"):
            index.search(QUERY, time_budget=budget)


def test_a_question_has_a_report_too(texts):
    texts.add_texts(["a", "b"], ["the cat", "the dog"])
    hits = texts.search("cat", k=1, report=True)
    assert ([hit.id for hit in hits], hits.report.outcome) == (["a"], "scanned")
