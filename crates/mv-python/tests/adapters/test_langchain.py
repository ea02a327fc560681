import zlib

import numpy as np
import pytest
from langchain_core.embeddings import Embeddings
from langchain_tests.integration_tests import VectorStoreIntegrationTests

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
