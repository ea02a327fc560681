"""Transactions, upkeep and backups."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from . import _native
from .errors import NestedWriteError

_writes: set[tuple[int, int, str]] = set()
"""The process, thread and folder of each write in progress."""

_POLL_SECONDS = 0.05


def _outlast_upkeep(index: _native.Reader) -> None:
    """Keeps the index open, and the interpreter from exiting, while it does upkeep in the background."""
    while _native.is_maintaining(index) and threading.main_thread().is_alive():
        time.sleep(_POLL_SECONDS)
    _native.wind_down(index)


class Writable(_native.Reader):
    _loaded: "_native.TextIndex | None" = None
    """This index with its model, once that is loaded."""

    _keeper: threading.Thread | None = None

    @property
    def _has_texts(self) -> bool:
        return self.model is not None or self._loaded is not None

    def maintain(self) -> None:
        """Does all upkeep that is due: merging, training and calibrating. Searches and writes go on meanwhile.

        An index that has written does this by itself in the background, so call it only to have it done now.
        """
        with self._sole_write():
            _native.maintain(self)

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copies the latest version, whole and checked, into a folder that is missing or empty. Writes go on."""
        _native.backup(self, path)

    def _keep_for_upkeep(self) -> None:
        if _native.is_maintaining(self) and not (self._keeper and self._keeper.is_alive()):
            self._keeper = threading.Thread(target=_outlast_upkeep, args=[self], name="mv_index upkeep", daemon=False)
            # An interpreter that is exiting starts no thread, or waits for none.
            with suppress(RuntimeError):
                self._keeper.start()
            if not threading.current_thread().is_alive() or not self._keeper.is_alive():
                _native.wind_down(self)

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
            self._keep_for_upkeep()

    @contextmanager
    def _writing(self) -> Iterator[_native.Writer]:
        with self._sole_write(), closing(_native.Writer(self, self._has_texts)) as writer:
            yield writer
            writer.commit()
