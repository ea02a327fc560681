"""Writes the Parquet files in this folder with the libraries that users' files come from: pyarrow and ray[data]."""

import datetime as dt
import pickle
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from ray.data.extensions import ArrowTensorArray, ArrowTensorType, ArrowTensorTypeV2


def write(name, columns, **options):
    pq.write_table(pa.table(columns), Path(__file__).with_name(f"{name}.parquet"), write_statistics=False, **options)


def extended(kind, flat):
    return pa.ExtensionArray.from_storage(kind, pa.array(list(flat), kind.storage_type))


tensors = np.arange(1, 65, dtype=np.float32).reshape(2, 4, 8)
flat = tensors.reshape(2, 32)
transposed = pa.fixed_shape_tensor(pa.float32(), (8, 4), permutation=(1, 0))
write(
    "tensors",
    {
        "arrow": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors),
        "transposed": extended(transposed, tensors.transpose(0, 2, 1).reshape(2, 32)),
        "ray": extended(ArrowTensorType((4, 8), pa.float32()), flat),
        "ray_v2": extended(ArrowTensorTypeV2((4, 8), pa.float32()), flat),
        "ray_ragged": ArrowTensorArray.from_numpy([tensors.reshape(8, 8)[:3], tensors.reshape(8, 8)[3:]]),
        "lists": pa.array(tensors.tolist(), pa.large_list(pa.list_(pa.float64(), 8))),
        "half": pa.array([list(one) for one in tensors.astype(np.float16)], pa.list_(pa.list_(pa.float16()))),
        "int8": pa.array(tensors.astype(int).tolist(), pa.list_(pa.list_(pa.int8()))),
    },
    row_group_size=1,
)

write(
    "lists",
    {
        "id": [7, 8, 9],
        "vectors": [[[1.0, 2.0], [9.0, 9.0], [3.0, 4.0]], None, [[5.0, 6.0]]],
        "attention_mask": [[1, 0, 1], [], [1]],
        "with_null": [[[1.0, None]], None, None],
        "ragged": [[[1.0]], [[1.0, 2.0]], None],
    },
)

moment = dt.datetime(2024, 1, 31, 9, 5, 0, 250000)
write(
    "types",
    {
        "id": pa.array([b"doc-1", b"\x00\xff"]),
        "uuid": pa.array([uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes], pa.uuid()),
        "text": pa.array(["Tea.", None], pa.large_string()),
        "vector": [[1.0], [2.0]],
        "price": pa.array([Decimal("12.50"), None], pa.decimal128(9, 2)),
        "huge": pa.array([Decimal(2**70 + 1), Decimal(3)], pa.decimal128(38, 0)),
        "share": pa.array([0.1, float("nan")], pa.float32()),
        "ns": pa.array([moment, None], pa.timestamp("ns")),
        "us": pa.array([moment.replace(microsecond=0), None], pa.timestamp("us")),
        "zoned": pa.array([moment.replace(tzinfo=dt.timezone.utc), None], pa.timestamp("ms", "Europe/Paris")),
        "day": [moment.date(), None],
        "clock": [moment.time(), None],
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "author": [{"name": "x", "tags": ["y"]}, None],
        "counts": pa.array([[("n", 1)], None], pa.map_(pa.string(), pa.int64())),
        "image": [{"bytes": b"\x89PNG"}, None],
    },
    compression={"id": "gzip", "uuid": "lz4", "text": "brotli", "price": "zstd", "huge": "snappy"},
)

write("qrels", {"query-id": ["q"], "corpus-id": [7], "score": [2.0]})

about = {"ARROW:extension:name": "ray.data.arrow_tensor_v2", "ARROW:extension:metadata": pickle.dumps((4, 8))}
schema = pa.schema([pa.field("vectors", pa.large_list(pa.float32()), metadata=about)])
pq.write_table(pa.table([list(flat)], schema=schema), Path(__file__).with_name("pickled.parquet"))
