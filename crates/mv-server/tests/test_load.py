"""Limits, overload, and the ways that a server ends."""

import http.client
import itertools
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from serving import Answer, ids, packed, wait_until

MIB = 1 << 20
WRITE_PLACES = 260


def addition(id):
    return {"documents": [{"id": id, "vectors": [1, 1]}]}


def test_each_limit_is_named(plane):
    query = {"query": [1, 0]}
    for route, body, status, words in [
        ("search", query | {"k": 10_001}, 400, "10000"),
        ("search", {"query": packed(np.ones((2049, 2)))}, 422, "2048"),
        ("search", b" " * (8 * MIB + 1), 413, str(8 * MIB)),
        ("search", b'{"params": ' + b"[" * 100_000, 400, "recursion"),
        ("search/batch", {"searches": [query] * 1001}, 400, "1000"),
        ("search/batch", {"searches": [query | {"k": 10_000}] * 11}, 422, "100000"),
        ("documents", {"documents": [{"id": ""}] * 10_001}, 400, "10000"),
    ]:
        answer = plane.call(f"POST /indexes/p/{route}", body)
        assert (answer.status, words in answer.json["message"]) == (status, True), answer.text


def test_a_large_body_is_refused_before_it_has_come(plane, serve):
    server = serve("--max-body", "1")
    route = "POST /indexes/p/documents"
    assert server.call(route, b"", {"Content-Length": str(1 << 50)}).is_refusal(413, "too_large")
    assert server.call(route, (b" " * MIB for _ in range(3))).is_refusal(413, "too_large")

    slow = [server.send(route, b"{", {"Content-Length": str(MIB)}) for _ in range(4)]
    server.wait_for_calls("write", len(slow))
    assert server.call(route, addition("no room")).is_refusal(429, "overloaded")
    slow.pop().close()
    server.wait_for_calls("write", len(slow))
    assert server.call(route, addition("room")).status == 200


def test_answers_that_nobody_reads_do_not_pile_up(plane, serve):
    plane.ok("PUT /indexes/wide", dim=65_536)
    names = list(map(str, range(48)))
    plane.ok(
        "POST /indexes/wide/documents", documents=[{"id": id, "vectors": packed([np.ones(65_536)])} for id in names]
    )
    server = serve("--max-body", "1")
    request = ("POST /indexes/wide/get", {"ids": names, "vectors": "base64"})
    unread = server.send(*request)
    assert unread.sock.recv(1, socket.MSG_PEEK)
    assert server.call(*request).is_refusal(429, "overloaded")
    assert len(server.search("p", [1, 0])) == 3
    assert len(Answer(unread).json["documents"]) == len(names)
    assert server.call(*request).status == 200


def test_a_full_lane_refuses_at_once_and_holds_up_no_other(plane):
    plane.ok("PUT /indexes/other", dim=2)
    with plane.writes_held_up("p"):
        waiting = [plane.send("POST /indexes/p/delete", {"ids": []}) for _ in range(WRITE_PLACES - 1)]
        plane.wait_for_calls("write", len(waiting))
        assert plane.call("POST /indexes/other/documents", addition("a")).status == 200
        waiting.append(plane.send("POST /indexes/p/documents", addition("last")))
        plane.wait_for_calls("write", len(waiting))

        refused = plane.call("POST /indexes/p/documents", addition("refused"))
        assert refused.is_refusal(429, "overloaded")
        assert refused.headers["Retry-After"] == "1"
        assert len(plane.search("p", [1, 0])) == 3
        assert plane.ok("POST /v2/rerank", query="sea", documents=["sea"])["results"]
    assert {Answer(connection).status for connection in waiting} == {200}
    assert ids(plane.ok("POST /indexes/p/list")["documents"]) == ["both", "east", "last", "north"]


def test_calls_end_at_the_time_limits(plane, serve):
    server = serve("--timeout", "0.000001", "--write-timeout", "0.2")
    assert server.call("POST /indexes/p/search", b"{", {"Content-Length": "9"}).is_refusal(408, "slow_body")
    with server.writes_held_up("p"):
        assert server.call("POST /indexes/p/documents", addition("late")).is_refusal(503, "timed_out")
    assert plane.ok("POST /indexes/p/count") == {"count": 3}


def is_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == 0


def test_sigterm_finishes_the_calls_under_way(plane, serve):
    with plane.writes_held_up("p"):
        waiting = [plane.send("POST /indexes/p/documents", addition(str(number))) for number in range(3)]
        plane.wait_for_calls("write", len(waiting))
        plane.process.terminate()
        wait_until(lambda: not is_listening(plane))
        assert plane.process.poll() is None
    assert [Answer(connection).status for connection in waiting] == [200] * 3
    assert plane.process.wait(60) == 0
    assert serve().ok("POST /indexes/p/count") == {"count": 6}


def test_a_kill_loses_nothing_that_was_acknowledged(serve):
    """Each request adds 60 documents, so kills also fall into the first training and into merges."""
    acknowledged, numbers, progressed = [], itertools.count(), threading.Semaphore(0)

    def keep_adding(server):
        with suppress(OSError, http.client.HTTPException):
            for number in numbers:
                vectors = np.random.default_rng(number).standard_normal((60, 2, 8))
                documents = [
                    {"id": f"{number}/{at}", "vectors": packed(rows), "metadata": {"request": number}}
                    for at, rows in enumerate(vectors)
                ]
                server.ok("POST /indexes/k/documents", documents=documents)
                acknowledged.append(number)
                progressed.release()

    server = serve()
    server.ok("PUT /indexes/k", dim=8)
    for requests in range(1, 10):
        with ThreadPoolExecutor() as pool:
            writers = [pool.submit(keep_adding, server) for _ in range(3)]
            has_progressed = all(progressed.acquire(timeout=60) for _ in range(requests))
            server.kill()
        assert [writer.result() for writer in writers] and has_progressed
        server = serve()
        server.ok("POST /indexes/k/check")
        stored = server.ok("POST /indexes/k/list", limit=10_000)["documents"]
        counts = np.bincount([document["metadata"]["request"] for document in stored])
        assert set(counts) <= {0, 60}
        assert (counts[acknowledged] == 60).all()
