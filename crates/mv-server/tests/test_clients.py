"""Other people's programs against the server: Cohere's client, schemathesis, curl and Node's fetch."""

import re
import subprocess
import sys

import cohere
import pytest
from serving import MODEL, ROOT

TEXTS = ["The leaves turn red.", "Yeast and sugar. " + "The city train. " * 60 + "The moon and the sea.", "", "A dog."]
GUIDE = (ROOT / "docs/server.md").read_text("utf-8")


def test_coheres_client_reranks(serve):
    server = serve("--model", f"rerank-v3.5={MODEL}", read_key="key")
    client = cohere.ClientV2(api_key="key", base_url=server.url)
    results = client.rerank(model="rerank-v3.5", query="the moon and the sea", documents=TEXTS, top_n=3).results
    scores = [result.relevance_score for result in results]
    assert (len(results), results[0].index) == (3, 1)
    assert 1 >= scores[0] > scores[1] >= scores[2] >= 0

    (cut,) = client.rerank(model="rerank-v3.5", query="moon", documents=TEXTS[1:2], max_tokens_per_doc=3).results
    (start,) = client.rerank(model="rerank-v3.5", query="moon", documents=["Yeast and sugar"]).results
    assert cut.relevance_score == start.relevance_score
    with pytest.raises(cohere.UnprocessableEntityError, match=r"rerank-v3\.5"):
        client.rerank(model="another", query="moon", documents=TEXTS)

    older = cohere.Client(api_key="key", base_url=server.url)
    found = older.rerank(
        query="the moon and the sea", documents=[{"text": text} for text in TEXTS], return_documents=True
    )
    assert found.results[0].document.text == TEXTS[1]


SCHEMATHESIS = """
[checks]
# A request can fit the file and still be of no use, as a filter that does not parse is. None that fits may get 400.
positive_data_acceptance.expected-statuses = ["2xx", "401", "404", "409", "422"]

[dictionaries]
names.values = ["p", "t"]
ids.values = ["east", "both"]

[parameters]
"path.name" = { dictionary = "names", probability = 0.9 }
"path.id" = { dictionary = "ids", probability = 0.5 }

# The indexes must outlive the run.
[[operations]]
include-operation-id = "delete_index"
parameters = { "path.name" = "doomed" }
"""


def test_schemathesis_finds_nothing(plane, serve, tmp_path):
    plane.ok("PUT /indexes/t", model="tiny")
    plane.ok("POST /indexes/t/documents", documents=[{"id": "east", "text": TEXTS[0]}])
    plane.ok("POST /indexes/p/backup", name="p")
    server = serve("--model", f"tiny={MODEL}", key="key")
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    options = "--checks all --seed 1 --max-examples 5 --phases fuzzing --generation-database none --warnings off"
    subprocess.run([*command, *options.split(), "--header", "Authorization: Bearer key"], cwd=tmp_path, check=True)
    assert {line["status"] for line in server.stop() if "status" in line} >= {200, 400, 401, 404, 422}


@pytest.mark.parametrize(
    ("language", "command", "output"),
    [
        ("sh", ["bash", "-e", "-c"], '"id":"b"'),
        ("js", ["node", "--input-type=module", "--eval"], "bread"),
        ("python", [sys.executable, "-c"], "Yeast"),
    ],
)
def test_the_guides_examples_run(serve, tmp_path, language, command, output):
    server = serve("--model", f"colbert-ir/colbertv2.0={MODEL}")
    examples = "".join(re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL))
    examples = examples.replace("localhost:8484", f"127.0.0.1:{server.port}")
    ended = subprocess.run([*command, examples], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, output in ended.stdout) == (0, True), ended.stdout + ended.stderr
    assert {line["status"] for line in server.stop() if "status" in line} == {200}


def test_the_guide_lists_every_route(server):
    for path, methods in server.ok("GET /openapi.json")["paths"].items():
        for method in methods:
            assert f"`{method.upper()} {re.sub(r'^/indexes/{name}/', '…/', path)}`" in GUIDE
