"""Counting, listing, updating and deleting on all shards."""

import heapq
import json
from collections.abc import Iterable, Mapping
from itertools import chain, islice

from .._inputs import Ids, as_ids, params_json
from .._items import Changes, Update, as_updates
from .._native import Condition, check_changes
from .._results import Item
from ._actors import Actors
from ._layout import Layout
from ._shard import Where


def as_where(filter: str | None, params: Iterable[object] | None) -> Where:
    """A bad filter is refused here, before any shard is asked."""
    plain = None if params is None else json.loads(params_json(params))
    Condition(filter, plain)
    return filter, plain


class ShardedItems:
    """The calls of `ShardedIndex` that take ids or a filter. Each shard answers from one version of its own."""

    _layout: Layout
    _actors: Actors

    def count(self, filter: str | None = None, params: Iterable[object] | None = None) -> int:
        """As `Index.count`."""
        return sum(self._actors.read("count", self._actors.to_all(as_where(filter, params))))

    def ids(self, filter: str | None = None, params: Iterable[object] | None = None) -> list[str]:
        """As `Index.ids`."""
        return sorted(chain(*self._actors.read("ids", self._actors.to_all(as_where(filter, params)))))

    def items(
        self,
        filter: str | None = None,
        params: Iterable[object] | None = None,
        *,
        after: str | None = None,
        limit: int | None = None,
    ) -> list[Item]:
        """As `Index.items`."""
        start = None if after is None else as_ids([after])[0]
        lists = self._actors.read("items", self._actors.to_all(as_where(filter, params), start, limit))
        return list(islice(heapq.merge(*lists, key=lambda item: item.id), limit))

    def update(
        self,
        ids: Ids | None = None,
        metadata: Changes | None = None,
        *,
        filter: str | None = None,
        params: Iterable[object] | None = None,
    ) -> int:
        """As `Index.update`, in one transaction for each shard."""
        updates, where = as_updates(ids, metadata), as_where(filter, params)
        Condition(*where).require_choice(has_ids=ids is not None)
        for _, changes in updates:
            check_changes(changes)
        by_shard: dict[int, list[Update]] = {}
        for listed, changes in updates:
            for shard, group in self._dealt(listed).items():
                by_shard.setdefault(shard, []).append((group, changes))
        return sum(self._actors.write("update", {shard: (own, where) for shard, own in by_shard.items()}))

    def delete(
        self, ids: Ids | None = None, *, filter: str | None = None, params: Iterable[object] | None = None
    ) -> int:
        """As `Index.delete`. The count leaves out what an actor deleted just before it was lost."""
        listed, where = None if ids is None else as_ids(ids), as_where(filter, params)
        Condition(*where).require_choice(has_ids=listed is not None)
        return sum(self._actors.write("delete", {shard: (own, where) for shard, own in self._dealt(listed).items()}))

    def _dealt(self, ids: list[str] | None) -> Mapping[int, list[str] | None]:
        """The shards that a change concerns, each with its ids."""
        return dict.fromkeys(range(self._layout.shards)) if ids is None else self._layout.group(ids)
