"""Shapes, number types, layouts, padding and bad input."""

import numpy as np
import pytest
from oracle import assert_exact, axis, corpus, exact, pairs

import mv_index

E1, E2, ZERO = axis(0), axis(1), np.zeros(8, np.float32)


@pytest.mark.parametrize("count", [0, 1, 2, 51, 255])
def test_tiny_corpus(create, count):
    index, (ids, documents) = create(), corpus(count)
    index.add(ids, documents)
    assert_exact(index, corpus(1, seed=1)[1][0], documents)


def test_copies(create):
    index = create()
    index.add(["a"], [[E1]])
    assert pairs(index.search([E1])) == [("a", 1.0)]
    index.add(map(str, range(300)), np.tile(E1, (300, 1)))
    assert [hit.score for hit in index.search(E1, 400)] == [1.0] * 301


@pytest.mark.parametrize("dim", [1, 6, 48, 96, 100, 320, 4096])
def test_odd_shapes(create, dim):
    index, (ids, documents) = create(dim), corpus(20, dim)
    index.add(ids, documents)
    for rows in (1, 33, 300):
        assert_exact(index, np.random.default_rng(rows).standard_normal((rows, dim)), documents)


def test_long_document(create):
    index = create()
    index.add(["long", "short"], [np.vstack([np.tile(E2, (8999, 1)), E1]), [0.5 * E1]])
    assert index.search([E1])[0].id == "long"
    assert index.explain([E1], "long") == [(8999, 1.0)]


@pytest.mark.parametrize("metric", ["dot", "cosine"])
@pytest.mark.parametrize("at", range(3))
def test_zero_rows_are_padding(create, metric, at):
    index, padded = create(metric=metric), np.zeros((2, 3, 8))
    padded[:, at] = [-E1, -0.6 * E1 + 0.8 * E2]
    index.add(["A", "B"], padded)
    assert pairs(index.search([ZERO, E1])) == [("B", pytest.approx(-0.6)), ("A", -1.0)]
    assert index.explain([E1], "A")[0].position == at


def test_zero_rows_are_points_under_l2(create):
    index, padded = create(metric="l2"), np.array([[3 * E1, ZERO], [ZERO, 4 * E1], [ZERO, 5 * E1]])
    with pytest.raises(ValueError, match=r"'right'.*doclens"):
        index.add(["right", "left", "point"], padded)
    index.add(["right", "left", "point"], padded, doclens=[1, 1, 2])
    assert pairs(index.search([ZERO])) == [("point", 0.0), ("right", -9.0), ("left", -16.0)]


@pytest.mark.parametrize("scales", [[1e-12], [1e9], [1e-6, 1.0, 1e6]])
def test_scale(create, scales):
    index, (ids, documents) = create(), corpus(60)
    documents = [document * scales[at % len(scales)] for at, document in enumerate(documents)]
    index.add(ids, documents)
    assert_exact(index, corpus(1, seed=1)[1][0], documents)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8", "g", "i1", "u2", "i8", list])
def test_number_types(create, dtype):
    convert = (lambda x: x.tolist()) if dtype is list else (lambda x: x.astype(dtype))
    values = np.random.default_rng(0).integers(1, 100, (9, 3, 8))
    index = create()
    index.add(map(str, range(9)), convert(values))
    assert sorted(hit.score for hit in index.search(convert(values[0]))) == sorted(exact(values[0], values))


def test_close_scores_stay_apart(create):
    index = create()
    index.add(["low", "high"], np.float16([19.5 * E1, 19.53 * E1]))
    assert pairs(index.search(np.float16(E1))) == [("high", 19.53125), ("low", 19.5)]


@pytest.mark.parametrize("layout", ["fortran", "rows", "columns", "reversed", "mapped", "unaligned"])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_layouts(create, tmp_path, layout, dtype):
    wide = np.random.default_rng(0).standard_normal((60, 16)).astype(dtype)
    plain = wide[:30, :8].copy()
    np.save(tmp_path / "x.npy", plain)
    given = {
        "fortran": np.asfortranarray(plain),
        "rows": wide[:, :8].copy()[::2],
        "columns": wide[:30, :8],
        "reversed": plain[::-1],
        "mapped": np.load(tmp_path / "x.npy", mmap_mode="r"),
        "unaligned": np.frombuffer(b"\0" + plain.tobytes(), dtype, offset=1).reshape(30, 8),
    }[layout]
    for vectors, doclens in [(given, [3] * 10), (given.reshape(10, 3, 8), None), (np.split(given, 10), None)]:
        index = create()
        index.add(map(str, range(10)), vectors, doclens)
        assert_exact(index, given[:4], np.split(given, 10))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_not_finite(create, bad):
    index, vectors = create(), np.ones((10, 2, 8))
    vectors[6, 1, 3] = bad
    with pytest.raises(mv_index.InvalidInputError, match="doc6"):
        index.add([f"doc{at}" for at in range(10)], vectors)
    assert len(index) == 0
    with pytest.raises(ValueError, match="query"):
        index.search(vectors[6])
    for call in (index.search_batch, lambda many: mv_index.maxsim(E1, many)):
        with pytest.raises(ValueError, match=" 300: "):
            call([vectors[0]] * 300 + [vectors[6]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], [np.ones((2, 4))]), "'a' has dimension 4, but 8"),
        ((["a"], np.ones((1, 2, 16))), "dimension 16, but 8"),
        ((["a", "b"], np.ones((5, 8)), [2, 2]), "sums to 4, but there are 5"),
        ((["a", "b"], np.ones((5, 8)), [6, -1]), "negative"),
        ((["a", "b"], np.ones((5, 8))), "2 ids but 5 vectors"),
        ((["a", "b"], np.ones((3, 2, 8))), "2 ids but 3 documents"),
        ((["a"], np.ones((1, 2, 8)), [3]), "2 rows, but doclens gives it 3"),
        ((["a", "b"], [[E1], []]), '"b" has 0 vectors'),
        ((["a"], [[[1] * 8, [1] * 7]]), "different lengths"),
        ((["a"], np.ones((1, 8), complex)), "real numbers"),
        ((["a"], ["a text"]), "add_texts"),
        ((["a"], E1), "one flat list"),
        ((["a"], [E1], 1), "doclens must be a list of integers, not 1"),
        ((["a"], [E1], [{"n": 1}]), "doclens must be a list of integers, not .{'n'"),
        ((["a"], [E1], None, 5), "a dict or None for each document, not 5"),
        (([7], [E1]), "ids must be strings"),
        ((["a"], [E1], None, [{}, {}]), "1 ids but 2 entries"),
        ((["a"], [E1], None, [{"x": object()}]), "not JSON-like"),
    ],
)
def test_mismatch(create, arguments, message):
    index = create()
    with pytest.raises(mv_index.InvalidInputError, match=message):
        index.add(*arguments)
    assert len(index) == 0


def test_query_of_wrong_dimension(create):
    with pytest.raises(ValueError, match="dimension 16, but 8"):
        create().search(np.ones((1, 16), np.float32))
    with pytest.raises(ValueError, match="a batch of 2"):
        create().search(np.ones((2, 3, 8)))


def test_ragged_batch_and_large_k(create):
    index, (ids, documents) = create(), corpus(30)
    index.add(ids, documents)
    queries = [np.random.default_rng(rows).standard_normal((rows, 8)) for rows in (3, 40, 0)]
    assert index.search_batch(queries) == [index.search(queries[0]), index.search(queries[1]), []]
    for k in (0, 29, 30, 65):
        assert_exact(index, queries[0], documents, k)


def test_a_bare_string_is_one_id(create):
    index = create()
    index.add(["a", "b"], [E1, E2])
    index.add("ab", [E1, E2], metadata={"n": np.int64(1)})
    assert pairs(index.search(E1, subset="ab")) == pairs(index.rerank(E1, "ab")) == [("ab", 1.0)]
    assert index["ab"].metadata == {"n": 1}
    assert index.delete("ab") == 1
    assert sorted(index) == ["a", "b"]
