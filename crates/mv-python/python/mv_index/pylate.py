"""An index that `pylate.retrieve.ColBERT` takes in place of PLAID. Needs the extra `mv-index[pylate]`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pylate.indexes.base import Base

from ._inputs import Ids, Vectors, as_array, as_ids
from ._lazy import LazyIndex
from .errors import InvalidInputError, UnknownIdError


class MvIndex(Base):
    """The index in `index_folder/index_name`, which is made when documents first arrive.

    `override` removes an index that is already there. `options` go to `mv_index.Index.create`.
    """

    is_end_to_end_index = True

    def __init__(
        self,
        index_folder: str | os.PathLike[str] = "indexes",
        index_name: str = "colbert",
        override: bool = False,
        *,
        ef: int | None = None,
        **options: Any,
    ) -> None:
        self.ef = ef
        self._lazy = LazyIndex(Path(index_folder, index_name), options)
        if override:
            self._lazy.remove()

    def add_documents(
        self, documents_ids: Ids, documents_embeddings: Vectors, batch_size: int | None = None, **options: Any
    ) -> "MvIndex":
        """Adds or replaces documents. `options` go to `Index.add`; `batch_size` is not needed."""
        ids, documents = as_ids(documents_ids), _as_batch(documents_embeddings)
        if len(documents):
            self._lazy.made_for(documents[0]).add(ids, documents, **options)
        elif ids:
            raise InvalidInputError(f"there are {len(ids)} ids but 0 documents")
        return self

    update_documents = add_documents

    def remove_documents(self, documents_ids: Ids) -> "MvIndex":
        """Deletes documents. Unknown ids are ignored."""
        if (index := self._lazy.get()) is not None:
            index.delete(documents_ids)
        return self

    def __call__(
        self, queries_embeddings: Vectors, k: int = 10, subset: Sequence[Ids] | None = None
    ) -> list[list[dict[str, Any]]]:
        """The `id` and `score` of each query's best documents. `subset` is a list of ids, or one for each query."""
        index, queries = self._lazy.get(), _as_batch(queries_embeddings)
        if index is None:
            return [[] for _ in queries]
        shared: Any = subset
        if subset is None or all(isinstance(id, str) for id in subset):
            found = index.search_batch(queries, k, self.ef, subset=shared)
        elif len(subset) == len(queries):
            found = [index.search(query, k, self.ef, subset=ids) for query, ids in zip(queries, subset, strict=True)]
        else:
            raise InvalidInputError(f"there are {len(queries)} queries but {len(subset)} subsets")
        return [[{"id": hit.id, "score": hit.score} for hit in hits] for hits in found]

    def get_documents_embeddings(self, document_ids: Sequence[Ids]) -> list[list[NDArray[np.float32]]]:
        """The stored vectors for each list of ids."""
        index = self._lazy.get()

        def vectors(id: str) -> NDArray[np.float32]:
            if index is None:
                raise UnknownIdError(id)
            return index[id].vectors

        return [[vectors(id) for id in as_ids(ids)] for ids in document_ids]


def _as_batch(embeddings: Vectors) -> Vectors:
    """In PyLate a 2-D array is one document or query."""
    return [embeddings] if len(embeddings) and as_array(embeddings[0], "the embeddings").ndim == 1 else embeddings
