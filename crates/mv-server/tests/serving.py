"""A real `mvsearch serve` on loopback, and a plain client for it."""

import base64
import fcntl
import http.client
import json
import os
import re
import subprocess
import time
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import jsonschema_rs
import numpy as np

ROOT = Path(__file__).resolve().parents[3]
MODEL = ROOT / "crates/mv-encode/tests/tiny-colbert"
MVSEARCH = os.environ.get("MVSEARCH", str(ROOT / "target/debug/mvsearch"))
JSON = {"Content-Type": "application/json"}
OPENAPI = {}


def environment(key=None, read_key=None):
    keys = {"MVSEARCH_API_KEY": key, "MVSEARCH_READ_KEY": read_key}
    return {name: value for name, value in (os.environ | keys).items() if value is not None}


def packed(vectors, dtype="float32"):
    array = np.asarray(vectors, dtype)
    return {"base64": base64.b64encode(array.tobytes()).decode(), "shape": array.shape, "dtype": dtype}


def unpacked(matrix):
    return np.frombuffer(base64.b64decode(matrix["base64"]), matrix["dtype"]).reshape(matrix["shape"])


def ids(found):
    return [hit["id"] for hit in found]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@cache
def answer_validator(method, template):
    content = OPENAPI["paths"][template][method.lower()]["responses"]["200"]["content"]
    return jsonschema_rs.validator_for(content["application/json"]["schema"] | {"components": OPENAPI["components"]})


class Answer:
    def __init__(self, connection):
        with closing(connection):
            response = connection.getresponse()
            self.status, self.headers, self.text = response.status, response.headers, response.read().decode()
        is_json = self.headers["Content-Type"] == "application/json" and self.text
        self.json = json.loads(self.text) if is_json else None

    def is_refusal(self, status, error, words=""):
        assert (self.status, self.json.get("error")) == (status, error), self.text
        assert words in self.json["message"]
        return True


class Server:
    def __init__(self, folder, log_path, *options, key=None, read_key=None):
        self.folder, self.log_path = folder, log_path
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        with open(log_path, "w") as log:
            command = [MVSEARCH, "serve", folder, "--port", "0", *options]
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment(key, read_key))
        with self.process.stdout as output:
            greeting = output.readline().decode()
        assert greeting.startswith("listening on http://127.0.0.1:"), log_path.read_text()
        self.url = greeting.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Ends it with SIGTERM, and returns the lines of its log."""
        self.process.terminate()
        assert self.process.wait(60) == 0
        return [json.loads(line) for line in self.log_path.read_text().splitlines()]

    def send(self, route, body=None, headers=()):
        """Returns the connection without waiting for the answer. A header that is None is left out."""
        headers = (JSON if body is not None else {}) | self.headers | dict(headers)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(*route.split(), body, {name: value for name, value in headers.items() if value is not None})
        return connection

    def call(self, route, body=None, headers=()):
        return Answer(self.send(route, body, headers))

    def ok(self, route, /, **fields):
        answer = self.call(route, fields or None)
        assert answer.status == 200, answer.text
        self.validator(*route.split()).validate(answer.json)
        return answer.json

    def validator(self, method, path):
        """Random requests seldom succeed, so the answers of all other tests are held to the OpenAPI file too."""
        if not OPENAPI:
            OPENAPI.update(self.call("GET /openapi.json").json)
        template = next(known for known in OPENAPI["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", known), path))
        return answer_validator(method, template)

    def search(self, index, query, **options):
        return self.ok(f"POST /indexes/{index}/search", query=query, **options)["hits"]

    def metric(self, name):
        lines = self.call("GET /metrics").text.splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"mvsearch_{name} ")), None)

    def wait_for_calls(self, lane, count):
        wait_until(lambda: self.metric(f'calls{{lane="{lane}"}}') == count)

    @contextmanager
    def writes_held_up(self, index):
        """Holds the index's write lock, as another process's long write would."""
        with open(self.folder / index / "lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
