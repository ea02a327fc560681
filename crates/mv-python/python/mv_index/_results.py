"""What calls return, other than hits."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Document:
    """A stored document. Its vectors are as their codes restore them, without padding."""

    id: str
    vectors: NDArray[np.float32]
    metadata: dict[str, Any] | None


class Match(NamedTuple):
    """The vector of a document that one query vector matches best."""

    position: int
    """Its row in the document as that was given, padding included."""
    score: float
    """The similarity. The scores of a query's matches add up to the document's MaxSim."""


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
    """Where the true best came from: "exact" f32 scores, or scores "simulated" from the codes' recorded errors."""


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
    tuned: bool
    """Whether that was measured on queries given to `tune`."""
    simd: str
