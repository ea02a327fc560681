"""One local Ray for all these tests, and one index of three shards, which each test gets empty."""

import os

import pytest
import ray

from mv_index.ray import ShardedIndex, connect


@pytest.fixture(scope="session", autouse=True)
def local_ray():
    os.environ["RAY_ADDRESS"] = "local"  # never the developer's own cluster
    os.environ["RAY_DATA_PARQUET_FOOTER_NUM_ACTORS"] = "1"  # eight more processes would only slow these tests
    connect()
    yield
    ray.shutdown()


@pytest.fixture(scope="session")
def shared_index(local_ray, tmp_path_factory):
    with ShardedIndex.create(tmp_path_factory.mktemp("sharded"), 8, shards=3) as index:
        yield index


@pytest.fixture
def index(shared_index):
    shared_index.delete(filter="TRUE")
    return shared_index
