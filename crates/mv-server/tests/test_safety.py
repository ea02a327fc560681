import json
import subprocess

import pytest
from serving import MODEL, MVSEARCH, environment

KEY, READ_KEY = "secret-writing", "secret-reading"


def routes(server):
    paths = server.ok("GET /openapi.json")["paths"]
    return [f"{method.upper()} {path.format(name='p', id='east')}" for path in paths for method in paths[path]]


@pytest.mark.parametrize(
    ("options", "keys", "words"),
    [
        (["--host", "0.0.0.0"], {}, "needs a key"),
        (["--host", "::"], {}, "needs a key"),
        (["--host", "0.0.0.0"], {"key": ""}, "is empty"),
        (["--allow-origin", "*"], {}, "needs a key"),
        (["--allow-origin", "app.example.com"], {}, "https://"),
        ([], {"key": KEY, "read_key": KEY}, "must differ"),
    ],
)
def test_unsafe_settings_are_refused_before_anything_else(tmp_path, options, keys, words):
    # This folder cannot be made, so a server that let the settings pass would still never come to listen.
    (tmp_path / "file").touch()
    command = [MVSEARCH, "serve", tmp_path / "file/indexes", *options]
    ended = subprocess.run(command, env=environment(**keys), capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert words in ended.stderr


def test_keys_decide_who_reads_and_who_writes(plane, serve):
    server = serve(key=KEY, read_key=READ_KEY)
    files = sorted(server.folder.rglob("*"))
    for route in routes(server):
        body = {} if route.startswith(("POST", "PUT")) else None
        for header in [None, "Bearer wrong", f"Bearer {KEY}x", f"Basic {KEY}"]:
            answer = server.call(route, body, {"Authorization": header})
            assert answer.status == (200 if route in ["GET /health", "GET /openapi.json"] else 401), route
        server.call(route, body, {"Authorization": f"Bearer {READ_KEY}"})
    assert sorted(server.folder.rglob("*")) == files

    reader = {"Authorization": f"bearer {READ_KEY}"}
    assert server.call("POST /indexes/p/search", {"query": [1, 0]}, reader).status == 200
    for route in ["documents", "update", "delete", "transaction", "tune", "maintain", "compact", "backup"]:
        assert server.call(f"POST /indexes/p/{route}", {}, reader).is_refusal(403, "read_only")
    assert server.ok("POST /indexes/p/delete", ids=["east"]) == {"deleted": 1}
    assert serve(read_key=READ_KEY).call("DELETE /indexes/p").is_refusal(401, "unauthorized")


def test_a_web_page_can_neither_read_nor_change(plane):
    for route in routes(plane):
        assert plane.call(route, headers={"Host": f"example.com:{plane.port}"}).is_refusal(403, "foreign_host")
        for origin in ["https://example.com", "null", "http://localhost:3000"]:
            answer = plane.call(route, headers={"Origin": origin})
            assert answer.is_refusal(403, "foreign_origin")
            assert "Access-Control-Allow-Origin" not in answer.headers
    for kind in [None, "text/plain", "application/x-www-form-urlencoded", "text/plain; application/json"]:
        answer = plane.call("POST /indexes/p/delete", {"ids": ["east"]}, {"Content-Type": kind})
        assert answer.is_refusal(415, "not_json")
    assert plane.ok("POST /indexes/p/count") == {"count": 3}


def test_the_operator_can_let_a_page_and_a_proxy_in(serve):
    server = serve("--allow-origin", "https://App.example.com/", "--allow-host", "search.example.com")
    page = {"Origin": "https://app.example.com", "Host": "search.example.com"}
    asked = server.call("OPTIONS /indexes/p", headers=page | {"Access-Control-Request-Headers": "content-type"})
    assert (asked.status, asked.headers["Access-Control-Allow-Headers"]) == (200, "content-type")
    assert "PUT" in asked.headers["Access-Control-Allow-Methods"]
    for status in [200, 409]:
        answer = server.call("PUT /indexes/p", {"dim": 2}, page)
        assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (status, page["Origin"])
    assert server.call("GET /indexes", headers={"Origin": "http://app.example.com"}).status == 403


def test_a_request_names_no_path_and_no_other_model(plane, tmp_path):
    for name in ["..", "../outside", str(tmp_path / "outside"), ".backups"]:
        assert plane.call(f"PUT /indexes/{name.replace('/', '%2F')}", {"dim": 2}).is_refusal(422, "invalid")
        assert plane.call("POST /indexes/p/backup", {"name": name}).is_refusal(422, "invalid")
    for model in [f"{MODEL}/.", "owner/model"]:
        assert plane.call("PUT /indexes/t", {"model": model}).is_refusal(422, "unknown_model", "tiny")
        assert plane.call("POST /v2/rerank", {"model": model, "query": "", "documents": []}).status == 422
    assert sorted(path.name for path in tmp_path.glob("**/*") if path.is_dir()) == ["indexes", "p"]


def test_a_deletion_removes_no_more_than_was_meant(plane):
    (plane.folder / "photos").mkdir()
    assert plane.call("DELETE /indexes/photos").is_refusal(404, "unknown_index")
    assert plane.call("DELETE /indexes/p?id=east").is_refusal(400, "malformed")
    assert plane.call("DELETE /indexes/p", {"ids": ["east"]}).is_refusal(400, "malformed")
    assert plane.call("POST /indexes/p/delete", {"filter": "year > 0", "id": "east"}).is_refusal(400, "malformed")
    assert (plane.folder / "photos").exists()
    assert plane.ok("POST /indexes/p/count") == {"count": 3}


def test_logs_and_metrics_hold_nothing_that_was_sent(serve):
    server = serve("--model", str(MODEL), key=KEY)
    server.ok("PUT /indexes/t", model="tiny-colbert")
    server.ok("POST /indexes/t/documents", documents=[{"id": "secret", "text": "secret", "metadata": {"secret": 1}}])
    server.search("t", "secret", filter="secret = 1")
    server.ok("GET /indexes/t/documents/secret")
    server.call("POST /indexes/t/search", {"query": "secret", "filter": "secret secret"})
    server.call("POST /indexes/t/search?secret", {"secret": 1})
    server.call("SECRET /secret", headers={"Host": "secret"})
    server.call("GET /indexes/secret", headers={"Authorization": "Bearer secret"})
    assert server.metric('requests_total{operation="search",status="200"}') == 1
    assert server.metric('documents{index="t"}') == 1
    metrics, log = server.call("GET /metrics").text, server.stop()
    assert "secret" not in (metrics + json.dumps(log)).lower()
    assert [line["status"] for line in log[:8]] == [200, 200, 200, 200, 422, 400, 403, 401]
    assert log[4].items() >= {"operation": "search", "name": "t", "error": "invalid_filter"}.items()
