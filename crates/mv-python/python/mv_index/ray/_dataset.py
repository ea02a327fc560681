"""Staging a Ray Dataset: its tasks sort the rows by shard into files of the shared folder."""

import uuid
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._inputs import Vectors
from ..errors import InputTypeError, InvalidInputError
from ._layout import Layout
from ._packed import PackedDocuments
from ._split import splitting


class Columns(NamedTuple):
    id: str
    vectors: str
    text: str | None
    metadata: list[str]


def stage(dataset: Any, layout: Layout, folder: Path, columns: Columns, pool_factor: int) -> dict[int, list[Path]]:
    """Each shard's files. Only names reach the driver."""
    work = partial(_stage_block, layout, folder, columns, pool_factor)
    files: dict[int, list[Path]] = {}
    for row in dataset.map_batches(work, batch_format="pyarrow", batch_size=None).iter_rows():
        if row["shard"] < 0:
            raise InvalidInputError(row["text"])
        files.setdefault(row["shard"], []).append(folder / row["text"])
    return files


def _stage_block(layout: Layout, folder: Path, columns: Columns, pool_factor: int, table: Any) -> Any:
    """A row of `shard` and `text` for each file; or shard -1 and the refusal, which Ray would bury in tracebacks."""
    rows = []

    def save(shard: int, documents: PackedDocuments) -> None:
        name = uuid.uuid4().hex  # what a failed try of this task left is never reported, and so never read
        documents.save(folder / name)
        rows.append({"shard": shard, "text": name})

    try:
        if len(table):
            with splitting(layout, pool_factor, save) as add:
                add(*_documents(table, columns, layout.dim))
    except InvalidInputError as error:
        rows = [{"shard": -1, "text": str(error)}]
    return pa.Table.from_pylist(rows, pa.schema({"shard": pa.int64(), "text": pa.string()}))


def _documents(table: Any, columns: Columns, dim: int) -> tuple[list[str], Vectors, Vectors | None, Any, Any]:
    """The arguments of `Index.add`."""
    for name in (columns.id, columns.vectors, columns.text, *columns.metadata):
        if name is not None and name not in table.column_names:
            raise InvalidInputError(f"the dataset has no column {name!r}, only {table.column_names}")
    ids = table[columns.id].to_pylist()
    metadata = table.select(columns.metadata).to_pylist() if columns.metadata else None
    texts = None if columns.text is None else table[columns.text].to_pylist()
    column = table[columns.vectors]
    if isinstance(column.type, pa.BaseExtensionType):  # Ray's and Arrow's tensors
        to_numpy = "to_numpy_ndarray" if isinstance(column.type, pa.FixedShapeTensorType) else "to_numpy"
        return ids, [array for chunk in column.chunks for array in getattr(chunk, to_numpy)()], None, metadata, texts
    return ids, *_flatten(column, ids, dim), metadata, texts


def _flatten(column: Any, ids: list[str], dim: int) -> tuple[Vectors, Vectors]:
    """Rows and doclens, from lists of vectors or from lists of each document's numbers."""
    if not _is_list(column):
        raise InputTypeError(f"the vectors' column must hold lists or tensors, not {column.type}")
    lengths, values = _lengths(column), pc.list_flatten(column)
    if _is_list(values):
        widths = _lengths(values)
        for row in np.flatnonzero(widths != dim)[:1]:
            id = ids[np.searchsorted(np.cumsum(lengths), row, side="right")]
            raise InvalidInputError(f"document {id!r} has dimension {widths[row]}, but {dim} is expected")
        values = pc.list_flatten(values)
    else:
        for at in np.flatnonzero(lengths % dim)[:1]:
            raise InvalidInputError(f"document {ids[at]!r} has {lengths[at]} numbers, not vectors of dimension {dim}")
        lengths = lengths // dim
    if _is_list(values):
        raise InputTypeError(f"the vectors' column has more than two levels of lists: {column.type}")
    return values.to_numpy().reshape(-1, dim), lengths


def _is_list(column: Any) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _lengths(column: Any) -> Any:
    return pc.list_value_length(column).fill_null(0).to_numpy()
