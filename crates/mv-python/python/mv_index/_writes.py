"""Transactions."""

import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from . import _native
from .errors import NestedWriteError

_writes: set[tuple[int, int, str]] = set()
"""The process, thread and folder of each write in progress."""


class Writable(_native.Reader):
    _loaded: "_native.TextIndex | None" = None
    """This index with its model, once that is loaded."""

    @contextmanager
    def _sole_write(self) -> Iterator[None]:
        write = (os.getpid(), threading.get_ident(), os.path.realpath(self.path))
        if write in _writes:
            raise NestedWriteError(f"{self.path} cannot be written to from inside another write to it")
        try:
            _writes.add(write)
            yield
        finally:
            _writes.discard(write)

    @contextmanager
    def _writing(self) -> Iterator[_native.Writer]:
        has_texts = self.model is not None or self._loaded is not None
        with self._sole_write(), closing(_native.Writer(self, has_texts)) as writer:
            yield writer
            writer.commit()
