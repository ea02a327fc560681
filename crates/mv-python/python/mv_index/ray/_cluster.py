"""Joining a Ray cluster, or starting one that stays on loopback."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray._private import node, ray_constants, services

_connecting = threading.Lock()


def connect() -> None:
    """Joins the cluster that `ray.init()` would, or else starts a local Ray that contacts nothing beyond loopback.

    `ShardedIndex` calls this. Call it yourself before any earlier use of Ray, which would start with Ray's defaults.
    """
    with _connecting:
        if ray.is_initialized():
            return
        if services.get_ray_address_from_environment(None, None) in (None, "local"):
            with on_loopback() as options:
                ray.init(address="local", **options)
        else:
            ray.init()


@contextmanager
def on_loopback() -> Iterator[dict[str, Any]]:
    """A head that starts inside this, with the options that it yields, contacts nothing else."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Otherwise Ray finds its address by connecting a socket to a public DNS server, and listens on all interfaces.
    # The variable is for the processes that Ray starts; this one has read it already.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
    # Ray has no public switch for these. If a release renames one, the start fails before anything runs.
    with (
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # The API server asks cloud metadata addresses for the provider, even with the dashboard and statistics off.
        patch.object(node.Node, "start_api_server"),
    ):
        yield {
            "include_dashboard": False,
            "resources": {"TPU": 0},  # a detected TPU is looked up on Google's metadata server
            "_system_config": {"enable_metrics_collection": False},
        }
