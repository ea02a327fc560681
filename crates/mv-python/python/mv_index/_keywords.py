"""The arguments `keywords` and `keyword_weight`, and `texts`."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._inputs import Vectors, as_strings, is_listing
from ._json import require_whole_characters
from ._native import Words
from .errors import InputTypeError, InvalidInputError

Keywords: TypeAlias = str | Iterable[str] | bool | None
Texts: TypeAlias = str | Iterable[str | None] | None


def _keyword_list(keywords: Keywords, count: int, questions: list[str] | None) -> list[str] | None:
    if keywords is None or keywords is False:
        return None
    if keywords is True:
        if questions is None:
            raise InvalidInputError("keywords=True takes the words of a question; with vectors, give them as a string")
        return questions
    listed = as_strings(keywords, "keywords")
    for text in listed:
        require_whole_characters(text, "the keywords")
    if isinstance(keywords, str):
        return listed * count
    if len(listed) != count:
        raise InvalidInputError(f"there are {count} queries but keywords for {len(listed)}")
    return listed


def checked_keywords(
    keywords: Keywords, weight: float | None, count: int, questions: list[str] | None = None
) -> list[str] | None:
    """The keywords of each of `count` queries, if there are any."""
    listed = _keyword_list(keywords, count, questions)
    if listed is None and weight is not None:
        raise InvalidInputError("keyword_weight was given without keywords")
    return listed


def as_words(keywords: Keywords, weight: float | None, count: int, questions: list[str] | None = None) -> Words | None:
    listed = checked_keywords(keywords, weight, count, questions)
    return None if listed is None else Words(listed, weight)


def of_one_query(keywords: Keywords) -> str | bool | None:
    """For one query, a list is its words."""
    return keywords if keywords is None or isinstance(keywords, bool) else " ".join(as_strings(keywords, "keywords"))


def no_queries(keywords: Keywords, dim: int) -> tuple[NDArray[np.float32], list[str]]:
    """For a search by keywords alone: a query without vectors for each, and the keywords."""
    if keywords is None or isinstance(keywords, bool):
        raise InvalidInputError("without a query, give keywords as a string")
    listed = as_strings(keywords, "keywords")
    return np.empty((len(listed), 0, dim), np.float32), listed


def one_query(query: Vectors | None, keywords: Keywords, weight: float | None, dim: int) -> tuple[Any, Words | None]:
    """The query and the words of one search."""
    keywords = of_one_query(keywords)
    if query is None:
        query = no_queries(keywords, dim)[0]
    return query, as_words(keywords, weight, 1, [query] if isinstance(query, str) else None)


def text_list(texts: Texts, ids: list[str]) -> list[str | None]:
    """The text, or None, of each document that is added."""
    if texts is None:
        return [None] * len(ids)
    listed: list[Any] = list(texts) if is_listing(texts) else [texts]
    if len(listed) != len(ids):
        raise InvalidInputError(f"there are {len(ids)} ids but {len(listed)} texts")
    for at, (id, text) in enumerate(zip(ids, listed, strict=True)):
        if isinstance(text, str):
            require_whole_characters(text, f"the text of document {id!r}")
        elif text is None or (isinstance(text, float) and np.isnan(text)):  # how pandas marks a missing one
            listed[at] = None
        else:
            raise InputTypeError(f"the text of document {id!r} must be a string or None, not a {type(text).__name__}")
    return listed
