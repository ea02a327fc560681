"""Metadata and filter parameters as JSON. Times become ISO 8601 text, and NaN becomes null."""

import datetime
import enum
import json
import math
import os
import re
import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from .errors import InputTypeError, InvalidInputError

_INTEGERS = range(-(1 << 63), 1 << 64)
_LONG_INTEGER = re.compile(r"[0-9](?<![0-9.][0-9])[0-9]{18}")


def require_whole_characters(text: str, what: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        fix = 'mend it with text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")'
        raise InvalidInputError(f"{what} holds half of a surrogate pair at character {error.start}; {fix}") from None


def _moment(value: datetime.datetime) -> str | None:
    if value != value:  # pandas' NaT
        return None
    # Texts sort as their instants do only within one zone.
    return (value if value.utcoffset() is None else value.astimezone(datetime.timezone.utc)).isoformat()


def _numpy_moment(value: np.datetime64) -> Any:
    rounded = value.astype("datetime64[us]")
    if np.isnat(value) or np.datetime_data(value.dtype)[0] in ("Y", "M", "W", "D"):
        return value.item()
    return rounded.item() if rounded == value else str(value)


def _plain(value: Any) -> Any:
    """What stands for a value that JSON has no type for."""
    match value:
        case Mapping():
            return dict(value)
        case set() | frozenset():
            return list(value)
        case datetime.datetime():
            return _moment(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return value.total_seconds()
        case np.datetime64():
            return _numpy_moment(value)
        case np.timedelta64():
            return value / np.timedelta64(1, "s")
        case np.ndarray() if value.dtype.kind in "Mm":
            return list(value) if value.ndim else value[()]
        case Decimal():
            return int(value) if value.is_finite() and value == int(value) else float(value)
        case uuid.UUID():
            return str(value)
        case os.PathLike():
            return os.fspath(value)
        case enum.Enum():
            return value.value
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value).__name__ == "NAType":  # pandas' NA
        return None
    raise TypeError(f"a value of type {type(value).__name__} is not JSON-like")


def _checked(value: Any, where: str) -> Any:
    """The value in JSON's own types. An error names its key."""
    match value:
        case str():
            require_whole_characters(value, where)
        case int() if int(value) not in _INTEGERS:
            raise InvalidInputError(f"{where} is an integer of more than 64 bits; store it as text")
        case float() if math.isinf(value):
            raise InvalidInputError(f"{where} is infinite, which JSON cannot hold")
        case float() if math.isnan(value):
            return None
        case int() | float() | None:
            pass
        case dict():
            return {_key(key, where): _checked(item, f"{where}[{key!r}]") for key, item in value.items()}
        case list() | tuple():
            return [_checked(item, f"{where}[{at}]") for at, item in enumerate(value)]
        case _:
            try:
                plain = _plain(value)
            except TypeError as error:
                raise InputTypeError(f"{where}: {error}") from None
            return _checked(plain, where)
    return value


def _key(key: object, where: str) -> Any:
    plain = _checked(key, f"a key of {where}")
    if isinstance(plain, dict | list):
        raise InputTypeError(f"{where} has the key {key!r:.60}, but keys must be strings")
    return plain


_ENCODER = json.JSONEncoder(allow_nan=False, ensure_ascii=False, default=_plain)


def to_json(value: object, what: str) -> str:
    """`what` names the value in errors."""
    # The encoder alone is quick, and right for nearly all values.
    try:
        text = _ENCODER.encode(value)
        text.encode()
        if not _LONG_INTEGER.search(text):
            return text
    except (TypeError, ValueError, RecursionError):
        pass
    try:
        return _ENCODER.encode(_checked(value, what))
    except RecursionError:
        raise InvalidInputError(f"{what} nests too deeply, or holds itself") from None
