"""An index in shards, each served by a Ray actor. It needs the `ray` extra.

from mv_index.ray import ShardedIndex

index = ShardedIndex.create("/mnt/shared/my-index", dim=128, shards=16)
index.add_dataset(ray.data.read_parquet("/mnt/shared/vectors"))
hits = index.search(query, k=10)
"""

from ._actors import ShardError
from ._cluster import connect
from ._sharded import ShardedIndex

__all__ = ["ShardError", "ShardedIndex", "connect"]
