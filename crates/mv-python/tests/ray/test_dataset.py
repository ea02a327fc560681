"""Builds from a Ray Dataset."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray

import mv_index
from mv_index.ray._dataset import Columns, _documents

RNG = np.random.default_rng(0)
IDS = [f"d{at}" for at in range(40)]
DOCUMENTS = [RNG.standard_normal((1 + at % 3, 8), dtype=np.float32) for at in range(40)]
COLUMNS = Columns("id", "vectors", None, [])
NESTED = [document.tolist() for document in DOCUMENTS]


def tables(vectors):
    table = pa.table({"id": IDS, "vectors": vectors, "year": range(40), "words": IDS[::-1]})
    return [table.slice(start, 10) for start in range(0, 40, 10)]


def test_builds_from_parquet_files(index, tmp_path):
    for at, table in enumerate(tables(NESTED)):
        pq.write_table(table, tmp_path / f"{at}.parquet")
    index.add_dataset(ray.data.read_parquet(str(tmp_path)), metadata_columns="year", text_column="words")
    assert len(index) == 40
    for at in range(40):
        document = index.get(IDS[at])
        assert (document.metadata, document.text) == ({"year": at}, IDS[-1 - at])
        assert document.vectors == pytest.approx(DOCUMENTS[at], abs=1e-2)
    assert not list(index.path.glob("staging-*"))


def test_a_bad_row_changes_no_shard(index):
    with pytest.raises(mv_index.InvalidInputError, match=r"d39.*NaN"):
        index.add_dataset(ray.data.from_arrow(tables([*NESTED[:-1], [[float("nan")] * 8]])))
    assert len(index) == 0


def test_builds_from_a_map_that_returns_arrays(index):
    dataset = ray.data.range(6, override_num_blocks=2)
    index.add_dataset(dataset.map(lambda row: {"id": str(row["id"]), "vectors": np.eye(8)[: row["id"] + 1]}))
    assert [len(index.get(str(at)).vectors) for at in range(6)] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "column",
    [
        pa.array(NESTED, pa.large_list(pa.list_(pa.float32(), 8))),
        pa.array([document.ravel().astype(np.float16) for document in DOCUMENTS]),
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.stack([document[:1] for document in DOCUMENTS])),
    ],
    ids=lambda column: str(column.type),
)
def test_reads_each_kind_of_column(column, tmp_path):
    table = pa.table({"id": IDS, "vectors": column})
    single = mv_index.Index.create(tmp_path, 8)
    *arguments, _texts = _documents(pa.concat_tables([table[3:9], table[20:]]), COLUMNS, 8)
    single.add(*arguments)
    assert len(single) == 26
    for at in (3, 8, 20, 39):
        assert single.get(IDS[at]).vectors[0] == pytest.approx(DOCUMENTS[at][0], abs=1e-2)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"vectors": [[[1.0] * 8], [[1.0] * 8, [1.0] * 7]]}, "'b' has dimension 7"),
        ({"vectors": [[1.0] * 8, [1.0] * 9]}, "'b' has 9 numbers"),
        ({"vectors": ["x", "y"]}, "lists or tensors"),
        ({"embedding": [[1.0], [1.0]]}, "no column 'vectors'"),
    ],
)
def test_names_what_is_wrong_with_a_column(columns, message):
    with pytest.raises(mv_index.InvalidInputError, match=message):
        _documents(pa.table({"id": ["a", "b"], **columns}), COLUMNS, 8)
