import pytest
import torch
from pylate import retrieve

import mv_index
from mv_index.pylate import MvIndex


def test_retriever(tmp_path):
    torch.manual_seed(0)
    documents = [torch.nn.functional.normalize(torch.randn(3 + at, 16)) for at in range(20)]
    MvIndex(tmp_path).add_documents([str(at) for at in range(20)], documents).remove_documents(["0"])
    index = MvIndex(tmp_path)
    search = retrieve.ColBERT(index=index).retrieve
    assert [hits[0]["id"] for hits in search(documents[1:4], k=2)] == ["1", "2", "3"]
    assert search(documents[1].numpy(), k=1) == [[{"id": "1", "score": pytest.approx(4)}]]
    assert [hits[0]["id"] for hits in search(documents[1:3], subset=[["5"], ["0", "6"]])] == ["5", "6"]
    assert [len(hits) for hits in search(documents[1:3], subset=["5", "6"])] == [2, 2]
    assert index.get_documents_embeddings([["2"]])[0][0] == pytest.approx(documents[2].numpy())
    assert MvIndex(tmp_path, override=True)(documents[:1]) == [[]]


def test_override_spares_other_files(tmp_path):
    (tmp_path / "colbert/plaid").mkdir(parents=True)
    with pytest.raises(FileExistsError):
        MvIndex(tmp_path, override=True)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_tensors_needing_gradients(create, dtype):
    torch.manual_seed(0)
    vectors = torch.randn(5, 3, 8, dtype=dtype, requires_grad=True)
    plain = vectors.detach().float().numpy()
    for given, doclens in [(vectors, None), (list(vectors), None), (vectors.flatten(0, 1), torch.full((5,), 3))]:
        index = create()
        index.add(list("abcde"), given, doclens)
        scores = [hit.score for hit in sorted(index.search(vectors[:1]), key=lambda hit: hit.id)]
        assert scores == pytest.approx(mv_index.maxsim(plain[0], plain))


def test_integer_ids_come_back_as_integers(tmp_path):
    documents = list(torch.eye(8)[:4, None])
    MvIndex(tmp_path).add_documents([1, 2], documents[:2]).add_documents(torch.tensor([3]), documents[2:3])
    index = MvIndex(tmp_path).add_documents(["4"], documents[3:]).remove_documents([2])
    search = retrieve.ColBERT(index=index).retrieve
    assert [hits[0]["id"] for hits in search([documents[0], *documents[2:]], k=1)] == [1, 3, "4"]
    assert [hit["id"] for hit in search(documents[:1], subset=[2, 3])[0]] == [3]
    assert [hits[0]["id"] for hits in search(documents[:2], subset=[[3], [1]])] == [3, 1]
    assert index.get_documents_embeddings([[3]])[0][0] == pytest.approx(documents[2].numpy())
