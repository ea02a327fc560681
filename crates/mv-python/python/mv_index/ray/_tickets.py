"""Keeps a write that was given up from landing after a later one.

A shard that was frozen or cut off may still get to a write whose caller has long had an error. So a write has a ticket:
a file that exists for as long as the call lasts. A shard commits only if it finds the ticket while it holds its write
lock. Any write that starts after the call has ended must then wait for that lock.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import _native
from .._index import Index
from ..errors import Error


@contextmanager
def ticket_in(folder: Path) -> Iterator[Path]:
    ticket = folder / f"write-{uuid.uuid4().hex}"
    try:
        ticket.touch()
        yield ticket
    finally:
        ticket.unlink(missing_ok=True)


class TicketedIndex(Index):
    """Writes only while `ticket` exists. It is for one write at a time."""

    ticket: Path

    def under(self, ticket: Path) -> "TicketedIndex":
        self.ticket = ticket
        return self

    @contextmanager
    def _writing(self) -> Iterator[_native.Writer]:
        with super()._writing() as writer:
            self._require_ticket()
            yield writer
            self._require_ticket()

    def _require_ticket(self) -> None:
        try:
            self.ticket.open().close()  # NFS may answer a mere look from its cache
        except FileNotFoundError:
            raise Error(
                f"this write was given up, or this node does not share the folder {self.ticket.parent}"
            ) from None
