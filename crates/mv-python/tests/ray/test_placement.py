"""Where actors go, on a cluster of two nodes on loopback. It has a process of its own, since one has one Ray."""

import os
import subprocess
import sys
import tempfile

import ray
from ray.cluster_utils import Cluster

from mv_index.ray import ShardedIndex
from mv_index.ray._cluster import on_loopback


def node_of(actor):
    return ray.get(actor.__ray_call__.remote(lambda _: ray.get_runtime_context().get_node_id()), timeout=120)


def check_placement(folder):
    worker = node_of(holder := ray.remote(num_cpus=1)(type("Holder", (), {})).remote())
    # They start although the worker's one CPU is taken,
    with ShardedIndex.create(folder, 8, shards=2) as index:
        assert [node_of(actor) for actor in index._actors.handles] == [worker] * 2
        ray.kill(holder)
        # and they leave it to tasks.
        assert ray.get(ray.remote(num_cpus=1)(lambda: "ran").remote(), timeout=120) == "ran"


def test_shards_stay_off_a_head_without_cpus_and_need_no_free_one(tmp_path):
    with tempfile.TemporaryDirectory() as own:
        subprocess.run([sys.executable, __file__, tmp_path], env={**os.environ, "RAY_TMPDIR": own}, check=True)


if __name__ == "__main__":
    with on_loopback() as options:
        cluster = Cluster(True, head_node_args={**options, "num_cpus": 0}, enable_token_auth=False)
        cluster.add_node(num_cpus=1, resources=options["resources"])
        cluster.connect()
    try:
        check_placement(sys.argv[1])
    finally:
        ray.shutdown()
        cluster.shutdown()
