import time

import numpy as np
import pytest
from serving import ids, packed

RNG = np.random.default_rng(0)
DOCUMENTS = RNG.standard_normal((3000, 6, 16), np.float32)
QUERIES = RNG.standard_normal((80, 6, 16), np.float32)


@pytest.fixture
def indexed(server):
    server.ok("PUT /indexes/r", dim=16)
    documents = [{"id": str(number), "vectors": packed(vectors)} for number, vectors in enumerate(DOCUMENTS)]
    server.ok("POST /indexes/r/documents", documents=documents)
    return server


def recalls(server, **options):
    """The true recall of the searches that the server checked, and what it says of them."""
    truths, live = [], {"searches": 0}
    deadline = time.monotonic() + 60
    while live["searches"] < 40:
        assert time.monotonic() < deadline
        query = QUERIES[len(truths)]
        best = np.argsort(-(DOCUMENTS @ query.T).max(1).sum(1))[:10]
        share = len(set(ids(server.search("r", packed(query), **options))) & set(map(str, best))) / 10
        live = server.ok("GET /indexes/r/recall")
        truths += [share] * (live["searches"] - len(truths))
    return np.mean(truths), live["recall"]


def test_live_recall_is_near_the_truth_and_drops_with_the_effort(indexed, serve):
    assert indexed.ok("GET /indexes/r/recall")["recall"] is None
    truth, usual = recalls(indexed)
    assert usual == pytest.approx(truth, abs=0.03)
    other = serve()
    truth, hasty = recalls(other, ef=10)
    assert hasty == pytest.approx(truth, abs=0.03)
    assert other.metric('live_recall{index="r"}') < usual - 0.1


def test_one_call_tunes_on_queries_that_were_only_in_memory(indexed, serve):
    files = sorted(indexed.folder.rglob("*"))
    assert indexed.call("POST /indexes/r/tune").is_refusal(409, "too_few_queries")
    indexed.ok("POST /indexes/r/search/batch", searches=[{"query": packed(query)} for query in QUERIES])
    assert indexed.ok("GET /indexes/r/recall")["sample"] == len(QUERIES)
    assert indexed.ok("POST /indexes/r/recall", k=5).items() >= {"k": 5, "queries": len(QUERIES)}.items()
    assert sorted(indexed.folder.rglob("*")) == files

    info = indexed.ok("POST /indexes/r/tune", target_recall=0.9)
    assert (info["tuned"], info["target_recall"], info["recall"][0]["queries"]) == (True, 0.9, len(QUERIES))

    private = serve("--no-live-recall")
    private.search("r", packed(QUERIES[0]))
    assert private.ok("GET /indexes/r/recall").items() >= {"sample": 0, "searches": 0}.items()
