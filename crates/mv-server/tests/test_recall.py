import itertools

import numpy as np
import pytest
from serving import ids, packed, wait_until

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
    """The true recall of the queries, and what the server says once it has checked as many searches."""
    found = [ids(server.search("r", packed(query), **options)) for query in QUERIES]
    best = [map(str, np.argsort(-(DOCUMENTS @ query.T).max(1).sum(1))[:10]) for query in QUERIES]
    traffic = itertools.cycle(QUERIES)

    def has_enough_checks():
        server.search("r", packed(next(traffic)), **options)
        return server.ok("GET /indexes/r/recall")["searches"] >= len(QUERIES)

    wait_until(has_enough_checks)
    truth = np.mean([len(set(hits) & set(right)) / 10 for hits, right in zip(found, best, strict=True)])
    return truth, server.metric('live_recall{index="r"}')


def test_live_recall_is_near_the_truth_and_drops_with_the_effort(indexed, serve):
    """Timing decides which searches are checked, so the margins are over four standard errors."""
    assert indexed.ok("GET /indexes/r/recall")["recall"] is None
    truth, usual = recalls(indexed)
    assert usual == pytest.approx(truth, abs=0.04)
    truth, hasty = recalls(serve(), ef=10)
    assert hasty == pytest.approx(truth, abs=0.09)
    assert hasty < usual - 0.2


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
