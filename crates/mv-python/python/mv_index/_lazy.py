"""For frameworks, which tell the dimension only with the first document."""

import os
import shutil
import threading
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import Any

from ._index import Index
from ._inputs import Vectors, as_array
from .errors import IndexExistsError, IndexNotFoundError

_creating = threading.Lock()


class LazyIndex:
    """An index that may not exist yet. `options` go to `Index.create`."""

    def __init__(self, path: str | os.PathLike[str], options: dict[str, Any]) -> None:
        signature(Index.create).bind(path, 0, **options)  # an unknown option fails now, not after the encoding
        self._path, self._options = Path(path).absolute(), options
        self._index: Index | None = None

    def get(self) -> Index | None:
        if self._index is None:
            with suppress(IndexNotFoundError):
                self._index = Index.open(self._path, model=self._options.get("model"))
        return self._index

    def made_for(self, document: Vectors) -> Index:
        with _creating:
            index = self.get()
            if index is None:
                dim = as_array(document, "the first document").shape[-1]
                index = self._index = Index.create(self._path, dim, **self._options)
            return index

    def remove(self) -> None:
        """Removes the folder only if it is one of our indexes."""
        if self.get() is not None:
            self._index = None
            shutil.rmtree(self._path)
        elif self._path.exists() and any(self._path.iterdir()):
            raise IndexExistsError(f"{self._path} holds something other than an index; choose another folder")
