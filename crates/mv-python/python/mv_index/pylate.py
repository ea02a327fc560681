"""An index that `pylate.retrieve.ColBERT` takes in place of PLAID. Needs the extra `mv-index[pylate]`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pylate.indexes.base import Base

from ._inputs import Vectors, as_array, as_ids, is_listing, metadata_list
from ._lazy import LazyIndex
from ._native import Hit
from .errors import InvalidInputError, UnknownIdError

Ids: TypeAlias = str | int | Iterable[str | int]
"""An integer is stored as its digits, and comes back as an integer, as from PLAID."""

_INTEGER_FIELD = "_has_integer_id"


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
        given, documents = _listed(documents_ids), _as_batch(documents_embeddings)
        ids = _as_text(given)
        entries = metadata_list(options.pop("metadata", None), len(ids))
        metadata = [
            {**(entry or {}), _INTEGER_FIELD: True} if isinstance(id, int) else entry
            for id, entry in zip(given, entries, strict=True)
        ]
        if len(documents):
            self._lazy.made_for(documents[0]).add(ids, documents, metadata=metadata, **options)
        elif ids:
            raise InvalidInputError(f"there are {len(ids)} ids but 0 documents")
        return self

    update_documents = add_documents

    def remove_documents(self, documents_ids: Ids) -> "MvIndex":
        """Deletes documents. Unknown ids are ignored."""
        if (index := self._lazy.get()) is not None:
            index.delete(_as_text(documents_ids))
        return self

    def __call__(
        self, queries_embeddings: Vectors, k: int = 10, subset: Sequence[Ids] | None = None
    ) -> list[list[dict[str, Any]]]:
        """The `id` and `score` of each query's best documents. `subset` is a list of ids, or one for each query."""
        index, queries = self._lazy.get(), _as_batch(queries_embeddings)
        if index is None:
            return [[] for _ in queries]
        subsets = None if subset is None else _listed(subset)
        if subsets is None or not any(map(is_listing, subsets)):
            found = index.search_batch(queries, k, self.ef, subset=None if subsets is None else _as_text(subsets))
        elif len(subsets) == len(queries):
            pairs = zip(queries, subsets, strict=True)
            found = [index.search(query, k, self.ef, subset=_as_text(ids)) for query, ids in pairs]
        else:
            raise InvalidInputError(f"there are {len(queries)} queries but {len(subsets)} subsets")
        return [[{"id": _given_id(hit), "score": hit.score} for hit in hits] for hits in found]

    def get_documents_embeddings(self, document_ids: Sequence[Ids]) -> list[list[NDArray[np.float32]]]:
        """The stored vectors for each list of ids."""
        index = self._lazy.get()

        def vectors(id: str) -> NDArray[np.float32]:
            if index is None:
                raise UnknownIdError(id)
            return index[id].vectors

        return [[vectors(id) for id in _as_text(ids)] for ids in document_ids]


def _listed(ids: Any) -> list[Any]:
    """NumPy's and torch's integers become Python's."""
    plain = ids.tolist() if hasattr(ids, "tolist") else ids
    return [id.tolist() if hasattr(id, "tolist") else id for id in plain] if is_listing(plain) else [plain]


def _as_text(ids: Ids) -> list[str]:
    return as_ids([str(id) if type(id) is int else id for id in _listed(ids)])


def _given_id(hit: Hit) -> str | int:
    return int(hit.id) if _INTEGER_FIELD in (hit.metadata or {}) else hit.id


def _as_batch(embeddings: Vectors) -> Vectors:
    """In PyLate a 2-D array is one document or query."""
    return [embeddings] if len(embeddings) and as_array(embeddings[0], "the embeddings").ndim == 1 else embeddings
