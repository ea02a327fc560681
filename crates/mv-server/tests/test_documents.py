import shutil
import subprocess

import numpy as np
import pytest
from serving import MODEL, MVSEARCH, ids, packed, unpacked


def test_an_index_is_made_described_and_removed(server):
    info = server.ok("PUT /indexes/My%20papers", dim=4, metric="l2", preset="precise", encoder="f16", seed=7)
    assert info.items() >= {"dim": 4, "metric": "l2", "encoder": "f16", "target_recall": 0.99, "seed": 7}.items()
    assert server.ok("GET /indexes/My%20papers") == info
    assert server.call("PUT /indexes/My%20papers", {"dim": 4}).is_refusal(409, "exists")
    assert server.call("PUT /indexes/bad", {"dim": 4, "metric": "l1"}).is_refusal(422, "invalid", "cosine")
    assert server.ok("GET /indexes") == {"indexes": ["My papers"]}
    server.ok("DELETE /indexes/My%20papers")
    assert server.call("GET /indexes/My%20papers").is_refusal(404, "unknown_index")
    assert list(server.folder.iterdir()) == []


def test_every_form_of_vectors_is_stored_alike(server):
    vectors = np.array([[1, 0.5], [-2, 0.25]])
    forms = {"lists": vectors.tolist(), "f32": packed(vectors), "f16": packed(vectors, "float16")}
    server.ok("PUT /indexes/v", dim=2)
    server.ok("POST /indexes/v/documents", documents=[{"id": id, "vectors": form} for id, form in forms.items()])
    for layout, read in [("lists", np.array), ("base64", unpacked)]:
        found = server.ok("POST /indexes/v/get", ids=[*forms, "missing"], vectors=layout)["documents"]
        assert ids(found) == list(forms)
        assert all((read(document["vectors"]) == vectors).all() for document in found)
    assert server.search("v", [1, 0.5]) == server.search("v", [[1, 0.5]])


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"vectors": [[1, 2, 3, 4]]}, 422, 'document "bad": a vector has 4 numbers'),
        ({"vectors": [[1, 2, 3], [4]]}, 422, "dimension 2"),
        ({"vectors": [1, 2, 3, 4]}, 422, "4 numbers"),
        ({"vectors": [[1e300, 0]]}, 422, "infinity"),
        ({"vectors": packed([[np.nan, 0]])}, 422, "NaN"),
        ({"vectors": packed([[1, 2]], "float64") | {"dtype": None}}, 422, "16 bytes"),
        ({"vectors": {"base64": "!", "shape": [1, 2]}}, 422, "base64"),
        ({"vectors": [[1, "2"]]}, 400, "documents[1].vectors[0][1]"),
        ({"vector": [[1, 2]]}, 400, "unknown field `vector`"),
        ({"text": "no model"}, 422, "no model"),
        ({"id": "a\x1f1", "vectors": [1, 2]}, 422, "U+001F"),
        ({}, 422, "neither"),
    ],
)
def test_a_bad_document_is_named_and_nothing_is_added(plane, fields, status, words):
    documents = [{"id": "good", "vectors": [[1, 1]]}, {"id": "bad", **fields}]
    answer = plane.call("POST /indexes/p/documents", {"documents": documents})
    assert answer.is_refusal(status, "invalid" if status == 422 else "malformed", words)
    assert plane.ok("POST /indexes/p/count") == {"count": 3}


def test_documents_are_counted_listed_updated_and_deleted(plane):
    assert plane.ok("POST /indexes/p/count", filter="year > ?", params=[2020]) == {"count": 2}
    assert plane.ok("POST /indexes/p/ids", filter="axis = 'x'") == {"ids": ["both", "east"]}
    first = plane.ok("POST /indexes/p/list", limit=2)
    last = plane.ok("POST /indexes/p/list", limit=2, after=first["next"])
    assert (ids(first["documents"] + last["documents"]), last["next"]) == (["both", "east", "north"], None)

    assert plane.ok("POST /indexes/p/update", filter="axis = 'x'", metadata={"axis": None, "seen": 1})["updated"] == 2
    assert plane.ok("GET /indexes/p/documents/east") == {"id": "east", "metadata": {"year": 2020, "seen": 1}}
    assert plane.call("POST /indexes/p/delete", {}).is_refusal(422, "invalid")
    assert plane.ok("POST /indexes/p/delete", ids=["east", "missing"]) == {"deleted": 1}
    assert plane.ok("POST /indexes/p/delete", filter="seen = 1") == {"deleted": 1}
    assert plane.call("GET /indexes/p/documents/east").is_refusal(404, "unknown_id")
    assert plane.ok("POST /indexes/p/compact").items() >= {"documents": 1, "deleted": 0}.items()


def test_a_transaction_is_all_or_nothing(plane):
    changes = [
        {"delete": {"filter": "axis = 'x'"}},
        {"add": {"documents": [{"id": "a/b c", "vectors": [1, 1]}]}},
        {"update": {"ids": ["a/b c", "east"], "metadata": {"new": True}}},
    ]
    failing = {"changes": [*changes, {"delete": {"filter": "year >"}}]}
    assert plane.call("POST /indexes/p/transaction", failing).is_refusal(422, "invalid_filter", "change 3")
    assert plane.ok("POST /indexes/p/count") == {"count": 3}
    assert plane.ok("POST /indexes/p/transaction", changes=changes) == {"counts": [2, 1, 1]}
    assert plane.ok("GET /indexes/p/documents/a%2Fb%20c")["metadata"] == {"new": True}


def test_a_text_is_one_document_with_all_its_passages(server):
    server.ok("PUT /indexes/t", model="tiny")
    text = {"id": "long", "text": "The moon and the sea. " * 4 + "Yeast and sugar."}
    assert server.ok("POST /indexes/t/documents", documents=[text], passage_tokens=12) == {"added": 1, "replaced": 0}
    assert " ".join(server.ok("GET /indexes/t/documents/long")["passages"]) == text["text"]
    assert server.ok("POST /indexes/t/count") == {"count": 1}
    assert server.ok("POST /indexes/t/documents", documents=[{"id": "long", "vectors": [1] * 16}])["replaced"] == 1
    assert server.ok("GET /indexes/t")["documents"] == 1


def test_a_backup_is_restored_as_it_was(plane):
    before = plane.search("p", [[1, 1]])
    backup = plane.ok("POST /indexes/p/backup")
    plane.ok("DELETE /indexes/p")
    assert plane.ok("GET /backups") == {"backups": [backup]}
    restore = f"POST /backups/{backup['name']}/restore"
    plane.ok(restore, index="q")
    assert plane.call(restore, {"index": "q"}).is_refusal(409, "exists")
    plane.ok(f"DELETE /backups/{backup['name']}")
    assert plane.call(restore, {"index": "r"}).is_refusal(404, "unknown_backup")
    assert plane.search("q", [[1, 1]]) == before


def test_what_other_processes_do_to_the_folder_is_served(plane, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/bread.md").write_text("The sea.\n\nYeast and sugar.")
    subprocess.run([MVSEARCH, "sync", tmp_path / "new", tmp_path / "notes", "--model", MODEL], check=True)
    (plane.folder / "p").rename(tmp_path / "old")
    (tmp_path / "new").rename(plane.folder / "p")
    answer = plane.call("POST /indexes/p/search", {"query": "yeast", "highlights": True})
    assert [(hit["id"], hit["line"]) for hit in answer.json["hits"]] == [("bread.md", 3)]
    assert str(tmp_path) not in answer.text + plane.call("POST /indexes/p/list").text
    shutil.rmtree(plane.folder / "p")
    assert plane.call("GET /indexes/p").is_refusal(404, "unknown_index")


def test_a_model_that_is_gone_is_explained_in_the_log_only(serve, tmp_path):
    model = shutil.copytree(MODEL, tmp_path / "mine")
    serve("--model", str(model)).ok("PUT /indexes/t", model="mine")
    shutil.rmtree(model)
    server = serve()
    answer = server.call("POST /indexes/t/search", {"query": "sea"})
    assert answer.is_refusal(500, "model_unavailable", "mine")
    assert str(model) not in answer.text
    assert str(model) in server.stop()[0]["message"]
    assert serve("--model", str(MODEL)).search("t", "sea") == []


def test_damage_is_named_without_its_path(plane):
    plane.ok("POST /indexes/p/check")
    segment = max((plane.folder / "p").iterdir(), key=lambda path: path.stat().st_size)
    with open(segment, "r+b") as file:
        file.seek(segment.stat().st_size // 2)
        file.write(b"damage")
    answer = plane.call("POST /indexes/p/check")
    assert answer.is_refusal(500, "damaged", segment.name)
    assert str(plane.folder) not in answer.text
