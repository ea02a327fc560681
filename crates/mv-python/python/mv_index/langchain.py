"""A LangChain vector store, for single-vector and multi-vector embedders. Needs the extra `mv-index[langchain]`."""

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore

from ._inputs import Vectors, as_ids, as_new_ids, as_strings, metadata_list
from ._lazy import LazyIndex
from ._model import Model, ModelLike, as_model
from ._native import Hit
from ._results import Document as StoredDocument
from .errors import InvalidInputError

_OLD_TEXT_FIELD = "_page_content"
"""Where release 0.1.0 kept the text."""
_TEXTS_AT_ONCE = 256


def _document(stored: Hit | StoredDocument) -> Document:
    metadata = {key: value for key, value in (stored.metadata or {}).items() if key != _OLD_TEXT_FIELD}
    return Document(id=stored.id, page_content=stored.text or "", metadata=metadata)


class _ModelEmbeddings(Embeddings):
    """Gives a matrix for each text, where LangChain's types say a vector."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def embed_documents(self, texts: list[str]) -> list[Any]:
        return self._model.encode_documents(texts)

    def embed_query(self, text: str) -> Any:
        return self._model.encode_queries([text])[0]


class MvVectorStore(VectorStore):
    """A store in the folder `path`, which is made when documents first arrive.

    `embedding` is a ColBERT checkpoint's name, an `mv_index.Model`, or an embedder that gives one vector or a matrix of
    them for each text. `options` go to `mv_index.Index.create`, where the metric is by default the cosine. Searches
    pass `filter`, `params`, `ef` and the like to `Index.search`; `keywords=True` makes one hybrid.
    """

    def __init__(self, embedding: Embeddings | ModelLike, path: str | os.PathLike[str], **options: Any) -> None:
        if isinstance(embedding, Model | str | os.PathLike):
            options["model"] = as_model(embedding)
            embedding = _ModelEmbeddings(options["model"])
        self._embedding = embedding
        self._lazy = LazyIndex(path, {"metric": "cosine", **options})

    @property
    def embeddings(self) -> Embeddings:
        return self._embedding

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | ModelLike,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **options: Any,
    ) -> "MvVectorStore":
        """Makes a store at `path=...`, and adds the texts."""
        store = cls(embedding, **options)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        pool_factor: int = 1,
        batch_size: int = _TEXTS_AT_ONCE,
    ) -> list[str]:
        """Adds or replaces texts, all or nothing. A text without an id gets a random one."""
        texts = as_strings(texts, "texts")
        given = [None] * len(texts) if ids is None else [ids] if isinstance(ids, str) else ids
        names = as_new_ids([str(uuid.uuid4()) if id is None else id for id in given])
        if len(names) != len(texts):
            raise InvalidInputError(f"there are {len(names)} ids but {len(texts)} texts")
        entries = [entry or {} for entry in metadata_list(metadatas, len(texts))]
        if any(_OLD_TEXT_FIELD in entry for entry in entries):
            raise InvalidInputError(f"the metadata field {_OLD_TEXT_FIELD!r} is reserved; rename it")
        if batch_size < 1:
            raise InvalidInputError(f"batch_size must be at least 1, not {batch_size}")
        if not texts:
            return []
        first = self._embedding.embed_documents(texts[:batch_size])
        parts = (slice(at, at + batch_size) for at in range(0, len(texts), batch_size))

        def batch(part: slice) -> tuple[Any, ...]:
            vectors = self._embedding.embed_documents(texts[part]) if part.start else first
            return names[part], vectors, entries[part], texts[part]

        self._lazy.made_for(first[0]).add_batches(map(batch, parts), pool_factor=pool_factor)
        return names

    def delete(
        self, ids: list[str] | None = None, filter: str | None = None, params: Iterable[object] | None = None, **_: Any
    ) -> bool:
        """Deletes these ids, or what passes the filter. Unknown ids are ignored."""
        if ids is None and filter is None:
            raise InvalidInputError("give the ids to delete, or a filter")
        if (index := self._lazy.get()) is not None:
            index.delete(ids, filter=filter, params=params)
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """The documents that exist among these ids."""
        index = self._lazy.get()
        found = [] if index is None else map(index.get, as_ids(ids))
        return [_document(document) for document in found if document is not None]

    def similarity_search(self, query: str, k: int = 4, **options: Any) -> list[Document]:
        """The best documents, best first."""
        return [document for document, _ in self.similarity_search_with_score(query, k, **options)]

    def similarity_search_by_vector(self, embedding: Vectors, k: int = 4, **options: Any) -> list[Document]:
        """The best documents for one vector, or for a matrix of them."""
        return [document for document, _ in self._scored(embedding, k, options)]

    def similarity_search_with_score(self, query: str, k: int = 4, **options: Any) -> list[tuple[Document, float]]:
        """The best documents with their normalized scores. Higher is better."""
        if options.get("keywords") is True:
            options["keywords"] = query
        return self._scored(self._embedding.embed_query(query), k, options)

    def keyword_search(self, keywords: str, k: int = 4, **options: Any) -> list[Document]:
        """The best documents by BM25 alone. Nothing is embedded."""
        return self.similarity_search_by_vector(None, k, keywords=keywords, **options)

    def _scored(self, query: Vectors, k: int, options: dict[str, Any]) -> list[tuple[Document, float]]:
        index = self._lazy.get()
        hits = [] if index is None else index.search(query, k, **options)
        return [(_document(hit), hit.normalized_score) for hit in hits]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        index = self._lazy.get()
        if index is not None and index.metric == "l2":
            return lambda score: 1 / (1 - min(score, 0.0))
        return lambda score: min(max(score, 0.0), 1.0)
