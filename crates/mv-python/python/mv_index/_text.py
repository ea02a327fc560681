"""Texts in and passages out."""

import os
from dataclasses import dataclass
from typing import Any

from . import _native
from .errors import ModelError


@dataclass(frozen=True)
class TextHit:
    """A text that a search found, with its best passage and that passage's score."""

    id: str
    score: float
    normalized_score: float
    metadata: dict[str, Any]
    passage: int
    """The passage's place among the text's passages, from 0."""
    text: str
    """The passage."""
    highlights: list[tuple[int, int]]
    """The words that the question matched, as `text[start:end]`, in order."""


def text_hit(fields: list[Any]) -> TextHit:
    id, score, normalized_score, metadata, passage, text, highlights = fields
    return TextHit(id, score, normalized_score, metadata, passage, text, [(start, end) for start, end in highlights])


def require_text_feature() -> None:
    if not hasattr(_native, "Model"):
        raise ModelError("this build of mv_index reads no text; build it with the cargo feature `text`")


def load_model(name_or_folder: str | os.PathLike[str]) -> "_native.Model":
    require_text_feature()
    return _native.Model(name_or_folder)
