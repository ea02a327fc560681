"""What calls return, other than hits."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Document:
    """A stored document. Its vectors are as their codes restore them, without padding."""

    id: str
    vectors: NDArray[np.float32]
    metadata: dict[str, Any] | None
    text: str | None = None


class Match(NamedTuple):
    """The vector of a document that one query vector matches best."""

    position: int
    """Its row in the document as that was given, padding included."""
    score: float
    """The similarity. The scores of a query's matches add up to the document's MaxSim."""


@dataclass(frozen=True)
class SearchReport:
    """What a search did. In a batch the counts add up, and the other fields are those of the hardest search."""

    outcome: str
    """Why it stopped: "settled" by its evidence, "scanned" every document, or "out_of_time"."""
    rounds: int
    ef: int
    """The effort of its last round."""
    expected_misses: float
    """The share of a scan's hits that it reckons to have missed."""
    entered: int
    """Documents that entered through the navigation table."""
    estimated: int
    """Documents whose score was estimated from their routes."""
    refined: int
    """Documents scored on the few vectors that were likely to matter."""
    rescored: int
    """Documents scored in full."""


Result = TypeVar("Result")


class Reported(list[Result]):
    """A list of results, with the report of the search."""

    report: SearchReport


def reported(results: list[Result], fields: dict[str, Any]) -> Reported[Result]:
    found = Reported(results)
    found.report = SearchReport(**fields)
    return found


class Recall(float):
    """The mean share of the true best `k` that searches found: a float, with how it was measured."""

    recall: float
    interval: tuple[float, float]
    """The 95% confidence interval."""
    k: int
    ef: int | None
    """The effort; None for a scan of all stored codes."""
    queries: int
    reference: str
    """Where the true best came from: the "exact" f32 scores of all documents, the best candidates "reranked" by those
    scores, or scores "simulated" from the codes' recorded errors."""


def recall_from(fields: dict[str, Any]) -> Recall:
    recall = Recall(fields["recall"])
    vars(recall).update(fields, interval=tuple(fields["interval"]))
    return recall


class Info(TypedDict):
    """An index's settings, counts and measured recall."""

    dim: int
    metric: str
    mode: str
    preset: str
    encoder: str | None
    target_recall: float
    seed: int
    model: str | None
    format_version: int
    documents: int
    vectors: int
    deleted: int
    """Deleted or replaced documents whose space is not reclaimed yet."""
    segments: int
    upkeep_due: bool
    bytes: int
    encoders: dict[str, int]
    """How many vectors are stored in each kind of code."""
    centroids: int
    recall: list[Recall]
    """At the default effort, for a few values of k. Empty for a small index, whose every search is a scan."""
    recall_holds_for: str | None
    """The kind of query that it was measured on."""
    tuned: bool
    """Whether that was measured on queries given to `tune`."""
    simd: str


@dataclass(frozen=True)
class Item:
    """A text or a document, without its vectors."""

    id: str
    metadata: dict[str, Any]
    passages: list[str] = field(default_factory=list)
    """A text's passages in order; none for a document without a text."""
