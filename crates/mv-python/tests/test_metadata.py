"""Metadata and filter parameters, as data frames and databases give them."""

import datetime as dt
import enum
import uuid
from decimal import Decimal
from pathlib import PurePosixPath

import numpy as np
import pytest
from oracle import axis

import mv_index

E1 = axis(0)
Colour = enum.Enum("Colour", {"RED": "red"})


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (dt.date(2024, 1, 31), "2024-01-31"),
        (dt.datetime(2024, 1, 31, 9, 5), "2024-01-31T09:05:00"),
        (dt.datetime(2024, 1, 31, 0, 5, tzinfo=dt.timezone(dt.timedelta(hours=1))), "2024-01-30T23:05:00+00:00"),
        (dt.timedelta(minutes=1.5), 90.0),
        (np.datetime64("2024-01-31"), "2024-01-31"),
        (np.datetime64("2024-01-31T09:05", "ns"), "2024-01-31T09:05:00"),
        (np.datetime64("2024-01-31T09:05:00.000000001"), "2024-01-31T09:05:00.000000001"),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (PurePosixPath("a/b.txt"), "a/b.txt"),
        (Decimal("12.50"), 12.5),
        (Colour.RED, "red"),
        (2**64 - 1, 2**64 - 1),
        (str(2**70 + 1), str(2**70 + 1)),
    ],
)
def test_values_are_stored_as_filters_compare_them(create, given, stored):
    index = create()
    index.add(["a", "b"], [E1, E1], metadata=[{"x": given, "y": float("nan")}, {"x": given}])
    assert [index["a"].metadata, index["b"].metadata] == [{"x": stored, "y": None}, {"x": stored}]
    assert len(index.search(E1, filter="x = ? AND y IS NULL", params=[given])) == 2


def test_missing_values_are_null_at_any_depth(create):
    index = create()
    times = np.array(["2024-01-31", "NaT"], "datetime64[ns]")
    index.add("a", E1, metadata={"x": [np.float32("nan"), {"y": Decimal("NaN")}], "t": times, uuid.UUID(int=0): 1})
    expected = {"x": [None, {"y": None}], "t": ["2024-01-31T00:00:00", None], str(uuid.UUID(int=0)): 1}
    assert index["a"].metadata == expected


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (2**70 + 1, "64 bits"),
        (-(2**63) - 1, "64 bits"),
        (float("inf"), "infinite"),
        (b"bytes", "not JSON-like"),
        ("\ud83d", "surrogate"),
    ],
)
def test_a_refusal_names_the_document_and_the_key(create, bad, cause):
    index = create()
    with pytest.raises(mv_index.InvalidInputError, match=rf"document 'a'\['file'\]\['hash'\].*{cause}"):
        index.add("a", E1, metadata={"file": {"hash": bad}})
    with pytest.raises(mv_index.InvalidInputError, match=rf"params\[0\].*{cause}"):
        index.search(E1, filter="x = ?", params=[bad])
    assert len(index) == 0


def test_repeated_ids_are_not_merged_in_silence(create):
    index = create()
    with pytest.warns(mv_index.InputWarning, match="'a' repeat.*1 of 3") as caught:
        index.add(["a", "b", "a"], [E1, E1, 2 * E1])
    assert caught[0].filename == __file__
    assert (len(index), index.search(E1)[0].score) == (2, 2)


def test_a_filter_that_cannot_match_says_why(texts):
    texts.add_texts("a", "Tea.", {"Year": 2024})
    query = texts.encode_query("tea")
    for search, given in [(texts.search, "tea"), (texts.search, query), (texts.search_batch, [query])]:
        with pytest.warns(mv_index.InputWarning, match='did you mean "Year"'):
            assert not any(search(given, filter="year > 1"))
