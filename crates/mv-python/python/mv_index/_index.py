"""The index. Its `search`, `rerank` and `check` come from the native module, and other calls from its bases."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._batch import Batch, count_in
from ._inputs import (
    Ids,
    Metadata,
    Vectors,
    as_array,
    as_ids,
    as_new_ids,
    as_strings,
    metadata_json,
    metadata_list,
    unwrapped,
)
from ._items import ItemCalls
from ._keywords import Keywords, Texts, as_words, no_queries, text_list
from ._model import ModelLike, as_model
from ._results import Document, Info, Match, Recall, recall_from
from ._text import TextCalls
from .errors import InputTypeError, InvalidInputError, UnknownIdError


def _listed(queries: Vectors) -> Vectors:
    """An array as it is, and anything else as a list of queries."""
    queries = unwrapped(queries)
    if isinstance(queries, str):
        return [queries]
    return list(queries) if isinstance(queries, Iterable) and len(getattr(queries, "shape", ())) < 2 else queries


class Index(TextCalls, ItemCalls):
    """An index in a folder. Any number of threads and processes may use one at once; it pickles as its path.

    Each search sees the latest version that any process has committed. Writes are all or nothing, durable on return,
    and wait for each other.
    """

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        dim: int | None = None,
        *,
        metric: str = "dot",
        mode: str = "asymmetric",
        preset: str = "balanced",
        encoder: str | None = None,
        target_recall: float | None = None,
        seed: int = 0,
        model: ModelLike | None = None,
    ) -> "Index":
        """Makes an empty index in a folder that is missing or empty.

        metric: "dot", "cosine" or "l2" (minus the squared distance).
        mode: "asymmetric" compares raw queries with stored codes; "symmetric" encodes queries too.
        preset: "compact", "balanced" or "precise", which keep a recall of 0.90, 0.95 and 0.99.
        encoder: the stored codes, such as "f16" or "sq8", in place of the preset's choice.
        target_recall: the recall to keep, in place of the preset's.
        seed: the same documents and seed give the same index.
        model: a `Model`, or its hub name or folder, for `add_texts` and text queries. It gives `dim`.
        """
        if not 0 <= seed < 1 << 64:
            raise InvalidInputError(f"seed must be from 0 to 2**64 - 1, not {seed}")
        loaded, remembered = None, None
        if model is not None:
            loaded = as_model(model)
            if dim not in (None, loaded.dim):
                raise InvalidInputError(f"dim is {dim}, but the model makes vectors of dimension {loaded.dim}")
            dim, remembered = loaded.dim, (loaded.name, loaded.identity)
        if dim is None:
            raise InvalidInputError("give the vectors' dimension as dim, or a model")
        _native.create(path, dim, metric, mode, preset, encoder, target_recall, seed, remembered)
        return cls(path)._using(loaded)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, model: ModelLike | None = None) -> "Index":
        """Opens an index. Its files are mapped, not read, so this is quick at any size.

        model: for text, if the index remembers none, its model now lies elsewhere, or you want another precision.
        """
        return cls(path)._using(None if model is None else as_model(model))

    def add(
        self,
        ids: Ids,
        vectors: Vectors,
        doclens: Vectors | None = None,
        metadata: Iterable[Metadata] | Metadata = None,
        *,
        texts: Texts = None,
        pool_factor: int = 1,
    ) -> None:
        """Adds documents, replacing any with the same ids.

        ids: strings. A bare string is one id, and `vectors` and `metadata` may then be that document's.
        vectors: a list of `(n, dim)` arrays; a zero-padded `(documents, n, dim)` array; or `(rows, dim)`, cut up by
            `doclens` or else one row for each id. It is read in chunks, so a memory map may be of any size.
        metadata: a JSON-like dict, or None, for each document.
        texts: a string, or None, for each document. Keywords search it, and hits show it.
        pool_factor: clusters each document's vectors, and keeps about one in this many.
        """
        with self._writing() as writer:
            self._add(writer, ids, vectors, doclens, metadata, texts, pool_factor, is_all=True)

    def add_batches(self, batches: Iterable[Sequence[Any]], *, pool_factor: int = 1) -> None:
        """Adds each `(ids, vectors[, metadata[, texts]])`, as one write and in bounded memory."""
        with self._writing() as writer:
            for batch in batches:
                if not isinstance(batch, tuple | list) or not 2 <= len(batch) <= 4:
                    raise InputTypeError("each batch must be (ids, vectors), and may go on with metadata and texts")
                metadata, texts = (*batch[2:], None, None)[:2]
                self._add(writer, batch[0], batch[1], None, metadata, texts, pool_factor, is_all=False)

    def compact(self) -> None:
        """Merges all segments, until no file holds deleted or replaced data. Searches and writes go on meanwhile."""
        with self._writing() as writer:
            writer.compact()

    def tune(self, queries: Vectors, target_recall: float | None = None) -> list[Recall]:
        """Chooses the default effort from these queries, and returns the recall reached for a few values of k.

        The index keeps up to 1,000 of them for when it calibrates again. A `target_recall` becomes the index's.
        """
        arrays = self._queries(queries).whole()
        with self._writing() as writer:
            writer.tune(arrays, target_recall)
        return self.info()["recall"]

    def search_batch(
        self,
        queries: Vectors,
        k: int = 10,
        ef: int | None = None,
        filter: str | None = None,
        subset: Ids | None = None,
        weights: Vectors | None = None,
        gamma: int = 1,
        exact: bool = False,
        *,
        params: Iterable[object] | None = None,
        doclens: Vectors | None = None,
        keywords: Keywords = None,
        keyword_weight: float | None = None,
        group_by: str | None = None,
        time_budget: float | None = None,
        report: bool = False,
    ) -> list[list[_native.Hit]]:
        """`search` for many queries, on all cores and one version. They take `add`'s layouts; weights apply to each.

        keywords: a list with a string for each query, one string for all, or True.
        """
        request = _native.Request(k, ef, filter, subset, weights, gamma, exact, params, time_budget, report, group_by)
        if queries is None:
            queries, keywords = no_queries(keywords, self.dim)
        queries = _listed(queries)
        if isinstance(queries, list) and any(isinstance(query, str) for query in queries):
            questions = as_strings(queries, "a batch's questions")
            words = as_words(keywords, keyword_weight, len(questions), questions)
            return request.with_report(self._search_texts(questions, request, words))
        batch = self._queries(queries, doclens)
        words = as_words(keywords, keyword_weight, len(batch), None if len(batch) else [])
        return request.with_report(self._search_batch(batch, request, words))

    def explain(self, query: Vectors, id: str) -> list[Match]:
        """For each row of the query, the row of this document that it matches best. Padding scores zero."""
        return [Match(*best) for best in self._explain(query, *as_ids([id]))]

    def similarity_map(self, query: Vectors, id: str, *, passage: int = 0) -> NDArray[np.float32]:
        """The similarity of each row of the query with each row of this document as it was added, for heat maps.

        Padding scores zero, and a pooled row as the vector that it went into. For a text, `passage` is a hit's.
        """
        return self._similarity_map(query, as_ids([id])[0], passage)

    def measure_recall(self, queries: Vectors, k: int = 10, ef: int | None = None) -> Recall:
        """The recall of searches for these queries at `ef`, or at the default effort. It scans once for each."""
        return recall_from(self._measure_recall(self._queries(queries).whole(), k, ef))

    def get(self, id: str) -> Document | None:
        """The document with this id, or None. `index[id]` raises UnknownIdError instead."""
        found = self._get(*as_ids([id]))
        return None if found is None else Document(id, *found)

    def info(self) -> Info:
        """Settings, counts, sizes and the measured recall."""
        fields = self._info()
        return cast(Info, {**fields, "recall": [recall_from(point) for point in fields["recall"]]})

    def __getitem__(self, id: str) -> Document:
        document = self.get(id)
        if document is None:
            raise UnknownIdError(id)
        return document

    def __iter__(self) -> Iterator[str]:
        return iter(self._document_ids())

    def __reduce__(self) -> tuple[Any, ...]:
        # The model that the index remembers may be out of reach, so one that was given goes along.
        return partial(type(self).open, model=self._given_model), (str(self.path),)

    def __repr__(self) -> str:
        return f"Index({str(self.path)!r})"

    def _add(
        self,
        writer: _native.Writer,
        ids: Ids,
        vectors: Vectors,
        doclens: Vectors | None,
        metadata: Iterable[Metadata] | Metadata,
        texts: Texts,
        pool_factor: int,
        is_all: bool,
    ) -> None:
        if isinstance(ids, str) and doclens is None:
            vectors = [as_array(vectors, f"document {ids!r}")]
        names = as_new_ids(ids)
        batch = Batch(vectors, doclens, self.dim, self.metric, lambda at: f"document {names[at]!r}")
        if len(batch) != len(names):
            given = "vectors; give doclens to group them" if batch.is_flat and doclens is None else "documents"
            raise InvalidInputError(f"there are {len(names)} ids but {len(batch)} {given}")
        entries, own_texts = metadata_list(metadata, len(names)), text_list(texts, names)
        end = 0
        for chunk in batch:
            start, end = end, end + count_in(chunk)
            json = map(metadata_json, entries[start:end], names[start:end])
            fields = list(zip(json, own_texts[start:end], strict=True))
            writer.add(names[start:end], chunk, fields, pool_factor, len(names) if is_all else 0)

    def _queries(self, queries: Vectors, doclens: Vectors | None = None) -> Batch:
        queries = _listed(queries)
        if isinstance(queries, list):
            queries = [self.encode_query(query) if isinstance(query, str) else query for query in queries]
        return Batch(queries, doclens, self.dim, self.metric, "query {}".format)
