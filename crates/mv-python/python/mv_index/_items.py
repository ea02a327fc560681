"""The calls that take ids or a filter. A text is one item with all its passages, and so is any other document."""

from collections.abc import Iterable, Mapping, Sized
from typing import Any, TypeAlias, TypeVar, cast

from ._inputs import After, Ids, as_ids, is_listing
from ._json import to_json
from ._native import Condition, Hit, Request, similar
from ._results import Item
from ._writes import Writable
from .errors import InputTypeError, InvalidInputError

Changes: TypeAlias = Mapping[str, Any] | Iterable[Mapping[str, Any]]
Update: TypeAlias = tuple[list[str] | None, str]
"""Ids, or None for all that pass a filter, and their changes as JSON."""

_Found = TypeVar("_Found", bound=int | Sized)


def as_updates(ids: Ids | None, metadata: Changes | None) -> list[Update]:
    listed = None if ids is None else as_ids(ids)
    if isinstance(metadata, Mapping):
        return [(listed, to_json(metadata, "metadata"))]
    entries: list[Any] = list(cast(Iterable[Any], metadata)) if is_listing(metadata) else [metadata]
    if listed is None or not all(isinstance(entry, Mapping) for entry in entries):
        raise InputTypeError("metadata must be a dict of the keys to change, or a list with one for each id")
    if len(entries) != len(listed):
        raise InvalidInputError(f"there are {len(listed)} ids but {len(entries)} entries of metadata")
    return [([id], to_json(entry, f"the metadata for {id!r}")) for id, entry in zip(listed, entries, strict=True)]


class ItemCalls(Writable):
    """A part of `Index`. A text passes a filter if any of its passages does."""

    def count(self, filter: str | None = None, params: Iterable[object] | None = None) -> int:
        """How many texts and other documents pass the filter, or are there in all."""
        condition = Condition(filter, params)
        return self._advised(condition, condition.count(self))

    def ids(self, filter: str | None = None, params: Iterable[object] | None = None) -> list[str]:
        """The ids of those that `count` counts, sorted."""
        condition = Condition(filter, params)
        return self._advised(condition, condition.ids(self))

    def items(
        self,
        filter: str | None = None,
        params: Iterable[object] | None = None,
        *,
        after: str | None = None,
        limit: int | None = None,
    ) -> list[Item]:
        """The same with their metadata and texts: at most `limit`, starting behind the id `after`."""
        condition = Condition(filter, params)
        found = condition.items(self, None if after is None else as_ids([after])[0], limit)
        return self._advised(condition, found)

    def update(
        self,
        ids: Ids | None = None,
        metadata: Changes | None = None,
        *,
        filter: str | None = None,
        params: Iterable[object] | None = None,
    ) -> int:
        """Changes metadata in one transaction, without touching the vectors, and says of how many.

        ids, filter: what to change; with both, the listed ones that pass. Unknown ids are ignored.
        metadata: the keys to set, where None removes a key and all others stay; or a list of those, one for each id.
        """
        updates, condition = as_updates(ids, metadata), Condition(filter, params)
        with self._writing() as writer:
            updated = condition.update(writer, updates)
        return self._advised(condition, updated)

    def delete(
        self, ids: Ids | None = None, *, filter: str | None = None, params: Iterable[object] | None = None
    ) -> int:
        """Deletes documents, or texts with all their passages, in one transaction, and counts them.

        ids, filter: what to delete; with both, the listed ones that pass. Unknown ids are ignored.
        """
        listed, condition = None if ids is None else as_ids(ids), Condition(filter, params)
        with self._writing() as writer:
            deleted = condition.delete(writer, listed)
        return self._advised(condition, deleted)

    def similar(
        self,
        id: str,
        k: int = 10,
        ef: int | None = None,
        filter: str | None = None,
        subset: Ids | None = None,
        exact: bool = False,
        *,
        params: Iterable[object] | None = None,
        group_by: str | None = None,
        after: After = None,
        time_budget: float | None = None,
        report: bool = False,
    ) -> list[Hit]:
        """The other documents that are nearest to this one by `edge_weight`, which is their score.

        Two texts are as near as their nearest passages. The options are those of `search`. An unknown id raises
        UnknownIdError.
        """
        request = Request(k, ef, filter, subset, None, 1, exact, params, time_budget, report, group_by, after)
        return request.with_report(similar(self, as_ids([id])[0], self._has_texts, request))

    def _advised(self, condition: Condition, found: _Found) -> _Found:
        if not found:
            condition.warn(self)
        return found
