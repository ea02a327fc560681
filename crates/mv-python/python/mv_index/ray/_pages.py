"""Groups and pages of hits that several shards found. A group's documents may lie on any of them."""

import json
import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np

from .._inputs import After, after_json
from .._native import Hit, Request, group_values

Options: TypeAlias = dict[str, Any]
"""The arguments of a native `Request`, but for the subset."""
Search: TypeAlias = Callable[[Options], list[Hit]]
"""Asks all shards with these options, and merges their hits."""

_FIRST_DEPTH = 3
"""A search misses most in its last third, so a page must end before that."""
_GROWTH = 4


def _values(hits: list[Hit], field: str) -> tuple[str, list[list[Any]]]:
    return group_values(field, [json.dumps(hit.metadata) for hit in hits])


def _groups(hits: list[Hit], field: str) -> list[Hashable]:
    """A document without a value is a group by itself."""
    return [
        json.dumps(values) if values else (hit.id,) for hit, values in zip(hits, _values(hits, field)[1], strict=True)
    ]


def first_of_each_group(hits: list[Hit], field: str) -> list[Hit]:
    firsts: dict[Hashable, Hit] = {}
    for group, hit in zip(_groups(hits, field), hits, strict=True):
        firsts.setdefault(group, hit)
    return list(firsts.values())


def page(search: Search, options: Options, after: After) -> list[Hit]:
    if after is None:
        return search(options)
    last = json.loads(after_json(after))
    Request(subset=None, after=last, **options)  # refuses a bad hit here
    return search({**options, "after": last}) if options["group_by"] is None else _next_groups(search, options, last)


def _next_groups(search: Search, options: Options, last: dict[str, Any]) -> list[Hit]:
    """The groups whose best hit on any shard comes after this one, which no shard can tell by itself."""
    place = (-float(np.float32(last["score"])), last["id"])

    def later(hits: list[Hit]) -> list[Hit]:
        return [hit for hit in hits if (-hit.score, hit.id) > place and hit.id != last["id"]]

    k = int(options["k"])
    depth = _FIRST_DEPTH * k
    while k:
        best = search({**options, "k": min(depth, sys.maxsize)})
        is_all, candidates = len(best) < depth, later(best)
        if is_all or len(candidates) >= k + depth // _FIRST_DEPTH:
            unseen = later(_true_best(search, options, candidates))
            if is_all or len(unseen) >= k:
                return unseen[:k]
        depth *= _GROWTH
    return []


def _true_best(search: Search, options: Options, hits: list[Hit]) -> list[Hit]:
    """The best of each hit's whole group. A search may miss the very document that an earlier page showed."""
    field = options["group_by"]
    name, values = _values(hits, field)
    members = f"{name} IN ?" if options["filter"] is None else f"({options['filter']}) AND {name} IN ?"
    params = [*(options["params"] or []), [listed[0] for listed in values if listed]]
    scanned = search({**options, "filter": members, "params": params, "k": sys.maxsize, "exact": True})
    best = dict(zip(_groups(scanned, field), scanned, strict=True))
    found = [best.get(group, hit) for group, hit in zip(_groups(hits, field), hits, strict=True)]
    return sorted(found, key=lambda hit: (-hit.score, hit.id))
