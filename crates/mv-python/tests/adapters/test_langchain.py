import zlib

import numpy as np
import pytest
from langchain_core.embeddings import Embeddings
from langchain_tests.integration_tests import VectorStoreIntegrationTests

import mv_index
from mv_index.langchain import MvVectorStore


class TestStandardSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, tmp_path):
        return MvVectorStore(self.get_embeddings(), tmp_path / "store")


class VectorPerWord(Embeddings):
    def embed_query(self, text):
        return [np.random.default_rng(zlib.crc32(word.encode())).standard_normal(32) for word in text.split()]

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def test_multi_vector_embedder(tmp_path):
    texts = ["red fox", "a red hen sat", "blue whale"]
    MvVectorStore.from_texts(texts, VectorPerWord(), [{"n": n} for n in range(3)], path=tmp_path)
    store = MvVectorStore(VectorPerWord(), tmp_path)
    ((best, score),) = store.similarity_search_with_relevance_scores("hen red", k=1)
    assert (best.page_content, best.metadata, score) == (texts[1], {"n": 1}, pytest.approx(1))
    assert store.similarity_search("hen red", filter="n <> ?", params=[1])[0].page_content == texts[0]


def test_a_models_name_as_the_embedder(texts, tmp_path):
    MvVectorStore.from_texts(["The cat.", "sea " * 600 + "moon"], texts.model, ids=["a", "b"], path=tmp_path)
    store = MvVectorStore(texts.model, tmp_path)
    assert [found.id for found in store.similarity_search("moon")] == ["b", "a"]
    store.delete(["b"])
    assert [found.page_content for found in store.similarity_search("moon")] == ["The cat."]


def test_keywords_also_find_what_release_0_1_0_stored(tmp_path):
    store = MvVectorStore.from_texts(["red fox", "blue whales"], VectorPerWord(), ids=["fox", "whale"], path=tmp_path)
    old = {"_page_content": "grey whales", "n": 1}
    mv_index.Index.open(tmp_path).add("old", VectorPerWord().embed_query("grey whales"), metadata=old)
    found = [(each.id, each.page_content, each.metadata) for each in store.keyword_search("Grey whale")]
    assert found == [("old", "grey whales", {"n": 1}), ("whale", "blue whales", {})]
    retriever = store.as_retriever(search_kwargs={"k": 1, "keywords": True})
    assert [each.id for each in retriever.invoke("foxes")] == ["fox"]
    store.delete(filter="n = ?", params=[1])
    assert [each.id for each in store.keyword_search("whale")] == ["whale"]
