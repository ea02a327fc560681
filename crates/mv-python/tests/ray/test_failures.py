"""Actors that are killed, frozen or busy, and shards that cannot be written to."""

import fcntl
import os
import signal
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import ray

from mv_index import Index
from mv_index.ray import ShardError

IDS = [f"d{at}" for at in range(30)]
VECTORS = np.random.default_rng(0).standard_normal((30, 2, 8))


def ask(index, shard, question):
    return ray.get(index._actors.handles[shard].__ray_call__.remote(question))


def process_of(index, shard):
    return ask(index, shard, lambda _: os.getpid())


def is_adding(index, shard):
    def question(actor):
        frames = (frame for top in sys._current_frames().values() for frame, _ in traceback.walk_stack(top))
        return any(frame.f_code.co_name == "add" and frame.f_code.co_filename.endswith("_shard.py") for frame in frames)

    return ask(index, shard, question)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def stalled_add(index, shard):
    """Keeps an add in progress on this shard, by holding its write lock."""
    with ThreadPoolExecutor() as pool, (index.path / f"shard-{shard:04}" / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        adding = pool.submit(index.add, IDS, VECTORS)
        wait_until(lambda: is_adding(index, shard))
        yield adding
    adding.result()


def test_killing_actors_loses_nothing_acknowledged(index):
    acknowledged, searches, running = [], [], True

    def keep_adding():
        while running:
            ids = [f"{len(acknowledged)}-{id}" for id in IDS[:6]]
            index.add(ids, VECTORS[:6])
            acknowledged.extend(ids)

    def keep_searching():
        while running:
            known = set(acknowledged)
            for hits in index.search_batch(VECTORS[:2], k=10**6, exact=True):
                assert known <= {hit.id for hit in hits}
            searches.append(len(known))

    def progress():
        added, searched = len(acknowledged), len(searches)
        wait_until(lambda: (len(acknowledged) > added + 12 and len(searches) > searched + 2) or ended())

    def ended():
        return any(job.done() for job in jobs)

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(keep_adding), pool.submit(keep_searching)]
        try:
            for shard in (0, 1, 0):
                progress()
                os.kill(process_of(index, shard), signal.SIGKILL)
            progress()
        finally:
            running = False
    for job in jobs:
        job.result()
    assert {hit.id for hit in index.search(VECTORS[0], k=10**6, exact=True)} == set(acknowledged)


def test_an_add_outlives_its_actor(index):
    with stalled_add(index, 2):
        os.kill(process_of(index, 2), signal.SIGKILL)
    assert len(index) == len(IDS)


def test_searches_do_not_wait_for_an_add(index):
    index.add(IDS, VECTORS)
    options = {"filter": "missing IS NULL", "k": 30}
    expected = index.search_batch(VECTORS, **options)
    with stalled_add(index, 1) as adding:
        found = index.search_batch(VECTORS, **options)
        assert [[hit.id for hit in hits] for hits in found] == [[hit.id for hit in hits] for hits in expected]
        assert not adding.done()


def test_a_frozen_shard_fails_the_call(index, monkeypatch):
    index.add(IDS, VECTORS)
    process = process_of(index, 1)
    os.kill(process, signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(index._actors, "timeout", 1)
            for call in (lambda: index.search(VECTORS[0]), lambda: index.add(IDS, VECTORS)):
                with pytest.raises(ShardError, match="timeout") as caught:
                    call()
                assert isinstance(caught.value.failures[1], TimeoutError)
    finally:
        os.kill(process, signal.SIGCONT)
    assert len(index.search(VECTORS[0], k=100)) == len(IDS)
    wait_until(lambda: not is_adding(index, 1))


def test_a_write_that_was_reported_as_failed_never_lands_after_a_later_one(index, monkeypatch):
    id = index._layout.group(IDS)[1][0]
    process = process_of(index, 1)
    monkeypatch.setattr(index._actors, "timeout", 1)
    with ThreadPoolExecutor() as pool, (index.path / "shard-0001" / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        adding = pool.submit(index.add, id, VECTORS[0], metadata={"write": "failed"})
        wait_until(lambda: is_adding(index, 1))
        os.kill(process, signal.SIGSTOP)
    try:
        assert isinstance(adding.exception(), ShardError)
        Index.open(index.path / "shard-0001").add(id, VECTORS[0], metadata={"write": "later"})
    finally:
        os.kill(process, signal.SIGCONT)
    monkeypatch.undo()
    wait_until(lambda: not is_adding(index, 1))
    assert index.get(id).metadata == {"write": "later"}
    assert not list(index.path.glob("write-*"))


def test_a_partly_failed_add_names_the_shard_and_can_be_repeated(index):
    folder = index.path / "shard-0002"
    away = folder.rename(index.path / "away")
    try:
        with pytest.raises(ShardError, match=r"shards \[2\] of 3.*safe to repeat") as caught:
            index.add(IDS, VECTORS)
        assert list(caught.value.failures) == [2]
        os.kill(process_of(index, 2), signal.SIGKILL)  # until then, it serves the files that it has mapped
        with pytest.raises(ShardError, match=r"shards \[2\] of 3"):
            index.search(VECTORS[0])
    finally:
        away.rename(folder)
    assert 0 < len(index) < len(IDS)
    index.add(IDS, VECTORS)
    assert len(index) == len(IDS)
